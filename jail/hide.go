package jail

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
)

// hideSecrets masks what must stay hidden inside the directories that the
// jail shows. It runs last, so nothing shown afterwards can undo it.
func (p *planner) hideSecrets() error {
	for _, path := range p.spec.OwnFiles {
		if f := p.fix(path); f.exists && p.exposes(f.path) {
			p.add(entry{Kind: bind, Path: f.path, Source: f.path, Writer: never})
		}
	}
	for _, dir := range p.spec.OwnDirs {
		if f := p.resolve(dir); !f.exists && p.exposes(f.path) {
			if err := os.MkdirAll(f.path, 0o700); err != nil {
				return fmt.Errorf("cannot protect %s: %w", dir, err)
			}
			clear(p.resolver)
		}
		p.hide(dir)
	}
	for _, home := range p.homes() {
		for _, name := range homeSecrets {
			p.hide(filepath.Join(home, name))
		}
		for _, name := range toolSecrets {
			p.hideFromOthers(filepath.Join(home, name))
		}
	}
	for _, variable := range toolSecretVariables {
		if path, ok := p.expand(variable); ok {
			p.hideFromOthers(path)
		}
	}
	for _, path := range systemSecrets {
		if unix.Access(path, unix.R_OK) == nil || unix.Access(path, unix.X_OK) == nil {
			p.hide(path)
		}
	}
	for _, path := range p.private() {
		p.hide(path)
	}
	if p.spec.Host {
		for _, path := range machineSecrets {
			p.hide(path)
		}
	}
	p.hideDenied()
	p.secrets = map[string]identity{}
	for _, path := range p.spec.Secrets {
		if p.shows(path) && !fspath.WithinAny(path, p.watched) {
			p.secrets[path] = identityOf(path)
		}
	}
	return nil
}

// ordered adds the masks of the workspace's secrets, which pin no directory.
func (p *planner) ordered() []entry {
	entries := p.layout.ordered()
	for path := range p.secrets {
		entries = append(entries, entry{Kind: mask, Path: path, Writer: never})
	}
	return entries
}

// homes returns the home directories whose secrets the jail could show.
func (p *planner) homes() []string {
	if !p.spec.Host {
		return []string{p.spec.Home}
	}
	others, _ := filepath.Glob("/home/*")
	return append(others, "/root", p.spec.Home)
}

// findPrivate lists what root could read in /etc only as the owner, who needs
// no capability. That takes milliseconds, so it runs while the keeper starts.
func findPrivate() (wait func() []string) {
	if os.Getuid() != 0 {
		return func() []string { return nil }
	}
	wait = sync.OnceValue(func() []string { return privateUnder("/etc") })
	go wait()
	return wait
}

func privateUnder(dir string) (paths []string) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	entries, _ := f.ReadDir(-1)
	for _, e := range entries {
		var st unix.Stat_t
		switch {
		case e.Type() == fs.ModeSymlink || unix.Fstatat(fd, e.Name(), &st, unix.AT_SYMLINK_NOFOLLOW) != nil:
		case st.Mode&0o005 == 0:
			paths = append(paths, dir+"/"+e.Name())
		case e.IsDir():
			paths = append(paths, privateUnder(dir+"/"+e.Name())...)
		}
	}
	return paths
}

// hideFromOthers hides a tool's files from all but that tool.
func (p *planner) hideFromOthers(path string) {
	if t := p.spec.tool; t == nil || !slices.ContainsFunc(slices.Concat(t.State, t.Copied), func(own string) bool {
		return fspath.Within(path, own) || fspath.Within(own, path)
	}) {
		p.hide(path)
	}
}

// hide masks a host path wherever the jail would show it or a part of it.
func (p *planner) hide(path string) {
	f := p.fix(path)
	shown := p.shows(f.path)
	if shown {
		p.watched = append(p.watched, f.path)
	}
	if !f.exists {
		return
	}
	p.hidden = append(p.hidden, f.path)
	for _, e := range p.layout {
		if e.Kind != bind && e.Kind != text {
			continue
		}
		switch {
		case e.Path == hostTmpDir && fspath.Within(f.path, e.Source):
			p.add(entry{Kind: mask, Path: hostTmpDir + strings.TrimPrefix(f.path, e.Source), Writer: never})
		case !shown && fspath.Within(e.Path, f.path) && (e.Kind == text || e.Source == e.Path):
			// Nothing is there to mask once the part is no longer shown.
			delete(p.layout, e.Path)
		}
	}
	if shown {
		p.add(entry{Kind: mask, Path: f.path, Writer: never})
	}
}

// fix resolves a path and pins the links on the way that a command could
// otherwise point elsewhere.
func (p *planner) fix(path string) found {
	f := p.resolve(path)
	for _, l := range f.links {
		if p.exposes(l.path) {
			p.add(entry{Kind: pin, Path: l.path, Writer: never})
		}
	}
	return f
}
