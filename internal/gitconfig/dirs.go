package gitconfig

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// Dirs are a work tree's git directories, with their links resolved. The two differ in a linked worktree.
type Dirs struct{ Top, Own, Common string }

// Locate follows a work tree's .git. Own is empty if there is none.
func Locate(files Files, top string) Dirs {
	in := &reader{files: files, left: maxFiles}
	own, mode, exists := files.Stat(top + "/.git")
	if exists && !mode.IsDir() {
		own, exists = in.pointer(top, own, "gitdir: ")
	}
	if !exists {
		return Dirs{Top: top}
	}
	if common, exists := in.pointer(own, own+"/commondir", ""); exists {
		return Dirs{top, own, common}
	}
	return Dirs{top, own, own}
}

// pointer follows the path that a file holds.
func (in *reader) pointer(dir, file, prefix string) (resolved string, exists bool) {
	text, _ := in.text(file)
	if text, ok := strings.CutPrefix(strings.TrimRight(text, "\r\n"), prefix); ok && text != "" {
		resolved, _, exists = in.files.Stat(fspath.Join(dir, text))
	}
	return resolved, exists
}

// Vouched tells whether the git directory itself names the work tree, as git has
// it do for a linked worktree and a submodule. A .git file alone can name anything.
func (d Dirs) Vouched(files Files) bool {
	in := &reader{files: files, left: maxFiles}
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if _, _, exists := files.Stat(d.Common + "/" + name); !exists || d.Own == "" {
			return false
		}
	}
	if d.Own != d.Common {
		back, _ := in.pointer(d.Own, d.Own+"/gitdir", "")
		return back == d.Top+"/.git" && filepath.Dir(d.Own) == d.Common+"/worktrees"
	}
	own, _ := in.gitDir(d.Own)
	back, _, _ := files.Stat(fspath.Join(d.Own, own.Get("core.worktree")))
	return back == d.Top
}

// OtherWorktrees returns the records of the linked worktrees that lie elsewhere,
// and that git would prune where it cannot see their files.
func (d Dirs) OtherWorktrees(files Files, isShown func(path string) bool) (records []string) {
	in := &reader{files: files, left: maxFiles}
	for _, record := range in.list(d.Common + "/worktrees") {
		if back, exists := in.pointer(record, record+"/gitdir", ""); exists && record != d.Own && !isShown(back) {
			if _, _, locked := files.Stat(record + "/locked"); locked {
				continue
			}
			records = append(records, record)
		}
	}
	return records
}

func (in *reader) list(dir string) (paths []string) {
	if f, err := in.files.Open(dir); err == nil {
		defer f.Close()
		paths, _ = f.Readdirnames(maxFiles)
	}
	for i, name := range paths {
		paths[i] = dir + "/" + name
	}
	return paths
}

// hookSettings are, for each manager of hooks, the files that it takes its commands from.
var hookSettings = []string{
	".pre-commit-config.yaml",
	`lefthook.yml lefthook.yaml lefthook.toml lefthook.json .lefthook.yml .lefthook.yaml .lefthook.toml .lefthook.json .lefthook .lefthook-local
		lefthook-local.yml lefthook-local.yaml lefthook-local.toml lefthook-local.json .lefthook-local.yml .lefthook-local.yaml .lefthook-local.toml .lefthook-local.json`,
	`.lintstagedrc .lintstagedrc.json .lintstagedrc.yaml .lintstagedrc.yml .lintstagedrc.js .lintstagedrc.mjs .lintstagedrc.cjs
		lint-staged.config.js lint-staged.config.mjs lint-staged.config.cjs`,
}

func (d Dirs) hooksDir(all Config, home string) string {
	if path := all.Get("core.hookspath"); path != "" {
		return filepath.Clean(InHome(path, home, d.Top))
	}
	return d.Common + "/hooks"
}

// HasHook tells whether one is installed. user holds the user's own settings.
func (d Dirs) HasHook(files Files, user Config, home, name string) bool {
	own, _ := (&reader{files: files, home: home, left: maxFiles}).gitDir(d.Own)
	_, mode, _ := files.Stat(d.hooksDir(slices.Concat(user, own), home) + "/" + name)
	return mode&0o100 != 0
}

// Hooks returns the paths of those that are installed. user holds the user's own settings.
func (d Dirs) Hooks(files Files, user Config, home string) []string {
	in := &reader{files: files, home: home, left: maxFiles}
	own, _ := in.gitDir(d.Own)
	return slices.DeleteFunc(in.list(d.hooksDir(slices.Concat(user, own), home)), func(path string) bool {
		if !slices.Contains(strings.Fields(hookNames), filepath.Base(path)) {
			return true
		}
		_, mode, _ := files.Stat(path)
		return !mode.IsRegular() || mode&0o100 == 0
	})
}

const hookNames = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit
	pre-rebase post-checkout post-merge pre-push post-rewrite pre-auto-gc reference-transaction post-index-change`

// Obeyed returns the files, there or not, from which git takes programs and
// settings beside its config. user holds the user's own settings.
func (d Dirs) Obeyed(files Files, user Config, home string) []string {
	in := &reader{files: files, home: home, left: maxFiles}
	own, _ := in.gitDir(d.Own)
	all := slices.Concat(user, own)
	hooks := d.hooksDir(all, home)
	paths := append(in.included, d.Common+"/hooks", hooks)
	if filepath.Base(hooks) == "_" { // husky's hooks run those beside their directory
		paths = append(paths, filepath.Dir(hooks))
	}
	installed := slices.DeleteFunc(in.list(hooks), func(hook string) bool { return strings.HasSuffix(hook, ".sample") })
	for _, manager := range hookSettings {
		if names := strings.Fields(manager); len(installed) > 0 && slices.ContainsFunc(names, func(name string) bool {
			_, _, exists := files.Stat(d.Top + "/" + name)
			return exists
		}) {
			for _, name := range names {
				paths = append(paths, d.Top+"/"+name)
			}
		}
	}
	for _, s := range all {
		if words := strings.Fields(strings.TrimPrefix(s.Value, "!")); len(words) > 0 && strings.Contains(words[0], "/") && namesProgram(s.Name) {
			if path, mode, _ := files.Stat(InHome(words[0], home, d.Top)); mode.IsRegular() && mode&0o111 != 0 {
				paths = append(paths, path)
			}
		}
	}
	paths = append(paths, installed...) // they may be links
	return slices.DeleteFunc(paths, func(path string) bool { return fspath.Within(d.Top, path) })
}

// InHome makes the path in a setting absolute.
func InHome(path, home, dir string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return home + "/" + rest
	}
	return fspath.Join(dir, path)
}

// ReadFiles returns the settings in some files and in what they include.
func ReadFiles(files Files, home string, paths ...string) (c Config) {
	in := &reader{files: files, home: home, left: maxFiles}
	for _, path := range paths {
		more, _ := in.config(path) // git reports what it cannot read
		c = append(c, more...)
	}
	return c
}

// Around locates the innermost repository at or above a directory.
func Around(files Files, dir string) Dirs {
	for dir, _, _ = files.Stat(dir); ; dir = filepath.Dir(dir) {
		if d := Locate(files, dir); d.Own != "" || dir == "/" {
			return d
		}
	}
}

// Literal writes a path as a pattern that matches only itself.
func Literal(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `).Replace(path)
}
