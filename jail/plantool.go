package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// addTool adds what an agent tool needs beyond the view of its commands.
func (p *planner) addTool(self string) error {
	t := p.spec.tool
	for _, dir := range t.State {
		if err := p.addState(dir); err != nil {
			return err
		}
	}
	if !p.spec.unmounted {
		p.add(entry{Kind: directory, Path: filepath.Join(p.home, toolScraps[0])})
		for _, dir := range t.Private {
			p.add(entry{Kind: memory, Path: p.resolve(dir).path})
		}
	} else if err := p.addRunDir(); err != nil {
		return fmt.Errorf("making room for the tool's temporary files: %w", err)
	}
	p.showAll(slices.Concat(resolverFiles, certificateFiles, t.Shown))
	for _, path := range t.Fixed {
		p.addFixed(path)
	}
	for _, path := range t.Scraps {
		if !p.spec.unmounted {
			p.addScrap(path)
		}
	}
	for path, content := range t.Texts {
		p.add(entry{Kind: text, Path: path, Source: content, Writer: never})
	}
	if p.spec.unmounted {
		return p.linkShells(self)
	}
	p.addShells(self)
	return nil
}

func (p *planner) addState(dir string) error {
	if !p.resolve(dir).exists {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("making a directory for the tool's state: %w", err)
		}
		clear(p.resolver)
	}
	f, ok := p.trusted(dir)
	switch {
	case !ok:
		return fmt.Errorf("refusing %s for the tool's state: a jailed command could have chosen where it leads", dir)
	case fspath.Within(p.home, f.path) || p.isSystem(f.path):
		return fmt.Errorf("refusing to let the tool write all of %s; name its own directory in run.state_paths", dir)
	}
	p.links = append(p.links, f.links...)
	p.add(entry{Kind: bind, Path: f.path, Source: f.path, Writer: Write})
	return nil
}

// addFixed makes one of a tool's settings read-only. Outside the workspace only
// the user can have made a link there, as into a repository of dotfiles, so what
// it leads to is shown.
func (p *planner) addFixed(path string) {
	f := p.fix(path)
	if e := p.layout[f.path]; e.Path != "" && e.Kind == bind { // a pin in its place would show nothing
		e.Writer = never
		p.add(e)
	} else if p.exposes(f.path) && f.exists {
		p.add(entry{Kind: pin, Path: f.path, Writer: never})
	}
	if !slices.ContainsFunc(p.spec.tool.State, func(dir string) bool { return fspath.Within(path, dir) }) {
		return
	}
	targets := []found{f}
	if f.dir {
		entries, _ := os.ReadDir(f.path)
		for _, e := range entries {
			targets = append(targets, p.resolve(filepath.Join(f.path, e.Name())))
		}
	}
	for _, target := range targets {
		if target.exists && len(target.links) > 0 && !slices.ContainsFunc(target.links, p.commandsCouldPlant) {
			p.links = append(p.links, target.links...)
			p.show(target.path)
		}
	}
}

// addScrap moves the directory of a scrap into memory, with all else that it holds read-only.
func (p *planner) addScrap(scrap string) {
	dir := p.resolve(filepath.Dir(scrap)).path
	p.add(entry{Kind: memory, Path: dir})
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		switch target, err := os.Readlink(path); {
		case e.Name() == filepath.Base(scrap):
		case err == nil:
			p.add(entry{Kind: symlink, Path: path, Source: target})
		default:
			p.add(entry{Kind: bind, Path: path, Source: path, Writer: never})
		}
	}
}

func (p *planner) commandsCouldPlant(l link) bool {
	return p.exposes(l.path) && p.holder(l.path).Writer != Write
}

// addShells puts ua in the place of every shell through which a command could
// arrive, and keeps the real ones for the tool's own use.
func (p *planner) addShells(self string) {
	p.add(entry{Kind: bind, Path: ToolShell, Source: self, Writer: never})
	for _, shell := range p.findShells(self) {
		if real := filepath.Join(realShellDir, filepath.Base(shell.path)); p.layout[real].Path == "" {
			p.add(entry{Kind: bind, Path: real, Source: shell.target, Writer: never})
		}
		if p.spec.tool.takes(shell.path) {
			p.add(entry{Kind: bind, Path: shell.path, Source: self, Writer: never})
		}
	}
}

// takes tells a shell whose place ua takes.
func (t *Tool) takes(shell string) bool {
	return t.PlainShells || slices.Contains(commandShells, filepath.Base(shell))
}

func shellDirs(search string) []string {
	return append([]string{"/bin", "/usr/bin", "/usr/local/bin"}, filepath.SplitList(search)...)
}

// findShells returns the real shells that the jail shows, each with the file that its name leads to.
func (p *planner) findShells(self string) (shells []link) {
	dirs := shellDirs(environ.Get(p.spec.Env, "PATH"))
	if shell, ok := p.expand("$SHELL"); ok {
		dirs = append(dirs, filepath.Dir(shell))
	}
	for _, name := range slices.Concat(commandShells, plainShells) {
		for _, dir := range dirs {
			path := filepath.Join(p.resolve(dir).path, name)
			if f, ok := p.trusted(path); ok && filepath.IsAbs(dir) && !f.dir && f.path != self && !p.exposes(path) && p.shows(path) {
				shells = append(shells, link{path, f.path})
			}
		}
	}
	return shells
}

// RealShell returns, within a tool's jail, the shell of a name that ua stands in for.
// Where no mount has moved it, that is the first one that is not ua.
func RealShell(name string) string {
	self, _ := os.Stat("/proc/self/exe")
	for _, dir := range append([]string{realShellDir}, shellDirs(os.Getenv("PATH"))...) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(dir) && !os.SameFile(info, self) {
			return path
		}
	}
	return filepath.Join(realShellDir, name)
}

// IsShell tells whether ua may stand in for a program of this name.
func IsShell(name string) bool {
	return slices.Contains(commandShells, name) || slices.Contains(plainShells, name)
}
