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
	p.add(entry{Kind: directory, Path: filepath.Join(p.home, toolScraps[0])})
	for _, dir := range t.Private {
		p.add(entry{Kind: memory, Path: p.resolve(dir).path})
	}
	p.showAll(slices.Concat(resolverFiles, certificateFiles, t.Shown))
	for _, path := range t.Fixed {
		p.addFixed(path)
	}
	for _, path := range t.Scraps {
		p.addScrap(path)
	}
	for path, content := range t.Texts {
		p.add(entry{Kind: text, Path: path, Source: content, Writer: never})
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
	if p.exposes(f.path) && f.exists {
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
	dirs := append([]string{"/bin", "/usr/bin", "/usr/local/bin"}, filepath.SplitList(environ.Get(p.spec.Env, "PATH"))...)
	if shell, ok := p.expand("$SHELL"); ok {
		dirs = append(dirs, filepath.Dir(shell))
	}
	for _, name := range slices.Concat(commandShells, plainShells) {
		for _, dir := range dirs {
			path := filepath.Join(p.resolve(dir).path, name)
			f, ok := p.trusted(path)
			if !ok || !filepath.IsAbs(dir) || f.dir || f.path == self || p.exposes(path) || !p.shows(path) {
				continue
			}
			if _, kept := p.layout[RealShell(name)]; !kept {
				p.add(entry{Kind: bind, Path: RealShell(name), Source: f.path, Writer: never})
			}
			if p.spec.tool.PlainShells || slices.Contains(commandShells, name) {
				p.add(entry{Kind: bind, Path: path, Source: self, Writer: never})
			}
		}
	}
}

// RealShell returns where a tool's jail keeps a shell that ua stands in for.
func RealShell(name string) string { return filepath.Join(realShellDir, name) }

// IsShell tells whether ua may stand in for a program of this name.
func IsShell(name string) bool {
	return slices.Contains(commandShells, name) || slices.Contains(plainShells, name)
}
