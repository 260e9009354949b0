package jail

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/unixagent/ua/internal/fspath"
)

// addRunDir gives a tool whose jail has no mounts what it would get in memory.
func (p *planner) addRunDir() error {
	t, l := p.spec.tool, p.spec.tool.lodging
	if err := l.open(); err != nil {
		return err
	}
	if e := p.layout[p.home]; e.Kind == memory {
		p.add(entry{Kind: memory, Path: p.home, Writer: never})
	}
	p.add(entry{Kind: bind, Path: filepath.Dir(ToolShell), Source: l.dir + "/bin", Writer: never})
	p.add(entry{Kind: bind, Path: SettingsDir, Source: l.dir + "/copies", Writer: never})
	p.add(entry{Kind: bind, Path: cacheDir + "-of-run", Source: l.dir + "/cache", Writer: Write})
	for _, dir := range t.Private {
		f := p.resolve(dir)
		e := entry{Kind: pin, Path: f.path, Writer: Write}
		if !p.exposes(f.path) {
			if slices.ContainsFunc(f.links, func(l link) bool { return p.exposes(l.path) }) {
				continue // the tool could have chosen where it leads
			}
			e.Kind, e.Source = bind, f.path
		}
		if err := os.MkdirAll(f.path, 0o700); err != nil {
			return err
		}
		l.private = append(l.private, f.path)
		p.add(e)
	}
	for _, scrap := range t.Scraps {
		if dir := p.resolve(filepath.Dir(scrap)).path; p.exposes(dir) {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
			l.scraps = append(l.scraps, filepath.Join(dir, filepath.Base(scrap)))
		}
	}
	clear(p.resolver)
	for _, file := range t.Copied {
		// Unlike in a home of its own, the tool sees if the file is a link.
		if path := filepath.Join(p.resolve(filepath.Dir(file)).path, filepath.Base(file)); !p.shows(path) {
			l.copies[path], l.copies[p.resolve(file).path] = file, file
		}
	}
	return nil
}

// linkShells puts ua first on a tool's PATH under each name that a mount would give it.
func (p *planner) linkShells(self string) (err error) {
	l, names := p.spec.tool.lodging, []string{filepath.Base(ToolShell)}
	for _, shell := range p.findShells(self) {
		if p.spec.tool.takes(shell.path) {
			l.shells, names = append(l.shells, shell.path), append(names, filepath.Base(shell.path))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		err = errors.Join(err, os.Symlink(self, filepath.Join(l.dir, "bin", name)))
	}
	return err
}

// locateForTool completes what unmount has located.
func (p *planner) locateForTool() {
	l := p.spec.tool.lodging
	p.located[ToolShell] = filepath.Join(l.dir, "bin", filepath.Base(ToolShell))
	for _, home := range []string{p.home, p.spec.Home} {
		p.located[filepath.Join(home, toolScraps[0])] = l.dir + "/cache"
	}
	for _, file := range l.copies {
		p.located[file] = p.copyOf(file)
	}
}

// withStateSealed returns the layout that Landlock gets for a tool. A directory of its state that holds
// something hidden is read-only there, so that this can be left out and no race reaches it. The tool loses
// little: the supervisor makes its changes anyway, and also opens the files there for it.
func (p *planner) withStateSealed() layout {
	l, sealed := p.spec.tool.lodging, maps.Clone(p.layout)
	for _, dir := range l.private {
		sealed.add(entry{Kind: mask, Path: dir, Writer: never})
	}
	for _, dir := range p.spec.tool.State {
		e := sealed[p.resolve(dir).path]
		for path, inner := range sealed {
			if e.Kind == bind && inner.Kind == mask && fspath.Within(path, e.Path) && p.resolve(path).exists {
				e.Writer = never
				sealed.add(e)
				break
			}
		}
	}
	return sealed
}

// LeavesShell tells a path that leads to a real shell in a tool's jail, only because no mount could put ua there.
func (j *Jail) LeavesShell(path string) bool {
	shells := j.planned().spec.tool.lodging.shells
	return len(shells) > 0 && slices.ContainsFunc(resolver{}.guarded(path), func(step string) bool { return slices.Contains(shells, step) })
}

// MakeForTool comes before the supervisor makes a file in one of a tool's Private directories, and done after it.
func (j *Jail) MakeForTool(path string) (done func()) {
	return j.planned().spec.tool.lodging.change(resolver{}.resolve(path).path)
}
