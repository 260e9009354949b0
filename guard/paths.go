package guard

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// place is the kind of location that a path names.
type place uint8

const (
	elsewhere place = iota // the workspace, the rest of the machine, or unknown
	stream                 // holds nothing that could be lost
	scratch
	device // a disk, or the kernel's memory
)

const (
	streams = "/dev/null /dev/zero /dev/full /dev/stdin /dev/stdout /dev/stderr /dev/tty /dev/random /dev/urandom"
	devices = `/dev/sd /dev/hd /dev/vd /dev/xvd /dev/nvme /dev/mmcblk /dev/loop /dev/dm- /dev/md /dev/nbd
		/dev/mapper/ /dev/disk /dev/rdisk /dev/block/ /dev/root /dev/mtd /dev/zram /dev/mem /dev/kmem
		/dev/port /proc/sysrq-trigger`
)

// maxPath is the longest path that the kernel takes.
const maxPath = 4096

// target is a path that a command names.
type target struct {
	path     string // absolute and clean, unless its directory is unknown
	resolved string // with links followed
	mode     fs.FileMode
	exists   bool
	place    place
}

// absolute joins a name to a directory, keeping "..".
func absolute(dir, name string) string {
	if len(name) > maxPath || len(dir) > maxPath && !path.IsAbs(name) {
		return unknown
	}
	if strings.HasPrefix(name, unknown) || strings.HasPrefix(name, foreign) {
		return name
	}
	return fspath.Join(dir, name)
}

// clean is path.Clean, except that ".." cannot undo text that is not known.
func clean(name string) string {
	if i := strings.IndexAny(name, unknown+foreign); i >= 0 && strings.Contains(name[i:], "..") {
		return unknown
	}
	return path.Clean(name)
}

func (j *judge) stat(name string) (resolved string, mode fs.FileMode, exists bool) {
	if !j.spend(len(name)) || j.Stat == nil || !known(name) || !path.IsAbs(name) {
		return clean(name), 0, false
	}
	t, ok := j.looks[name]
	if !ok {
		j.spend(lookCost)
		t.resolved, t.mode, t.exists = j.Stat(name)
		t.resolved = path.Clean(cmp.Or(t.resolved, name))
		j.looks[name] = t
	}
	return t.resolved, t.mode, t.exists
}

func (j *judge) lookPath(name string) string {
	t, ok := j.looks[name]
	if !ok && j.LookPath != nil && j.spend(lookCost) {
		t.path = j.LookPath(name)
		j.looks[name] = t
	}
	return t.path
}

func (c *call) target(name string) target {
	full := absolute(c.dir, name)
	t := target{path: clean(full)}
	if isStream(t.path) {
		t.resolved, t.place = t.path, stream
		return t
	}
	t.resolved, t.mode, t.exists = c.j.stat(full)
	switch {
	case t.mode&(fs.ModeDevice|fs.ModeCharDevice) == fs.ModeDevice || isDevice(t.path) || isDevice(t.resolved):
		t.place = device
	case isStream(t.resolved):
		t.place = stream
	case c.j.inScratch(t.resolved):
		t.place = scratch
	}
	return t
}

func isStream(name string) bool {
	dir, _ := path.Split(name)
	return in(streams, name) || dir == "/dev/fd/" || dir == "/proc/self/fd/"
}

func isDevice(name string) bool {
	return hasPrefixIn("/dev/ /proc/", name) && hasPrefixIn(devices, name)
}

// inScratch reports whether a path is in scratch and not in a workspace, a home
// or an added directory that lies there.
func (j *judge) inScratch(name string) bool {
	for _, dir := range j.Scratch {
		kept := func(own string) bool { return fspath.Within(own, dir) && fspath.Within(name, own) }
		if fspath.Within(name, dir) && !kept(j.Workspace) && !kept(j.Home) && !slices.ContainsFunc(j.Added, kept) {
			return true
		}
	}
	return false
}

// isLocal reports whether the agent could have written the file at a path.
func (j *judge) isLocal(name string) bool {
	return fspath.Within(name, j.Workspace) || j.inScratch(name) || fspath.WithinAny(name, j.Scratch) && fspath.WithinAny(name, j.Added) || hasPrefixIn("/proc/ /dev/", name)
}

// writes notes that the command creates or changes a file.
func (c *call) writes(name string) target {
	t := c.target(name)
	switch t.place {
	case stream:
		c.is(ReadOnly, "stream", "writes no file")
		return t
	case scratch:
		c.is(ReadOnly, "scratch", "writes only to scratch")
	case device:
		c.is(Denied, "device", "writes to the device "+shown(t.resolved))
	default:
		c.is(Write, "file", "writes a file")
	}
	c.names(t)
	return t
}

// writesUnder notes that the command writes files of unknown names in dir.
func (c *call) writesUnder(dir string) {
	if t := c.target(dir); t.place == scratch && !fspath.Within(c.j.Workspace, t.resolved) {
		c.is(ReadOnly, "scratch", "writes only to scratch")
	} else {
		c.is(Write, "file", "writes files")
	}
}

// names adds a path to the command's targets, if it is known.
func (c *call) names(t target) {
	if known(t.path) && c.j.spend(len(t.path)) {
		c.Targets = append(c.Targets, t.path)
	}
}

// affects adds a path that the command removes or changes without opening it.
func (c *call) affects(name string) {
	if c.j.err == nil {
		c.names(target{path: clean(absolute(c.dir, name))})
	}
}

// sweeps denies a recursive change of the root or the home directory. A link
// counts as what it leads to only if the program follows it.
func (c *call) sweeps(name, verb string, follows bool) {
	if len(name) > maxPath || !c.j.spend(len(name)*strings.Count(name, wildcard)) {
		return
	}
	dir := strings.TrimRight(name, "/")
	follows = follows || dir != name || path.Base(name) == "." || path.Base(name) == ".."
	// "dir/*" takes all that is in dir.
	for dir != "" && strings.Contains(path.Base(dir), wildcard) && strings.Trim(path.Base(dir), wildcard) == "" {
		dir, follows = path.Dir(dir), true
		name = dir
	}
	if name == "" {
		return
	}
	full := absolute(c.dir, name)
	if rest, ok := strings.CutPrefix(clean(full)+"/", "/proc/self/root/"); ok && (follows || rest != "") {
		full = path.Clean("/" + rest)
	}
	t := target{path: clean(full)}
	if follows {
		t.resolved, _, _ = c.j.stat(full)
	} else {
		parent, base := path.Split(full)
		parent, _, _ = c.j.stat(parent)
		t.resolved = path.Join(parent, base)
	}
	home, _, _ := c.j.stat(c.j.Home)
	holdsHome := func(dir string) bool {
		return c.j.Home != "" && (fspath.Within(c.j.Home, dir) || fspath.Within(home, dir))
	}
	switch {
	case t.resolved == "/":
		c.is(Denied, "root", verb+" everything under /")
	case holdsHome(t.resolved) || !strings.Contains(name, "..") && holdsHome(t.path):
		c.is(Denied, "home", verb+" the whole home directory")
	}
}
