package logview

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/terminal"
)

const (
	unfolded   = 5 // of a script's nested programs, how many get their own lines
	foldedKept = 6 // names in the line for the rest
	maxCounted = 1000
)

// folds tells a nested program that the query has not asked for.
func (q *Query) folds(e *audit.Event) bool {
	return e.Type == audit.Spawned && !q.JSON && q.Grep == nil && !slices.Contains(q.Types, audit.Spawned)
}

// folded counts the nested programs that a build would fill the screen with.
type folded struct {
	seen   int // since the last script began
	total  int
	byName map[string]int
}

// take tells whether it has counted an event in the place of its own lines.
func (f *folded) take(e *audit.Event) bool {
	if f.seen++; f.seen <= unfolded {
		return false
	}
	if f.total++; f.byName == nil {
		f.byName = map[string]int{}
	}
	if name := filepath.Base(e.Program); len(f.byName) < maxCounted || f.byName[name] > 0 {
		f.byName[name]++
	}
	return true
}

// before returns what must be said before an event that is shown.
func (f *folded) before(e *audit.Event) []byte {
	if e.Type == audit.Proposed {
		f.seen = 0
	}
	return f.flush()
}

func (f *folded) flush() []byte {
	if f.total == 0 {
		return nil
	}
	names := slices.SortedFunc(maps.Keys(f.byName), func(a, b string) int { return cmp.Or(f.byName[b]-f.byName[a], cmp.Compare(a, b)) })
	var counts []string
	for _, name := range names[:min(len(names), foldedKept)] {
		counts = append(counts, fmt.Sprintf("%d %s", f.byName[name], name))
	}
	if len(names) > foldedKept {
		counts = append(counts, "…")
	}
	line := fmt.Sprintf("%sand %d more (%s); see --type spawned", indent, f.total, strings.Join(counts, ", "))
	f.total, f.byName = 0, nil
	return []byte(terminal.Escape(line) + "\n")
}
