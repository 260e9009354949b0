package jail

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// addPrograms shows the toolchains, the directories on PATH and the programs
// that links in them lead to.
func (p *planner) addPrograms() {
	p.showAll(slices.Concat(toolchainRoots, certificateFiles, p.spec.Programs))
	p.addVersions()
	for _, dir := range filepath.SplitList(environ.Get(p.spec.Env, "PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		f, ok := p.show(dir)
		// The distribution's own links stay within the system directories.
		if !ok || f.path == "/usr/bin" || f.path == "/usr/sbin" || f.path == "/bin" || f.path == "/sbin" {
			continue
		}
		p.showToolchain(f.path)
		programs, _ := os.ReadDir(f.path)
		loose := fspath.Within(f.path, p.home) && !p.shows(filepath.Dir(f.path))
		for i, program := range programs {
			path := filepath.Join(f.path, program.Name())
			if program.Type() == fs.ModeSymlink {
				p.showProgram(path)
			} else if loose && i < maxScripts && program.Type().IsRegular() {
				p.showInterpreter(path)
			}
		}
	}
	if shell, ok := p.expand("$SHELL"); ok {
		p.showProgram(shell)
	}
}

// maxScripts is how many files of a directory on PATH are opened at each start.
const maxScripts = 200

// showInterpreter follows a #! line into the home, as to a virtual environment.
func (p *planner) showInterpreter(script string) {
	fd, err := unix.Open(script, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var head [256]byte
	n, _ := unix.Read(fd, head[:])
	line, isScript := strings.CutPrefix(string(head[:max(n, 0)]), "#!")
	if words := strings.Fields(line); isScript && len(words) > 0 && fspath.WithinAny(words[0], []string{p.home, p.spec.Home}) {
		if bin, ok := p.trusted(filepath.Dir(words[0])); ok {
			p.showToolchain(bin.path)
		}
		p.showProgram(words[0])
	}
}

func (p *planner) showProgram(path string) {
	if p.resolve(path).dir {
		return
	}
	f, ok := p.show(path)
	if !ok {
		return
	}
	if prefix, _, isPackage := strings.Cut(f.path, "/node_modules/"); isPackage { // it loads the packages beside it
		p.show(prefix + "/node_modules")
	}
	p.showToolchain(filepath.Dir(f.path))
}

func (p *planner) showToolchain(bin string) {
	root := filepath.Dir(bin)
	if filepath.Base(bin) != "bin" || p.shows(root) || root == filepath.Join(p.home, ".local") {
		return
	}
	if slices.ContainsFunc(toolchainMarks, func(mark string) bool { return p.lstat(filepath.Join(root, mark)).exists }) {
		p.show(root)
	}
}

// show makes a host path readable, unless that would show all of HOME or a
// jailed command could have chosen where it leads.
func (p *planner) show(path string) (found, bool) {
	f, ok := p.trusted(path)
	if !ok || fspath.Within(p.home, f.path) && !p.isSystem(p.home) || f.path == "/" || f.path == realTmp {
		return f, false
	}
	if p.shows(f.path) && p.holder(f.path).Writer == Build {
		return f, false // a project's own tools stay writable
	}
	p.links = append(p.links, f.links...)
	if !p.shows(f.path) || p.exposes(f.path) {
		p.add(entry{Kind: bind, Path: f.path, Source: f.path, Writer: never})
	}
	return f, true
}

// trusted resolves a path that exists and passes no link that a jail could
// have made. The host's /tmp counts, because some calls share it.
func (p *planner) trusted(path string) (found, bool) {
	f := p.resolve(path)
	return f, f.exists && !p.wsl.onDrive(f.path) && !slices.ContainsFunc(f.links, func(l link) bool {
		inTmp := fspath.Within(l.path, realTmp) && !fspath.Within(l.path, p.home) && !p.shows(l.path)
		return inTmp || p.exposes(l.path)
	})
}

// expand replaces the leading ~ or $NAME of a table's path.
func (p *planner) expand(path string) (string, bool) {
	first, rest, _ := strings.Cut(path, "/")
	if first == "~" {
		return filepath.Join(p.spec.Home, rest), true
	}
	if name, ok := strings.CutPrefix(first, "$"); ok {
		value := environ.Get(p.spec.Env, name)
		if usual := usualDir(name); usual != "" && !filepath.IsAbs(value) {
			value = filepath.Join(p.spec.Home, usual)
		} else if name == "GOPATH" { // a list, with the downloads in its first
			value, _, _ = strings.Cut(value, ":")
		}
		return filepath.Join(value, rest), filepath.IsAbs(value)
	}
	return path, filepath.IsAbs(path)
}

func usualDir(variable string) string {
	switch variable {
	case "XDG_CONFIG_HOME":
		return ".config"
	case "XDG_CACHE_HOME":
		return ".cache"
	case "XDG_DATA_HOME":
		return ".local/share"
	case "XDG_STATE_HOME":
		return ".local/state"
	}
	return ""
}

func (p *planner) onPath(program string) bool {
	return slices.ContainsFunc(filepath.SplitList(environ.Get(p.spec.Env, "PATH")), func(dir string) bool {
		return filepath.IsAbs(dir) && p.lstat(filepath.Join(dir, program)).exists
	})
}
