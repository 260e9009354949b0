package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// planner turns a Spec into a layout, in the supervisor, by looking at the host.
type planner struct {
	layout
	resolver
	spec     Spec
	self     string
	home     string   // with links resolved
	links    []link   // to copy into the jail, so that the user's spelling of a path works
	added    []string // what the user named, with links resolved
	projects []string // where protected paths may lie
	private  func() []string
	hidden   []string
	watched  []string            // secrets in shown directories, there or not
	secrets  map[string]identity // those of the workspace
	ruled    ruled
	notices  []string
	wsl      *wsl // nil elsewhere

	// These are for a jail with no mounts.
	located   map[string]string   // where what would be at a path is
	gitCopies map[string][]string // the files for which each of git's variables stands
	harmless  []string            // those of them that can be shown as they are
	unshown   map[string]bool     // the hidden paths that Landlock keeps
	screens   bool                // there are others
}

func plan(spec Spec, self string, private func() []string) (*planner, error) {
	p := &planner{layout: layout{}, resolver: resolver{}, spec: spec, self: self, private: private}
	home := p.resolve(spec.Home)
	p.home, p.links = home.path, home.links
	var err error
	if p.wsl, err = findWSL(); err != nil {
		return nil, err
	}
	p.addSystem()
	p.addDevices()
	p.addPrivate()
	p.addHome()
	if err := p.addRequested(); err != nil {
		return nil, err
	}
	p.addGitDir()
	p.addAllowed()
	if err := p.addGrantedDevices(); err != nil {
		return nil, err
	}
	p.addPrograms()
	if !p.shows(self) || p.exposes(self) {
		p.add(entry{Kind: bind, Path: self, Source: self, Writer: never})
	}
	if path := companion.Beside(self); p.exposes(path) && p.resolve(path).exists {
		p.add(entry{Kind: pin, Path: path, Writer: never})
	}
	p.addGitConfig()
	if spec.ProxyPort != 0 && !spec.unmounted {
		p.addNetwork()
	}
	if spec.lasting {
		p.add(entry{Kind: directory, Path: nowhereDir})
	}
	p.add(entry{Kind: spareMask, Path: spareMaskDir, Writer: never})
	p.add(entry{Kind: spareMask, Path: spareMaskFile, Writer: never})
	if source := filepath.Join(spec.State, filepath.Base(SettingsDir)); spec.tool == nil && ensureDir(source) == nil {
		p.add(entry{Kind: bind, Path: SettingsDir, Source: resolver{}.resolve(source).path, Writer: never})
	}
	if spec.tool != nil {
		if err := p.addTool(self); err != nil {
			return nil, err
		}
	}
	p.hideWindows()
	if err := p.hideSecrets(); err != nil {
		return nil, err
	}
	p.addCaches()
	if err := p.addRules(); err != nil {
		return nil, err
	}
	p.noteHidden()
	if err := p.addStart(); err != nil {
		return nil, err
	}
	for _, l := range p.links {
		if !p.shows(l.path) {
			p.add(entry{Kind: symlink, Path: l.path, Source: l.target})
		}
	}
	return p, nil
}

func (p *planner) addSystem() {
	if p.spec.Host {
		p.add(entry{Kind: bind, Path: "/", Source: "/", Writer: never})
		p.add(entry{Kind: memory, Path: "/dev", Writer: never})
		p.add(entry{Kind: memory, Path: "/run", Writer: never})
		return
	}
	p.add(emptyRoot)
	p.add(entry{Kind: processes, Path: "/proc", Writer: never})
	for _, dir := range systemDirs {
		p.show(dir)
	}
}

func (p *planner) addDevices() {
	for _, path := range devices {
		if p.resolve(path).exists {
			p.add(entry{Kind: device, Path: path, Source: path})
		}
	}
	if p.spec.Terminal != "" {
		// ttyname searches /dev for the descriptor's device.
		p.add(entry{Kind: device, Path: "/dev/console", Source: p.spec.Terminal})
	}
	p.add(entry{Kind: ptys, Path: "/dev/pts"})
	p.add(entry{Kind: memory, Path: "/dev/shm"})
	for _, l := range []link{
		{"/dev/ptmx", "pts/ptmx"}, {"/dev/fd", "/proc/self/fd"},
		{"/dev/stdin", "fd/0"}, {"/dev/stdout", "fd/1"}, {"/dev/stderr", "fd/2"},
	} {
		p.add(entry{Kind: symlink, Path: l.path, Source: l.target})
	}
}

// addPrivate adds the directories that belong to this workspace and last
// between calls. Where they cannot be made, as on a full disk, memory serves.
func (p *planner) addPrivate() {
	tmp := p.resolve("/tmp").path
	if p.spec.SharedTmp {
		p.add(entry{Kind: bind, Path: "/tmp", Source: tmp})
	} else if p.spec.Host {
		p.add(entry{Kind: bind, Path: hostTmpDir, Source: tmp, Writer: never})
	}
	var failure error
	for _, e := range []entry{{Path: "/tmp"}, {Path: scratchDir}, {Path: cacheDir, Writer: Build}} {
		if _, taken := p.layout[e.Path]; taken {
			continue
		}
		source := filepath.Join(p.spec.State, filepath.Base(e.Path))
		if p.spec.tool != nil && e.Path == cacheDir {
			source += "-of-tool" // its MCP servers must not run what a build has left
		}
		if err := ensureDir(source); err != nil {
			failure, e.Kind = err, memory
		} else {
			e.Source = resolver{}.resolve(source).path
		}
		p.add(e)
	}
	if !p.spec.Host {
		// A second mount and not a link, because a workspace may lie under it.
		e := p.layout[scratchDir]
		e.Path = "/var/tmp"
		p.add(e)
	}
	if failure != nil {
		p.notices = append(p.notices, fmt.Sprintf("scratch space is in memory and ends with this call: %v", failure))
	}
}

// ensureDir makes a directory that its owner can use, also when an earlier
// command has taken its permissions away.
func ensureDir(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return os.MkdirAll(path, 0o700)
	}
	if info.Mode().Perm()&0o700 != 0o700 {
		return os.Chmod(path, 0o700)
	}
	return nil
}

// addHome makes HOME an empty read-only directory, wherever it lies.
func (p *planner) addHome() {
	above := p.holder(p.home)
	switch {
	case p.spec.Host && above.Path == "/", above.Path == p.home, p.isSystem(p.home):
		// Shown on purpose, or a service account's stand-in such as /bin.
	case p.spec.tool != nil:
		p.add(entry{Kind: memory, Path: p.home}) // tools keep locks and scraps there
	case above.Path == "/" && (!p.willExpose(p.home) || p.spec.Workspace == p.home):
		p.add(entry{Kind: directory, Path: p.home})
	case p.resolve(p.home).dir:
		p.add(entry{Kind: memory, Path: p.home, Writer: never})
	}
}

// willExpose tells whether path lies under a directory that the user asked to
// have writable.
func (p *planner) willExpose(path string) bool {
	return slices.ContainsFunc(slices.Concat(p.spec.Writable, p.spec.Allowed.Write), func(dir string) bool {
		return fspath.Within(path, p.resolve(dir).path)
	})
}

// isSystem tells whether path is, or holds, a directory that the jail needs.
func (p *planner) isSystem(path string) bool {
	holds := func(dir string) bool { return fspath.Within(dir, path) }
	return slices.ContainsFunc(systemDirs, holds) ||
		slices.ContainsFunc([]string{"/usr/bin", "/usr/sbin", "/usr/lib", "/dev", scratchDir}, holds) ||
		fspath.WithinAny(path, []string{"/proc", "/sys"})
}

// addRequested adds the workspace and the directories that the user named.
func (p *planner) addRequested() error {
	if p.spec.Workspace == p.home {
		p.addProjects()
	} else if p.spec.Workspace != "" {
		p.projects = []string{p.spec.Workspace}
		p.add(entry{Kind: bind, Path: p.spec.Workspace, Source: p.spec.Workspace, Writer: never})
		var st unix.Stat_t
		if os.Getuid() == 0 && unix.Stat(p.spec.Workspace, &st) == nil && st.Uid != 0 && st.Mode&0o002 == 0 {
			p.notices = append(p.notices, fmt.Sprintf("the workspace belongs to user %d, and in the jail root has no power over other users' files; run ua as that user", st.Uid))
		}
	}
	for i, path := range slices.Concat(p.spec.Readable, p.spec.Writable) {
		writer := Build
		if i < len(p.spec.Readable) {
			writer = never
		}
		f := p.resolve(path)
		planted := slices.IndexFunc(f.links, func(l link) bool {
			return fspath.Within(l.path, p.spec.Workspace) || p.willExpose(l.path)
		})
		switch {
		case planted >= 0:
			return fmt.Errorf("refusing to show %s: %s is a link that a jailed command could have made; name its target instead", path, f.links[planted].path)
		case !f.exists:
			p.notices = append(p.notices, fmt.Sprintf("%s does not exist, so the jail does not show it", path))
			continue
		case f.path == p.home && p.spec.Workspace == p.home:
			continue
		case writer != never && (f.path == p.home || p.isSystem(f.path)):
			return fmt.Errorf("refusing to make %s writable: it holds start-up files or programs that run outside the jail; name a directory inside it", path)
		case f.path == "/":
			return fmt.Errorf("refusing to show all of %s; use --host to see the whole machine with its secrets hidden", path)
		}
		p.links, p.added = append(p.links, f.links...), append(p.added, f.path)
		p.add(entry{Kind: bind, Path: f.path, Source: f.path, Writer: writer})
	}
	return nil
}

// addProjects shows what a home holds, for a login shell. Start-up files, also
// those that do not exist yet, stay out of reach because the home itself is
// read-only and no name in it that begins with a dot is shown.
func (p *planner) addProjects() {
	entries, _ := os.ReadDir(p.home)
	search := filepath.SplitList(environ.Get(p.spec.Env, "PATH"))
	writable := slices.ContainsFunc(p.spec.Writable, func(dir string) bool { return p.resolve(dir).path == p.home })
	for _, e := range entries {
		path := filepath.Join(p.home, e.Name())
		holdsPrograms := e.Name() == "bin" || slices.ContainsFunc(search, func(dir string) bool { return fspath.Within(p.resolve(dir).path, path) })
		switch {
		case strings.HasPrefix(e.Name(), "."):
		case e.IsDir() && writable && !holdsPrograms:
			p.projects = append(p.projects, path)
			p.add(entry{Kind: bind, Path: path, Source: path, Writer: Build})
		case e.IsDir() || e.Type().IsRegular():
			p.add(entry{Kind: bind, Path: path, Source: path, Writer: never})
		}
	}
}

// noteHidden tells of each directory that the user named and will not get.
func (p *planner) noteHidden() {
	for _, path := range slices.Concat(p.spec.Readable, p.spec.Writable) {
		if dir, hidden := p.hider(p.resolve(path).path); hidden {
			p.notices = append(p.notices, fmt.Sprintf("%s is not shown: the jail always hides %s", path, dir))
		}
	}
}

// hider returns the hidden path that is, or holds, path.
func (p *planner) hider(path string) (string, bool) {
	i := slices.IndexFunc(p.hidden, func(dir string) bool { return fspath.Within(path, dir) })
	if i < 0 {
		return "", false
	}
	return p.hidden[i], true
}

// addStart gives the shell its starting directory. One that the jail does not
// show becomes an empty one, so that a command meant for it acts nowhere else.
func (p *planner) addStart() error {
	f := p.resolve(p.spec.Dir)
	p.links = append(p.links, f.links...)
	for _, path := range []string{p.spec.Workspace, f.path} {
		if dir, hidden := p.hider(path); hidden {
			return fmt.Errorf("refusing to work in %s: the jail always hides %s; start in another directory", path, dir)
		}
	}
	if _, made := p.layout[f.path]; p.shows(f.path) || made && p.layout[f.path].Kind == bind || f.path == p.spec.Workspace {
		return nil
	} else if !made {
		p.add(entry{Kind: directory, Path: f.path})
	}
	if p.spec.Workspace != "" {
		p.notices = append(p.notices, outsideNotice(p.spec.Dir, p.spec.Workspace))
	}
	return nil
}

func outsideNotice(dir, workspace string) string {
	return fmt.Sprintf("%s is outside the workspace %s, so the jail hides what it holds; --read or --workspace shows it", dir, workspace)
}
