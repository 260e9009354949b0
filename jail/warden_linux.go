package jail

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail/internal/seccomp"
)

// guard stands in for the mounts of a grant, in a jail that has none.
func (j *Jail) guard(g Grant) *seccomp.Guard {
	l := j.planned().layout
	protections := sync.OnceValue(func() []entry { return j.protections(g) })
	return &seccomp.Guard{
		OnHost: true, Ptys: &j.ptys, Denied: func(string) {},
		Hidden: func(path string) bool { return j.hides(path) && !slices.Contains(g.Secrets, path) },
		Closed: func(path string) bool {
			writer := l.holder(path).Writer
			return writer > g.Access || writer != Read && slices.ContainsFunc(protections(), func(e entry) bool { return e.Writer == never && fspath.Within(path, e.Path) })
		},
		Pinned: func(path string) bool {
			e, listed := l[path]
			return listed && e.mounts() || slices.ContainsFunc(protections(), func(e entry) bool { return e.Path == path })
		},
	}
}

// hides tells a masked path or a secret of the workspace, wherever that has moved. What the jail
// merely does not show is left to Landlock, which also lets a command open its own streams.
func (j *Jail) hides(path string) bool {
	p := j.planned()
	if base := p.base(path); base.Kind == mask || base.Kind == memory && p.underWritable(base.Path) && !p.leadsOn(path) {
		return true
	}
	_, secret := j.secrets.identities.Load(identityOf(path))
	return secret
}

// Screens tells whether a command's every open must be shown to the supervisor.
func (j *Jail) Screens() bool {
	if !j.layers.OnHost() {
		return false
	}
	p, w := j.planned(), &j.secrets
	w.mu.Lock()
	defer w.mu.Unlock()
	for path, id := range w.files {
		if id != (identity{}) && !p.unshown[path] {
			return true
		}
	}
	return p.screens || w.hasSecrets
}

// MayOpen answers for a redirection, where no mount does. It returns the path
// without links, which the shell must open as it is, or "" if the kernel decides.
func (j *Jail) MayOpen(path string, g Grant, writes bool) (string, syscall.Errno) {
	if !j.layers.OnHost() {
		return "", 0
	}
	guard := j.guard(g)
	path, _, exists := Files{root: j.root}.Stat(path)
	switch {
	case guard.Hidden(path) && (exists || writes), fspath.Within(path, "/proc/"+strconv.Itoa(os.Getpid())) && writes:
		return "", unix.EACCES
	case fspath.WithinAny(path, []string{"/proc", "/dev/pts"}) || !strings.HasPrefix(path, "/"):
		return "", 0 // it may not mean the same to the shell, and no grant writes there
	case writes && guard.Closed(path):
		return "", unix.EROFS
	}
	return path, 0
}

// sight returns the file that commands get for a host path, for Files.
func (j *Jail) sight(path string, reads bool) (string, error) {
	p := j.planned()
	switch copied := p.located[path]; {
	case copied != "" && p.layout[path].Kind == mask && reads:
		return copied, nil
	case !p.leadsOn(path):
		return "", unix.ENOENT
	case reads && j.hides(path):
		return "", unix.EACCES
	case reads && !p.reveals(path):
		return "", unix.ENOENT
	}
	return path, nil
}

// holdsSocket tells whether a process of the jail has a socket open.
func (j *Jail) holdsSocket(inode string) bool {
	target := "socket:[" + inode + "]"
	holds := func(fd string) bool {
		link, _ := os.Readlink(fd)
		return link == target
	}
	if fd, known := j.socketsAt.Load(inode); known && holds(fd.(string)) {
		return true
	}
	j.socketsAt.Delete(inode)
	for _, pid := range descendants(j.keeper) {
		dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
		for _, fd := range numbered(dir) {
			if holds(dir + fd) {
				j.socketsAt.Store(inode, dir+fd)
				return true
			}
		}
	}
	return false
}
