package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// Without a mount namespace every file stays where the host has it. The layout
// then says what a command may do at each of the host's paths.

// unmount turns a finished layout into such a one.
func (p *planner) unmount() {
	p.located = map[string]string{}
	var moved []entry
	for path, e := range p.layout {
		switch {
		case e.Kind == text:
			p.located[path] = p.copyOf(path)
			_ = datafile.Update(p.located[path], []byte(e.Source)) // on a full disk git does without
			if e.Kind, e.Source = mask, path; slices.Contains(p.harmless, path) {
				e.Kind = bind
			}
			moved = append(moved, e)
		case e.Kind == bind && e.Source != path && path != hostTmpDir, e.Kind == device:
			p.located[path], e.Path = e.Source, e.Source
			moved = append(moved, e)
		case e.Kind == processes, e.Kind == bind && e.Source == path, e.Kind == pin, e.Kind == mask, e.Kind == memory && e.Writer == never, !e.mounts():
			continue
		}
		delete(p.layout, path)
	}
	if shared := p.resolve("/dev/shm"); shared.dir && p.spec.SharedTmp {
		moved = append(moved, entry{Kind: bind, Path: shared.path, Source: shared.path})
	}
	for _, e := range moved {
		p.add(e)
	}
	if p.spec.tool != nil {
		p.locateForTool()
	}
	p.layout.ordered()               // adds the pins
	for _, path := range p.watched { // a name can be hidden before it is taken
		p.add(entry{Kind: mask, Path: path, Writer: never})
	}
}

// checkNoneRevoked is for a jail that keeps the paths that it began with.
func (p *planner) checkNoneRevoked(now Allowed) error {
	old := p.spec.Allowed
	for _, path := range slices.Concat(old.Read, old.Write) {
		kept := slices.Contains(now.Write, path) || slices.Contains(now.Read, path) && !slices.Contains(old.Write, path)
		if !kept && slices.Contains(p.added, path) {
			return fmt.Errorf("%s was revoked, and this jail cannot take it away: start ua again", path)
		}
	}
	return nil
}

// copyOf is where commands find the text that stands in for a file.
func (p *planner) copyOf(path string) string {
	if t := p.spec.tool; t != nil { // its settings are not for commands
		return filepath.Join(t.lodging.dir, "copies", datafile.Name(path)+filepath.Ext(path))
	}
	return filepath.Join(p.resolve(p.spec.State).path, filepath.Base(SettingsDir), "copy-"+datafile.Name(path))
}

// reveals tells whether commands may read at a host path, which has its links resolved.
func (l layout) reveals(path string) bool {
	kind := l.base(path).Kind
	return kind == bind || kind == device || kind == processes
}

// leadsOn tells a path that is revealed or masked, or lies on the way to one.
func (l layout) leadsOn(path string) bool {
	if _, listed := l[path]; listed || l.reveals(path) {
		return true
	}
	for _, e := range l {
		if e.Kind != mask && fspath.Within(e.Path, path) {
			return true
		}
	}
	return false
}

// forLandlock returns the entries that make a ruleset. A rule covers all below it, so a
// directory that holds something hidden gets one for each of its other names. Where
// commands make new names that cannot work: those hidden paths are left to the supervisor.
func (p *planner) forLandlock() (rules []entry) {
	var covered []string
	l := p.layout
	if p.unshown = map[string]bool{}; p.spec.tool != nil {
		l = p.withStateSealed()
	}
	for path, e := range l {
		if (e.Kind == mask || e.Kind == memory) && path != "/" && p.resolve(path).exists {
			if l.underWritable(path) {
				p.screens = true
			} else {
				covered, p.unshown[path] = append(covered, path), true
			}
		}
	}
	var allow func(e entry)
	allow = func(e entry) {
		if e.Writer != never || !slices.ContainsFunc(covered, func(path string) bool { return fspath.Within(path, e.Path) }) {
			rules = append(rules, e)
			return
		}
		if rules = append(rules, entry{Kind: directory, Path: e.Path}); p.spec.tool != nil {
			p.spec.tool.lodging.split = append(p.spec.tool.lodging.split, e.Path)
		}
		names, _ := os.ReadDir(e.Path)
		for _, name := range names {
			path := filepath.Join(e.Path, name.Name())
			if other, listed := l[path]; name.Type() != os.ModeSymlink && (!listed || !other.mounts() || other.Kind == pin) {
				allow(entry{Kind: bind, Path: path, Source: path, Writer: never})
			}
		}
	}
	for _, e := range l {
		if e.Kind == bind || e.Kind == device || e.Kind == processes {
			allow(e)
		}
	}
	return rules
}

func (l layout) underWritable(path string) bool {
	for path != "/" {
		if path = filepath.Dir(path); l[path].Path != "" && l[path].Kind == bind && l[path].Writer != never {
			return true
		}
	}
	return false
}

// withGitCopies points git at the copies of its config files.
func (p *planner) withGitCopies(env []string) []string {
	for variable, files := range p.gitCopies {
		var text string
		for _, file := range files {
			if copied, err := os.ReadFile(p.located[file]); err == nil {
				text += string(copied) + "\n"
			} else if p.exposes(file) {
				text += fmt.Sprintf("[include]\npath = %s\n", p.forGit(file))
			}
		}
		path := p.copyOf(variable + text)
		_ = datafile.Update(path, []byte(text)) // on a full disk git does without
		env = environ.Set(env, variable, path)
	}
	return env
}
