package jail

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// gitSections are the parts of the user's git config that the jail gets. The
// rest (credential, http, url, sendemail, and what other tools keep there)
// can hold credentials and only the supervisor may hand those out.
var gitSections = []string{
	"add", "advice", "alias", "am", "apply", "author", "blame", "branch", "checkout", "clean", "color",
	"column", "commit", "committer", "core", "delta", "diff", "feature", "fetch", "filter", "format",
	"gc", "gpg", "grep", "help", "i18n", "include", "includeif", "index", "init", "interactive", "log",
	"mailmap", "merge", "pager", "pretty", "protocol", "pull", "push", "rebase", "rerere", "safe",
	"sequence", "stash", "status", "submodule", "tag", "user", "worktree",
}

// addGitConfig gives the jail copies of git's config files without their
// credentials, and the files that they name.
func (p *planner) addGitConfig() {
	dir := filepath.Join(cmp.Or(environ.Get(p.spec.Env, "XDG_CONFIG_HOME"), filepath.Join(p.spec.Home, ".config")), "git")
	system, global := p.copyGitConfigs("/etc/gitconfig"), p.copyGitConfigs(filepath.Join(dir, "config"), "~/.gitconfig")
	if named := p.copyGitConfigs("$GIT_CONFIG_GLOBAL"); len(named) > 0 {
		global = named
	}
	if p.gitCopies = map[string][]string{"GIT_CONFIG_SYSTEM": system}; environ.Get(p.spec.Env, "GIT_CONFIG_GLOBAL") != os.DevNull {
		p.gitCopies["GIT_CONFIG_GLOBAL"] = global
	}
	if filepath.IsAbs(dir) {
		p.showProgram(filepath.Join(dir, "ignore"))
		p.showProgram(filepath.Join(dir, "attributes"))
	}
	for _, hook := range p.spec.Hooks {
		p.showHook(hook)
	}
}

// showHook keeps git from skipping a hook in silence. A command could have made
// the link, so it leads only to a file of the hook's own name, or into the main checkout.
func (p *planner) showHook(hook string) {
	f := p.resolve(hook)
	main, isCheckout := strings.CutSuffix(p.spec.GitDir, "/.git")
	if !p.shows(f.path) {
		if filepath.Base(f.path) != filepath.Base(hook) && (!isCheckout || !fspath.Within(f.path, main)) {
			p.notices = append(p.notices, fmt.Sprintf("git skips the hook %s, since the jail does not show %s; `ua allow read` on that file shows it", hook, f.path))
			return
		}
		p.add(entry{Kind: bind, Path: f.path, Source: f.path, Writer: never})
	}
	p.links = append(p.links, f.links...)
}

// copyGitConfigs returns the files, with their links resolved.
func (p *planner) copyGitConfigs(names ...string) (files []string) {
	for _, name := range names {
		if path, ok := p.expand(name); ok {
			p.copyGitConfig(path)
			files = append(files, p.resolve(path).path)
		}
	}
	return files
}

// forGit returns where git reads a config file in a jail that has no mounts.
func (p *planner) forGit(file string) string {
	if !p.exposes(file) {
		file = p.copyOf(file)
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(file) + `"`
}

func (p *planner) copyGitConfig(path string) {
	f, ok := p.trusted(path)
	if !ok || p.layout[f.path].Kind == text || p.exposes(f.path) {
		return
	}
	if info, err := os.Stat(f.path); err != nil || !info.Mode().IsRegular() {
		return
	}
	content, err := os.ReadFile(f.path)
	if err != nil {
		return
	}
	clean, includes, files := cleanGitConfig(string(content))
	if p.links = append(p.links, f.links...); p.spec.unmounted && !mayHoldLogin(string(content), clean) {
		p.harmless = append(p.harmless, f.path)
	}
	p.add(entry{Kind: text, Path: f.path, Source: clean, Writer: never})
	for _, name := range includes {
		included, ok := p.expand(name)
		if !ok {
			included = filepath.Join(filepath.Dir(path), name)
		}
		if p.copyGitConfig(included); p.spec.unmounted {
			clean = replaceInclude(clean, name, p.forGit(p.resolve(included).path))
			p.add(entry{Kind: text, Path: f.path, Source: clean, Writer: never})
		}
	}
	for _, name := range files {
		if file, ok := p.expand(name); ok && (!p.resolve(file).dir || strings.HasSuffix(name, "/")) {
			p.show(file)
		}
	}
}

// mayHoldLogin looks at what a config has beyond its clean copy. Programs such as pre-commit drop
// the variables that name the copy, and git stops at a config that it cannot read.
func mayHoldLogin(content, clean string) bool {
	for line := range strings.Lines(content) {
		_, kinds := new(secrets.Redactor).Redact(line)
		has := func(word string) bool { return strings.Contains(strings.ToLower(line), word) }
		if !strings.Contains(clean, line) && (len(kinds) > 0 || has("://") && has("@") || slices.ContainsFunc(strings.Fields(`pass token secret key auth header cookie ! \`), has)) {
			return true
		}
	}
	return false
}

func replaceInclude(config, name, quoted string) string {
	lines := strings.Split(config, "\n")
	for i, line := range lines {
		if at := strings.LastIndex(strings.ToLower(line[:max(0, strings.LastIndexByte(line, '='))]), "path"); at >= 0 {
			if _, value, _ := strings.Cut(line[at:], "="); gitValue(value) == name {
				lines[i] = line[:at] + "path = " + quoted
			}
		}
	}
	return strings.Join(lines, "\n")
}

// cleanGitConfig keeps the settings of gitSections that hold no secret. It
// also returns the configs that they include and the other files they
// name, a directory with a slash at its end.
func cleanGitConfig(content string) (clean string, includes, files []string) {
	var out strings.Builder
	var redactor secrets.Redactor
	section := ""
	content = strings.NewReplacer("\\\\", "\\\\", "\\\r\n", "", "\\\n", "", "\ufeff", "").Replace(content)
	for line := range strings.Lines(content) {
		setting := strings.TrimSpace(line)
		if header, ok := strings.CutPrefix(setting, "["); ok {
			section = strings.ToLower(header[:max(0, strings.IndexAny(header, " \t.]"))])
			_, setting, _ = strings.Cut(header, "]")
		}
		if !slices.Contains(gitSections, section) || strings.HasPrefix(setting, "#") || strings.HasPrefix(setting, ";") {
			continue
		}
		if _, kinds := redactor.Redact(setting); len(kinds) > 0 {
			out.WriteString(strings.Replace(line, setting, "", 1))
			continue
		}
		out.WriteString(line)
		key, value, _ := strings.Cut(setting, "=")
		value = gitValue(value)
		switch section + "." + strings.ToLower(strings.TrimSpace(key)) {
		case "include.path", "includeif.path":
			includes = append(includes, value)
		case "core.excludesfile", "core.attributesfile", "commit.template":
			files = append(files, value)
		case "core.hookspath":
			files = append(files, value+"/")
		}
	}
	return out.String(), includes, files
}

// gitValue returns a setting's value without its quotes and its comment.
func gitValue(text string) string {
	var value strings.Builder
	quoted := false
	for _, c := range []byte(strings.TrimSpace(text)) {
		if c == '"' {
			quoted = !quoted
		} else if !quoted && (c == '#' || c == ';') {
			return strings.TrimRight(value.String(), " \t")
		} else {
			value.WriteByte(c)
		}
	}
	return value.String()
}
