package supervisor

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/unixagent/ua/internal/undo"
)

// changed sums up what a whole `ua exec` or `ua run` has done to the workspace. It is nil for a shell.
type changed struct {
	mu      sync.Mutex
	paths   map[string]fate
	git     int
	unsaved int
}

type fate struct{ existed, exists bool }

func newChanged() *changed { return &changed{paths: map[string]fate{}} }

func (c *changed) add(changes []undo.Change, roots []undo.Name) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := undo.Count(changes, roots)
	c.git, c.unsaved = c.git+t.Git, c.unsaved+t.Unsaved
	for _, change := range changes {
		if !change.Differs() || undo.GitDirOf(change.Path, roots) != "" {
			continue
		}
		f, again := c.paths[string(change.Path)]
		if f.exists = change.After.Exists(); !again {
			f.existed = change.Before.Exists()
		}
		if c.paths[string(change.Path)] = f; f == (fate{}) {
			delete(c.paths, string(change.Path))
		}
	}
}

// summarise prints nothing if nothing has changed.
func (c *changed) summarise(w io.Writer, s *Session) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.paths)+c.git == 0 {
		return
	}
	t := undo.Tally{Git: c.git, Unsaved: c.unsaved}
	var lines []string
	shown := ""
	for _, path := range slices.Sorted(maps.Keys(c.paths)) {
		f, verb := c.paths[path], "modified"
		switch {
		case !f.existed:
			t.Created, verb = t.Created+1, "created "
		case !f.exists:
			t.Deleted, verb = t.Deleted+1, "deleted "
		default:
			t.Modified++
		}
		if shown == "" || !strings.HasPrefix(path, shown+"/") || f != c.paths[shown] { // a directory stands for what it holds
			shown, lines = path, append(lines, "  "+verb+" "+strings.TrimPrefix(path, s.workspace+"/"))
		}
	}
	say(w, "changed in "+s.workspace+": "+t.String())
	if len(lines) > maxSummed {
		lines = append(lines[:maxSummed], fmt.Sprintf("  and %d more", len(lines)-maxSummed))
	}
	for _, line := range lines {
		line, _ = s.redactor.Redact(line)
		say(w, line)
	}
	say(w, fmt.Sprintf("`ua undo --session %s` takes it back; with --diff it only shows how", s.log.Session()))
}
