package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestHistoryStaysWholeAndBoundedUnderManyShells(t *testing.T) {
	h := historyFile(filepath.Join(t.TempDir(), "data", "history.jsonl"))
	const shells, each = 4, 150
	padding := strings.Repeat("x", 3000)
	var adding sync.WaitGroup
	for shell := range shells {
		adding.Go(func() {
			for i := range each {
				if err := h.add(fmt.Sprintf("%d %d\n%s", shell, i, padding)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	adding.Wait()
	commands, err := h.load()
	if info, statErr := os.Stat(string(h)); err != nil || statErr != nil || info.Size() > maxHistory || info.Mode() != 0o600 || len(commands) < 100 {
		t.Fatalf("%d commands, %v, %v, %v", len(commands), err, info, statErr)
	}
	last := map[int]int{}
	for _, command := range commands {
		var shell, i int
		_, err := fmt.Sscan(command, &shell, &i)
		if previous, seen := last[shell]; err != nil || seen && i != previous+1 {
			t.Fatalf("%.20q follows %d", command, previous)
		}
		last[shell] = i
	}
}

func TestHistoryFromElsewhere(t *testing.T) {
	h := historyFile(filepath.Join(t.TempDir(), "history.jsonl"))
	write := func(text string) {
		if err := os.WriteFile(string(h), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(historyHeader + `{"command":"one"}` + "\n" + `{"command":"cut sh`)
	err := h.add("two")
	if got, _ := h.load(); err != nil || !slices.Equal(got, []string{"one", "two"}) {
		t.Errorf("after a damaged line: %q, %v", got, err)
	}
	const later = `{"version":2}` + "\n"
	write(later)
	err = h.add("three")
	if text, _ := os.ReadFile(string(h)); err == nil || string(text) != later {
		t.Errorf("a later version's file holds %q, and the error is %v", text, err)
	}
}
