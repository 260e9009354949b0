package jail

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// addAllowed passes over a path that is no longer what the user allowed, since no later start should fail for it.
func (p *planner) addAllowed() {
	for i, path := range slices.Concat(p.spec.Allowed.Read, p.spec.Allowed.Write) {
		e := entry{Kind: bind, Path: path, Source: path, Writer: Build}
		if i < len(p.spec.Allowed.Read) {
			e.Writer = never
		}
		switch f := p.resolve(path); {
		case fspath.Within(path, p.spec.Workspace) && p.exposes(p.spec.Workspace):
		case !f.exists || len(f.links) > 0:
			p.notices = append(p.notices, fmt.Sprintf("%s is gone or has become a link, so the jail does not show it; `ua allow --revoke` forgets it", path))
		case p.exposes(path) && p.holder(path).Writer != Read, e.Writer == never && p.shows(path):
		default:
			p.added = append(p.added, path)
			p.add(e)
		}
	}
}

// CheckAllowed tells why no jail of this Spec could show a path, which has its links resolved.
func CheckAllowed(spec Spec, path string, write bool) error {
	spec.Readable, spec.Writable, spec.State = []string{path}, nil, os.DevNull
	if write {
		spec.Readable, spec.Writable = nil, spec.Readable
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		return fmt.Errorf("%s is a socket: add it to sandbox.unix_sockets in the config", path)
	}
	p, err := plan(spec, "/", func() []string { return nil })
	if err != nil {
		return err
	} else if dir, hidden := p.hider(path); hidden {
		return fmt.Errorf("refusing to show %s: the jail always hides %s. Copy what commands need to another place", path, dir)
	} else if fspath.WithinAny(path, []string{"/dev", "/proc", "/run/ua"}) {
		return fmt.Errorf("refusing to show %s: the jail has its own. A device needs sandbox.devices in the config", path)
	} else if write && RunsOutside(path, p.home) && !fspath.Within(path, spec.Workspace) {
		return fmt.Errorf("refusing to make %s writable: it holds programs or settings that count outside the jail", path)
	}
	return nil
}

// addGitDir shows a repository that lies outside its work tree.
func (p *planner) addGitDir() {
	if dir := p.spec.GitDir; dir != "" && !fspath.Within(dir, p.spec.Workspace) && !fspath.Within(p.home, dir) {
		e := entry{Kind: bind, Path: dir, Source: dir, Writer: never}
		if p.exposes(p.spec.Workspace) {
			e.Writer = Write
		}
		p.add(e)
	}
}

// rootDevices give whoever can open them the whole machine, as a disk does.
var rootDevices = []string{"mem", "kmem", "port", "uinput", "msr", "mapper", "vfio", "block", "disk"}

func (p *planner) addGrantedDevices() error {
	for _, path := range p.spec.Devices {
		f := p.resolve(path)
		info, err := os.Stat(f.path)
		name, inDev := strings.CutPrefix(f.path, "/dev/")
		switch {
		case err != nil:
			p.notices = append(p.notices, fmt.Sprintf("the device %s does not exist, so the jail does not show it", path))
			continue
		case !inDev || !info.IsDir() && info.Mode()&fs.ModeDevice == 0 || fspath.WithinAny(f.path, []string{"/dev/pts", "/dev/shm"}):
			return fmt.Errorf("refusing %s in sandbox.devices: name a device, or a directory of them, under /dev", path)
		case info.Mode().Type() == fs.ModeDevice || slices.Contains(rootDevices, filepath.Base(name)):
			p.notices = append(p.notices, fmt.Sprintf("sandbox.devices has %s: a command that can open it is as good as root on this machine", path))
		}
		p.links = append(p.links, f.links...)
		p.add(entry{Kind: device, Path: f.path, Source: f.path, Writer: Build})
	}
	return nil
}

// RunsOutside tells a path that no allowance makes writable, since what is in it counts outside the jail.
func RunsOutside(path, home string) bool {
	return fspath.WithinAny(path, []string{"/dev", "/proc"}) || fspath.WithinAny(path, systemDirs) && !fspath.Within(path, "/opt") ||
		slices.ContainsFunc(startUpFiles, func(name string) bool {
			file := filepath.Join(home, name)
			target := resolver{}.resolve(file).path
			return fspath.Within(path, file) || fspath.Within(file, path) || fspath.Within(path, target) || fspath.Within(target, path)
		})
}

// OwnDirectory returns the least that must be writable for an obstacle's path: its
// subject, or a name below that if the subject holds the files of many programs.
func OwnDirectory(o Obstacle, home string) string {
	dir := o.Subject
	for dir != o.Path && fspath.Within(o.Path, dir) && slices.ContainsFunc(commonDirs, func(name string) bool { return fspath.Within(filepath.Join(home, name), dir) }) {
		next, _, _ := strings.Cut(strings.TrimPrefix(o.Path[len(dir):], "/"), "/")
		dir = filepath.Join(dir, next)
	}
	return dir
}
