package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

const cannotMount = "cannot mount a tmpfs"

// onSmallDisk runs body in a process that has an 8 MB disk to itself.
func onSmallDisk(t *testing.T, body func(path string)) {
	if dir, ok := inChild(); ok {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m,nr_inodes=32"); err != nil {
			t.Fatalf("%s: %v", cannotMount, err)
		}
		body(filepath.Join(dir, "audit.jsonl"))
		return
	}
	cmd := child(t, t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		testenv.Skip(t, "user namespaces: "+err.Error())
	}
	if err := cmd.Wait(); strings.Contains(fmt.Sprint(cmd.Stdout), cannotMount) {
		testenv.Skip(t, "mounts in a user namespace")
	} else if err != nil {
		t.Errorf("%v\n%s", err, cmd.Stdout)
	}
}

// fillDisk takes every free block and inode beside the log.
func fillDisk(t *testing.T, path string) {
	t.Helper()
	if err := os.WriteFile(path+"-filler", make([]byte, 8<<20), 0o600); !isFull(err) {
		t.Fatalf("filling the disk: %v", err)
	}
	for i := 0; ; i++ {
		if err := os.WriteFile(fmt.Sprint(path, "-inode", i), nil, 0o600); isFull(err) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

type allocator = func(*os.File, int64, int64) error

func session(path string, allocate allocator, command string) error {
	l, err := Open(Options{Path: path, RetainDays: 30})
	if err != nil {
		return err
	}
	defer l.Close()
	l.file.reserve.allocate = allocate
	return l.Write(Event{Type: Proposed, Command: command})
}

func TestFullDisk(t *testing.T) {
	for name, allocate := range map[string]allocator{
		"fallocate":   allocatePastEnd,
		"unsupported": func(*os.File, int64, int64) error { return syscall.EOPNOTSUPP },
		"pretended":   func(*os.File, int64, int64) error { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			onSmallDisk(t, func(path string) {
				command := strings.Repeat("x", 1000)
				const beforehand = 3000 // more than one reserve, so it must have been topped up
				for range beforehand {
					must(t, session(path, allocate, command))
				}
				fillDisk(t, path)

				var err error
				landed := -1
				for ; err == nil; landed++ {
					err = session(path, allocate, command)
				}
				if landed < 1800 {
					t.Errorf("only %d sessions started on the full disk", landed)
				}
				if !isFull(err) || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "free some space") {
					t.Errorf("the last Write = %v", err)
				}

				must(t, os.Remove(path+"-filler"))
				must(t, session(path, allocate, "recovered"))
				events, damaged := read(t, path)
				if len(events) != beforehand+landed+1 || damaged > 1 || events[len(events)-1].Command != "recovered" {
					t.Errorf("%d whole and %d damaged lines after %d accepted", len(events), damaged, beforehand+landed+1)
				}
			})
		})
	}
}

func TestOversizedLineSparesTheReserve(t *testing.T) {
	onSmallDisk(t, func(path string) {
		l := open(t, Options{Path: path})
		write(t, l, "before")
		fillDisk(t, path)
		if err := l.Write(Event{Type: Proposed, Command: strings.Repeat("x", 2*reserveSize)}); !isFull(err) {
			t.Errorf("Write = %v", err)
		}
		// With pruning on, this start also wants a stamp, for which there is no inode.
		must(t, session(path, allocatePastEnd, "after"))
		if got := commands(t, path); !slices.Equal(got, []string{"before", "after"}) {
			t.Errorf("log holds %.20q", got)
		}
	})
}

func TestPruneWithoutRoomForTheCopy(t *testing.T) {
	onSmallDisk(t, func(path string) {
		grow(t, path, 40, 1)
		grow(t, path, 1, 4)
		before := contents(t, path)
		must(t, session(path, allocatePastEnd, "new"))
		if text := contents(t, path); !strings.HasPrefix(text, before) || len(text) == len(before) {
			t.Error("the log lost lines")
		}
		if size := stat(t, path+copySuffix).Size(); size != 0 {
			t.Errorf("the failed copy still takes %d bytes", size)
		}
	})
}

func TestReserveSurvivesAPrune(t *testing.T) {
	onSmallDisk(t, func(path string) {
		grow(t, path, 40, 1)
		l := open(t, Options{Path: path, RetainDays: 30})
		must(t, l.Close()) // frees the old file's blocks
		fillDisk(t, path)
		must(t, session(path, allocatePastEnd, strings.Repeat("x", reserveSize/2)))
		if got := commands(t, path); len(got) != 1 {
			t.Errorf("log holds %d lines", len(got))
		}
	})
}
