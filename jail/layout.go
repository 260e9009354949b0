package jail

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/statedir"
)

// entry is one thing in the jail's tree. The supervisor lists them and the
// keeper makes them.
type entry struct {
	Kind   kind
	Path   string
	Source string // a host path, a link's target or a file's text
	Writer Access // the lowest access that may write here
	Layer  statedir.Layer
}

type kind uint8

const (
	bind      kind = iota // the host's Source, with the mounts under it
	device                // the host's device file at Source
	memory                // a new tmpfs
	processes             // the jail's own /proc
	ptys                  // the jail's own /dev/pts
	mask                  // an unreadable stand-in for what is there
	spareMask             // the same where nothing is, to copy over a secret that turns up later
	pin                   // what is there, as a mount point, which cannot be renamed or removed
	text                  // a read-only file holding Source
	layered               // the host's Source, which never changes, under a Layer that takes the writes
	symlink
	directory
)

// emptyRoot is the root of every jail that does not show the whole machine.
var emptyRoot = entry{Kind: memory, Path: "/", Writer: never}

// mounts tells whether the entry covers whatever was at its path.
func (e entry) mounts() bool { return e.Kind != symlink && e.Kind != directory }

// layout is a set of entries, at most one for a path.
type layout map[string]entry

func (l layout) add(e entry) { l[e.Path] = e }

// holder returns the innermost mount at or above path.
func (l layout) holder(path string) entry {
	for ; filepath.IsAbs(path) && path != "/"; path = filepath.Dir(path) {
		if e, ok := l[path]; ok && e.mounts() {
			return e
		}
	}
	return l["/"]
}

// base is holder, passing over the pins, which change nothing that is there.
func (l layout) base(path string) entry {
	e := l.holder(path)
	for e.Kind == pin {
		e = l.holder(filepath.Dir(e.Path))
	}
	return e
}

// shows tells whether the host's path appears in the jail as itself.
func (l layout) shows(path string) bool {
	e := l.base(path)
	return (e.Kind == bind || e.Kind == layered) && e.Source == e.Path
}

// writable tells whether some grant can write at a path of the jail's.
func (l layout) writable(path string) bool { return l.holder(path).Writer != never }

// exposes tells whether some grant can write the host's path.
func (l layout) exposes(path string) bool {
	return l.shows(path) && l.holder(path).Writer != never
}

// granted tells a host's path in the workspace, or in a directory that the user has made writable.
func (l layout) granted(path string) bool {
	e := l.base(path)
	return e.Kind == bind && e.Source == e.Path && e.Writer == Build
}

// pins returns the directories between path and the writable mount above it.
// Renaming one would carry the mount at path away and leave its name free.
func (l layout) pins(path string) (pins []entry) {
	dir := filepath.Dir(path)
	above := l.holder(dir)
	for ; above.Writer != never && dir != above.Path; dir = filepath.Dir(dir) {
		pins = append(pins, entry{Kind: pin, Path: dir, Writer: above.Writer})
	}
	return pins
}

// ordered returns the entries with their pins, parents first, and without
// those that a mask covers.
func (l layout) ordered() []entry {
	var pins []entry
	var masks []string
	for _, e := range l {
		if e.mounts() && e.Path != "/" {
			pins = append(pins, l.pins(e.Path)...)
		}
		if e.Kind == mask {
			masks = append(masks, e.Path)
		}
	}
	for _, e := range pins {
		l.add(e)
	}
	entries := make([]entry, 0, len(l))
	for _, e := range l {
		if e.Path == "/" || !fspath.WithinAny(filepath.Dir(e.Path), masks) {
			entries = append(entries, e)
		}
	}
	sortEntries(entries)
	return entries
}

func sortEntries(entries []entry) {
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.Path, b.Path) })
}
