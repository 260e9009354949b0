package jail

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// hideDenied is quick for a long list, most of which the jail would not show anyway.
// Such a path needs a look only if it could be a link to something that is shown.
func (p *planner) hideDenied() {
	paths, onTheWay := slices.Clip(p.spec.Denied), map[string]bool{}
	for _, pattern := range p.spec.Denied {
		if isPattern(pattern) {
			matches, _ := filepath.Glob(pattern)
			paths = append(paths, matches...)
		}
	}
	for path := range p.layout {
		for ; path != "/" && !onTheWay[path]; path = filepath.Dir(path) {
			onTheWay[path] = true
		}
	}
	remote := p.remoteDirs(paths)
	p.hidden = slices.Grow(p.hidden, len(paths))
	for _, path := range paths {
		if dir, _ := filepath.Split(path); remote[dir] && !onTheWay[path] {
			p.hidden = append(p.hidden, path)
		} else {
			p.hide(path)
		}
	}
}

func isPattern(path string) bool {
	return strings.Contains(path, "*") || strings.Contains(path, "?") || strings.Contains(path, "[")
}

// remoteDirs returns the directories that hold several of paths and no link, and that the jail does not show.
func (p *planner) remoteDirs(paths []string) map[string]bool {
	const worthListing = 4
	siblings, remote := map[string]int{}, map[string]bool{}
	for _, path := range paths {
		dir, _ := filepath.Split(path)
		siblings[dir]++
	}
	known := linkless{file: filepath.Join(p.spec.State, "linkless")}
	for dir, n := range siblings {
		if n < worthListing || p.spec.Host {
			continue
		} else if f := p.resolve(dir); f.path+"/" == dir && len(f.links) == 0 && !p.shows(f.path) {
			remote[dir] = !f.exists || known.holds(dir, n)
		}
	}
	known.save()
	return remote
}

// linkless remembers the directories that held no link, by a stamp that any new name in one changes.
type linkless struct {
	file        string
	before, now []string // stamps, the first in order
	changed     bool
}

// holds tells whether dir has no link, and gives up on one that is much longer than the names of interest.
func (l *linkless) holds(dir string, names int) bool {
	var st unix.Stat_t
	if unix.Stat(dir, &st) != nil {
		return false
	}
	if l.before == nil {
		text, _ := os.ReadFile(l.file) // without it, every directory is listed
		l.before = strings.Split(string(text), "\n")
	}
	stamp := fmt.Sprint("v1 ", st.Dev, st.Ino, st.Ctim.Nano())
	if _, known := slices.BinarySearch(l.before, stamp); known {
		l.now = append(l.now, stamp)
		return true
	}
	// A change within the same tick of the file system's clock would keep the stamp.
	const coarsestTick = 2 * time.Second
	settled := time.Since(time.Unix(st.Ctim.Unix())) > coarsestTick
	if mayHoldLink(dir, 1024+2*names) {
		return false
	} else if settled {
		l.now, l.changed = append(l.now, stamp), true
	}
	return true
}

func (l *linkless) save() {
	if slices.Sort(l.now); l.changed {
		_ = datafile.Replace(l.file, []byte(strings.Join(l.now, "\n"))) // or they are listed again
	}
}

func mayHoldLink(dir string, most int) bool {
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return true
	}
	defer f.Close()
	entries, err := f.ReadDir(most)
	return err != nil && !errors.Is(err, io.EOF) || len(entries) == most ||
		slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Type() == fs.ModeSymlink })
}
