package audit

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestParallelProcessesWhilePruning(t *testing.T) {
	const processes, goroutines, linesEach = 12, 3, 60
	padding := func(i int) int {
		if i%20 == 0 {
			return 200_000
		}
		return i
	}
	if path, ok := inChild(); ok {
		l := open(t, Options{Path: path})
		var writers sync.WaitGroup
		for g := range goroutines {
			writers.Go(func() {
				for i := range linesEach {
					e := Event{Type: Executed, Source: fmt.Sprint(g), Iteration: i, Command: strings.Repeat("x", padding(i))}
					if err := l.Write(e); err != nil {
						t.Error(err)
					}
					time.Sleep(3 * time.Millisecond) // so as to live through several prunes
				}
			})
		}
		writers.Wait()
		return
	}

	path := tempLog(t)
	var running sync.WaitGroup
	for range processes {
		cmd := child(t, path)
		must(t, cmd.Start())
		running.Go(func() { wait(t, cmd) })
	}
	done := make(chan struct{})
	go func() { running.Wait(); close(done) }()

	pruner := &open(t, Options{Path: path}).file
	for last := false; !last; {
		select {
		case <-done:
			last = true
		default:
		}
		must(t, pruner.locked(func(info os.FileInfo) error { return pruner.append(info, []byte(aged(40, "old"))) }))
		must(t, prune(pruner, nil, time.Now().Add(-30*day), time.Now()))
	}

	events, damaged := read(t, path)
	if want := processes * goroutines * linesEach; len(events) != want || damaged != 0 {
		t.Fatalf("%d whole and %d damaged lines, want %d whole", len(events), damaged, want)
	}
	next := map[string]int{}
	for _, e := range events {
		writer := e.Session + "/" + e.Source
		if e.Iteration != next[writer] || len(e.Command) != padding(e.Iteration) {
			t.Fatalf("writer %s: line %d of %d bytes in place of line %d", writer, e.Iteration, len(e.Command), next[writer])
		}
		next[writer]++
	}
}

func TestParallelFirstStarts(t *testing.T) {
	if path, ok := inChild(); ok {
		write(t, open(t, Options{Path: path, RetainDays: 30}), "new")
		return
	}
	path := tempLog(t)
	grow(t, path, 40, 8)
	var children []*exec.Cmd
	for range 16 {
		children = append(children, child(t, path))
		must(t, children[len(children)-1].Start())
	}
	for _, cmd := range children {
		wait(t, cmd)
	}
	if got := commands(t, path); !slices.Equal(got, slices.Repeat([]string{"new"}, len(children))) {
		t.Errorf("log holds %d lines, want %d new ones", len(got), len(children))
	}
}

// killOnce kills a child as soon as the file at path has grown.
func killOnce(t *testing.T, cmd *exec.Cmd, path string) {
	must(t, cmd.Start())
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			return
		}
	}
	t.Errorf("%s never grew", path)
}

func TestWriterKilledInMidLine(t *testing.T) {
	if path, ok := inChild(); ok {
		write(t, open(t, Options{Path: path}), strings.Repeat("x", 32<<20))
		return
	}
	path := tempLog(t)
	l := open(t, Options{Path: path})
	killOnce(t, child(t, path), path)
	write(t, l, "survivor")
	events, damaged := read(t, path)
	if len(events)+damaged != 2 || len(events) == 0 || events[len(events)-1].Command != "survivor" {
		t.Errorf("%d whole and %d damaged lines", len(events), damaged)
	}
}

func TestPrunerKilledInMidCopy(t *testing.T) {
	if path, ok := inChild(); ok {
		open(t, Options{Path: path, RetainDays: 30})
		return
	}
	path := tempLog(t)
	grow(t, path, 1, 8)
	want := contents(t, path)
	writer := open(t, Options{Path: path})
	_, err := writer.file.f.WriteString(aged(40, "old"))
	must(t, err)
	before := contents(t, path)

	must(t, lock(writer.file.f, time.Time{})) // keeps the child from finishing
	killOnce(t, child(t, path), path+copySuffix)
	unlock(writer.file.f)
	if contents(t, path) != before {
		t.Fatal("the killed prune changed the log")
	}
	must(t, prune(&writer.file, nil, time.Now().Add(-30*day), time.Now()))
	if contents(t, path) != want {
		t.Error("the next prune went wrong")
	}
}
