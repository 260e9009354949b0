package jail

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// addVersions shows the files by which shims choose a toolchain.
func (p *planner) addVersions() {
	for _, name := range miseConfigs {
		if path, ok := p.expand(name); ok {
			p.copySettings(path, miseSections)
		}
	}
	tracked, _ := p.expand(miseTracked)
	if f, ok := p.trusted(tracked); ok && f.dir && !p.writable(f.path) {
		p.links = append(p.links, f.links...)
		p.add(entry{Kind: memory, Path: f.path})
	}
	dirs := []string{p.home}
	for dir := filepath.Dir(p.spec.Workspace); dir != p.home && fspath.Within(dir, p.home); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range dirs {
		for _, name := range slices.Concat(versionFiles, miseFiles) {
			path := filepath.Join(dir, name)
			// Any directory but the home may be another jail's workspace, and its links that jail's.
			if n := p.lstat(path); !n.exists || n.target != "" && dir != p.home || p.resolve(path).dir {
				continue
			}
			if slices.Contains(miseFiles, name) {
				p.copySettings(path, miseSections)
			} else {
				p.show(path)
			}
		}
	}
}

// hideToolchainSecrets hides the credentials that lie in and beside toolchains.
func (p *planner) hideToolchainSecrets() {
	for _, name := range toolchainSecrets {
		if path, ok := p.expand(name); ok && path != os.DevNull && !fspath.Within(p.resolve(path).path, p.spec.Workspace) {
			p.hide(path)
		}
	}
	var prefixes []string
	for _, dir := range filepath.SplitList(environ.Get(p.spec.Env, "PATH")) {
		if filepath.IsAbs(dir) {
			prefixes = append(prefixes, filepath.Dir(p.resolve(dir).path))
		}
	}
	for _, name := range toolchainPrefixes {
		name, rest, many := strings.Cut(name, "/*")
		dir, ok := p.expand(name)
		if !ok || !p.resolve(dir).exists {
			continue
		} else if !many {
			prefixes = append(prefixes, dir)
			continue
		}
		versions, _ := os.ReadDir(dir)
		for _, version := range versions {
			prefixes = append(prefixes, filepath.Join(dir, version.Name(), rest))
		}
	}
	for _, prefix := range prefixes {
		for _, name := range prefixSettings {
			if f := p.resolve(filepath.Join(prefix, name)); f.exists && p.shows(f.path) {
				p.copySettings(f.path, nil)
			}
		}
	}
}

// copySettings gives the jail a file without the lines that hold a secret, and
// with only some sections if any are named.
func (p *planner) copySettings(path string, sections []string) {
	content, f := p.readOwn(path)
	if _, hidden := p.hider(f.path); content == "" || hidden {
		return
	}
	p.links = append(p.links, f.links...)
	if clean := cleanSettings(content, sections); clean != content || !p.shows(f.path) {
		p.add(entry{Kind: text, Path: f.path, Source: clean, Writer: never})
	}
}

// readOwn returns "" for anything but a file that no jail could have written.
func (p *planner) readOwn(path string) (string, found) {
	f, ok := p.trusted(path)
	if !ok || p.exposes(f.path) {
		return "", f
	}
	if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() {
		return "", f
	}
	content, _ := os.ReadFile(f.path)
	return strings.TrimPrefix(string(content), "\ufeff"), f
}

func cleanSettings(content string, sections []string) string {
	var out strings.Builder
	var redactor secrets.Redactor
	section := ""
	for line := range strings.Lines(content) {
		setting := strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(setting, "["); ok {
			section = strings.TrimSpace(header[:max(0, strings.IndexAny(header, ".]"))])
		}
		if sections != nil && !slices.Contains(sections, section) {
			continue
		}
		if _, kinds := redactor.Redact(setting); len(kinds) == 0 && !namesLogin(setting) {
			out.WriteString(line)
		}
	}
	return out.String()
}

// namesLogin knows the logins whose values are too plain for the redactor.
func namesLogin(setting string) bool {
	key, _, _ := strings.Cut(strings.ToLower(setting), "=")
	_, address, _ := strings.Cut(setting, "://")
	host, path, _ := strings.Cut(address, "/")
	return strings.Contains(host, "@") || strings.HasPrefix(path, "t/") || // the second is conda's
		slices.ContainsFunc([]string{"_auth", "token", "password"}, func(word string) bool { return strings.Contains(key, word) })
}
