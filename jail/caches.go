package jail

import (
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/statedir"
)

// caches are a jail's hold on its workspace's state, and what the planner has made of it.
type caches struct {
	held      *statedir.Held // nil if that cannot be had, as on a full disk
	layered   bool           // the host's downloads can lie under the workspace's
	unmounted bool           // the jail has no namespaces

	planned   bool
	entries   []entry // for a later plan of the same jail
	links     []link
	found     []string    // the host's stores
	variables [][2]string // outrank those of the tables
	writes    bool        // to an overlay
	goFlags   string      // of `go env -w`
	goModules string      // the host's, where they are only shown
}

// hold comes before the plan, which makes directories that a purge would take away.
func (c *caches) hold(spec Spec, l Layers) *caches {
	c.release()
	*c = caches{unmounted: !l.Namespaces}
	if held, err := statedir.Hold(resolver{}.resolve(spec.State).path, spec.Workspace); err == nil { // addPrivate tells of a failure
		c.held = held
	}
	if c.held != nil && spec.tool == nil && c.held.CanLayer() {
		c.held.Fold()
		c.layered = l.Namespaces
	}
	return c
}

func (c *caches) release() {
	if c.held != nil {
		c.held.Release()
		c.held = nil
	}
}

// HostModules returns the host's Go module cache, if the jail shows it apart from its own.
func (j *Jail) HostModules() string { return j.caches.goModules }

// addCaches follows hideSecrets. A jail that runs keeps the stores that it began with.
func (p *planner) addCaches() {
	p.hideToolchainSecrets()
	c := p.spec.caches
	if c == nil {
		return
	} else if c.planned {
		for _, e := range c.entries {
			// A directory that is now shown has no place for a file that the host lacks.
			if _, taken := p.layout[e.Path]; !taken && (!p.shows(e.Path) || p.resolve(e.Path).exists) {
				p.add(e)
			}
		}
		p.links = append(p.links, c.links...)
		return
	}
	before, links := maps.Clone(p.layout), len(p.links)
	p.addStores()
	for path, e := range p.layout {
		if before[path] != e {
			e.Layer.Upper, e.Layer.Work = "", "" // a second tree must not mount them
			c.entries = append(c.entries, e)
		}
	}
	c.planned, c.links = true, slices.Clone(p.links[links:])
}

// addStores lets tools reuse the host's downloads, but for a store that has a part in what is hidden.
func (p *planner) addStores() {
	c := p.spec.caches
	for _, s := range stores {
		path, f := p.findStore(s.host)
		if s.name == hookStore && path != "" && c.layered {
			c.held.Drop(hookStore, "db.db") // every commit writes it, and it would hide the hooks that the user installs later
		}
		switch {
		case path == "":
		case p.granted(f.path):
			p.setVariable(s.variable, path)
		case p.addLayered(s.name, f, s.variable != "" && !p.writable(f.path)):
			p.setVariable(s.variable, path)
		case s.name == hookStore && c.unmounted:
			p.lendHooks(path)
		case s.name == goPrograms && c.unmounted:
			p.lendPrograms(path)
		case s.name == goStore && p.layout[cacheDir+"/"+goStore].Kind != layered:
			if _, ok := p.show(path); ok {
				c.goModules = path
			}
		}
	}
	p.addCargo()
	p.addPnpm()
	if path, _ := p.findStore(gradleModules); path != "" {
		if _, ok := p.show(path); ok {
			p.setVariable("GRADLE_RO_DEP_CACHE", filepath.Dir(path))
		}
	}
	if flags := p.setting(goEnv, "GOFLAGS"); flags != "" {
		if _, kinds := new(secrets.Redactor).Redact(flags); len(kinds) == 0 {
			c.goFlags = flags
		}
	}
}

// lendHooks gives pre-commit a copy of its list of hooks, which names them by their paths on the host.
func (p *planner) lendHooks(store string) {
	if !p.lstat(filepath.Join(p.spec.Workspace, ".pre-commit-config.yaml")).exists {
		return
	}
	list, err := os.ReadFile(filepath.Join(store, "db.db"))
	if _, shown := p.show(store); err != nil || !shown {
		return
	}
	if cache, err := os.OpenRoot(p.layout[cacheDir].Source); err == nil {
		defer cache.Close()
		next := filepath.Join(hookStore, "next-"+rand.Text())
		_ = errors.Join(cache.MkdirAll(hookStore, 0o700), cache.WriteFile(next, list, 0o600), cache.Rename(next, hookStore+"/db.db")) // or it installs them itself
	}
}

// lendPrograms links the host's Go programs into the jail's GOPATH, where makefiles look for them.
func (p *planner) lendPrograms(store string) {
	programs, _ := os.ReadDir(store)
	if _, shown := p.show(store); !shown {
		return
	}
	if cache, err := os.OpenRoot(p.layout[cacheDir].Source); err == nil {
		defer cache.Close()
		_ = cache.MkdirAll(goPrograms, 0o700) // or go installs them again
		for _, program := range programs {
			_ = cache.Symlink(filepath.Join(store, program.Name()), filepath.Join(goPrograms, program.Name())) // the jail's own stays
		}
	}
}

func (p *planner) setVariable(name, value string) {
	if c := p.spec.caches; name != "" {
		c.variables = append(c.variables, [2]string{name, value})
	}
}

// findStore returns the first of some directories that exists, as it is spelled, or "" if it may not be shown.
func (p *planner) findStore(names string) (string, found) {
	for name := range strings.FieldsSeq(names) {
		if file, key, isSetting := strings.Cut(name, ":"); isSetting {
			key, rest, _ := strings.Cut(key, "/")
			if name = p.setting(file, key); name == "" {
				continue
			}
			name += "/" + rest
		}
		path, ok := p.expand(name)
		if !ok || !p.resolve(path).exists {
			continue
		}
		f, ok := p.trusted(path)
		overlaps := func(other string) bool { return fspath.Within(f.path, other) || fspath.Within(other, f.path) }
		if !ok || !f.dir || fspath.Within(p.home, f.path) || p.isSystem(f.path) || f.path == "/tmp" ||
			slices.ContainsFunc(p.hidden, overlaps) || slices.ContainsFunc(p.spec.Denied, overlaps) || p.ruleTouches(f.path) {
			break
		}
		return filepath.Clean(path), f
	}
	return "", found{}
}

// setting returns a value from one of the user's files: KEY=VALUE, or <KEY>VALUE<.
func (p *planner) setting(file, key string) (value string) {
	path, _ := p.expand(file)
	if moved, ok := p.expand("$GOENV"); ok && file == goEnv {
		path = moved
	}
	text, _ := p.readOwn(path)
	for line := range strings.Lines(text) {
		rest, ok := strings.CutPrefix(strings.TrimSpace(line), key)
		if rest = strings.TrimSpace(rest); ok && strings.IndexAny(rest, "=>") == 0 {
			value, _, _ = strings.Cut(rest[1:], "</")
		}
	}
	return strings.NewReplacer("${user.home}", p.spec.Home, "${HOME}", p.spec.Home).Replace(strings.TrimSpace(value))
}

// addLayered mounts a directory of the cache over one of the host's: in the
// cache, or in place. It reports whether it has done so in place.
func (p *planner) addLayered(name string, host found, inPlace bool) bool {
	c := p.spec.caches
	c.found = append(c.found, host.path)
	// The jail knows one user and one group, and can copy up no other's files.
	var st unix.Stat_t
	if !c.layered || p.layout[cacheDir].Kind != bind || unix.Stat(host.path, &st) != nil || int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid() {
		return false
	}
	// An overlay would show the files of a project without their masks.
	if p.exposes(host.path) || slices.ContainsFunc(p.projects, func(dir string) bool { return fspath.Within(dir, host.path) || fspath.Within(host.path, dir) }) {
		return false
	}
	layer, err := c.held.Layer(name, !p.spec.OnlyReads)
	if err != nil {
		return false // the cache serves alone
	}
	e := entry{Kind: layered, Path: cacheDir + "/" + name, Source: host.path, Writer: Build, Layer: layer}
	if inPlace = inPlace && !p.needsUnchanged(host.path); inPlace {
		e.Path, p.links = host.path, append(p.links, host.links...)
	}
	p.add(e)
	c.writes = layer.Upper != ""
	return inPlace
}

// needsUnchanged tells a directory that holds a mount, ua or programs on PATH. No build may replace those.
func (p *planner) needsUnchanged(dir string) bool {
	for path := range p.layout {
		if fspath.Within(path, dir) {
			return true
		}
	}
	return slices.ContainsFunc(append(filepath.SplitList(environ.Get(p.spec.Env, "PATH")), p.self), func(path string) bool {
		return fspath.Within(p.resolve(path).path, dir)
	})
}

// addCargo keeps Cargo's home at the host's path where it can, or each change
// between inside and outside would rebuild every dependency.
func (p *planner) addCargo() {
	spelled := "$CARGO_HOME"
	if _, set := p.expand(spelled); !set {
		spelled = "~/.cargo"
	}
	home, _ := p.expand(spelled)
	dir := p.resolve(home).path
	free := p.holder(dir).Kind == memory && !p.writable(dir) && !slices.ContainsFunc(cargoStores, func(name string) bool {
		return p.needsUnchanged(p.resolve(filepath.Join(dir, name)).path)
	})
	var elsewhere []string
	for _, name := range cargoStores {
		path, f := p.findStore(spelled + "/" + name)
		if path != "" && !p.spec.caches.layered {
			if _, ok := p.show(path); ok && p.spec.caches.unmounted { // Cargo can build from what it has unpacked
				p.setVariable("CARGO_HOME", home)
			}
		}
		if path == "" || !p.addLayered("cargo/"+name, f, free) {
			elsewhere = append(elsewhere, name)
		}
	}
	if config := filepath.Join(home, "config.toml"); p.spec.caches.unmounted { // no copy can stand in, and Cargo stops if it cannot read it
		text, f := p.readOwn(config)
		if _, hidden := p.hider(f.path); text != "" && !hidden && cleanSettings(text, nil) == text {
			p.show(config)
		}
	}
	if len(elsewhere) == len(cargoStores) {
		return
	}
	for _, name := range elsewhere {
		_, _ = p.spec.caches.held.MakeCache("cargo/" + name) // Cargo reports it
	}
	for _, name := range slices.Concat(elsewhere, cargoFiles) {
		p.add(entry{Kind: symlink, Path: filepath.Join(dir, name), Source: cacheDir + "/cargo/" + name})
	}
	p.setVariable("CARGO_HOME", home)
}

// addPnpm names the store for pnpm before 11, which reads only variables that npm
// warns of. By itself it would make one in the workspace, where hard links reach.
func (p *planner) addPnpm() {
	store := cacheDir + "/pnpm-store"
	for _, v := range p.spec.caches.variables {
		if v[0] == "pnpm_config_store_dir" {
			store = v[1]
		}
	}
	used := store != cacheDir+"/pnpm-store" || p.lstat(filepath.Join(p.spec.Workspace, "pnpm-lock.yaml")).exists || p.onPath("pnpm")
	rc, _ := p.expand("$XDG_CONFIG_HOME/pnpm/rc")
	f := p.resolve(rc)
	if _, hidden := p.hider(f.path); used && !hidden && p.spec.tool == nil && !p.writable(f.path) && (!p.shows(f.path) || f.exists && !f.dir) {
		p.links = append(p.links, f.links...)
		p.add(entry{Kind: text, Path: f.path, Source: "store-dir=" + store + "\n", Writer: never})
	}
}
