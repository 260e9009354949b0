package putback

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/kernel"
)

// Rejection is one write that was undone.
type Rejection struct {
	Path string `json:"path"`
	// Rule is protected-file, git-config, git-hook or git-directory.
	Rule string `json:"rule"`
	// What says which part of it, and why.
	What string `json:"what"`
	// Kept is where the rejected version is.
	Kept    string `json:"kept"`
	Failure string `json:"failure,omitempty"`
}

type check struct {
	walk
	store    string
	rejected []Rejection
}

// Check puts back the protected paths and some repositories. What it rejects goes under store.
func (s *Snapshot) Check(repositories []string, store string) []Rejection {
	c := &check{store: store}
	for _, path := range s.Strays() {
		c.reject(path, nil, "protected-file", "a protected file, which programs outside the jail obey")
	}
	return append(c.rejected, s.CheckGit(repositories, store)...)
}

// CheckGit is Check for the repositories alone.
func (s *Snapshot) CheckGit(repositories []string, store string) []Rejection {
	c := &check{walk: walk{Snapshot: s, seen: map[string]bool{}}, store: store}
	c.onPointer, c.onGitDir = c.pointer, c.gitDir
	c.all(repositories)
	return c.rejected
}

func (c *check) reject(path string, instead *file, rule, what string) {
	r := Rejection{Path: path, Rule: rule, What: what}
	var err error
	if r.Kept, err = replace(path, instead, c.store); err != nil {
		r.Failure = err.Error()
	}
	c.rejected = append(c.rejected, r)
}

// pointer lets one lead anywhere that is checked too.
func (c *check) pointer(path string, now pointer) (target string) {
	before, known := c.Pointers[path]
	moved := slices.ContainsFunc(slices.Collect(maps.Values(c.Pointers)), func(p pointer) bool { return p.Target == now.Target })
	if fspath.WithinAny(now.Target, c.Roots) || moved || !known && !c.Whole && now.File.Changed < c.Since {
		return now.Target
	}
	const what = "a pointer to a git directory outside the workspace"
	if known && !before.File.equals(now.File) {
		c.reject(path, &before.File, "git-directory", what)
		return before.Target
	}
	c.reject(path, nil, "git-directory", what)
	return ""
}

func (c *check) gitDir(dir string, st kernel.Status, files map[string]file) {
	earlier, known := c.GitDirs[identity(st)]
	if !known {
		earlier, known = c.GitDirs[dir]
	}
	// The survey of a large tree may only now have come to one of the user's.
	overlooked := !known && !c.Whole && st.Born < c.Since
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path, now := dir+"/"+name, files[name]
		var instead *file
		before, existed := earlier[name]
		if existed {
			instead = &before
		}
		if c.Last && now.Held && !now.Partial {
			renew(path, now)
		}
		switch text := string(now.Text); {
		case existed && before.equals(now), overlooked && now.Changed < c.Since:
		case strings.HasPrefix(name, "hooks"):
			if !now.Mode.IsDir() && (!now.Mode.IsRegular() || now.Mode&0o111 != 0 || existed) {
				c.reject(path, instead, "git-hook", "a hook, which git would run outside the jail")
			}
		case !now.Mode.IsRegular() || now.Partial:
			c.reject(path, instead, "git-directory", "something that git would obey and ua cannot read")
		case name == "commondir":
			if !isWorktree(dir) || strings.TrimSpace(text) != "../.." {
				c.reject(path, instead, "git-directory", "a pointer to other settings and hooks")
			}
		case name == "rebase-merge/strategy":
			if strings.Contains(text, "/") {
				c.reject(path, instead, "git-directory", "a merge strategy that names a program")
			}
		case name == "rebase-merge/git-rebase-todo":
			c.todo(path, before, now)
		default:
			c.config(path, instead, now)
		}
	}
}

// todo takes the new commands out of a rebase that has stopped.
func (c *check) todo(path string, before, now file) {
	lines, earlier := slices.Collect(strings.Lines(string(now.Text))), slices.Collect(strings.Lines(string(before.Text)))
	kept := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		verb := append(strings.Fields(line), "")[0]
		return (verb == "exec" || verb == "x") && !slices.Contains(earlier, line)
	})
	if len(kept) < len(lines) {
		c.reject(path, &file{Mode: now.Mode, Text: []byte(strings.Join(kept, ""))}, "git-directory", "exec lines, which `git rebase --continue` would run")
	}
}

// config keeps the harmless changes, such as a branch's upstream.
func (c *check) config(path string, before *file, now file) {
	settings, err := gitconfig.Parse(string(now.Text))
	if err != nil {
		c.reject(path, before, "git-config", "settings that ua cannot read")
		return
	}
	var earlier, kept gitconfig.Config
	if before != nil {
		earlier, _ = gitconfig.Parse(string(before.Text))
	}
	var keys []string
	for _, s := range settings {
		switch {
		case s.Harmless(), slices.Contains(earlier, s), s.Key() == "options.strategy" && !strings.Contains(s.Value, "/"),
			s.Key() == "core.worktree" && c.isWorkTree(filepath.Dir(path), s.Value):
			kept = append(kept, s)
		case !slices.Contains(keys, s.Key()):
			keys = append(keys, s.Key())
			for _, old := range earlier { // it may have replaced the user's own
				if old.Key() == s.Key() && !slices.Contains(settings, old) {
					kept = append(kept, old)
				}
			}
		}
	}
	if len(keys) == 0 {
		return
	}
	if before == nil || !slices.Equal(kept, earlier) {
		before = &file{Mode: now.Mode, Text: []byte(kept.String())}
	}
	const named = 5
	c.reject(path, before, "git-config", strings.Join(keys[:min(len(keys), named)], ", ")+", which may make git run a program outside the jail")
}

// isWorkTree tells a directory in the workspace whose .git leads back. A
// submodule's may be missing, but is then no place that git or a tool obeys.
func (c *check) isWorkTree(gitDir, top string) bool {
	top = resolve(fspath.Join(gitDir, top))
	f, _ := read(top + "/.git")
	return slices.ContainsFunc(c.Roots, func(root string) bool {
		plain := top != root && !strings.Contains(strings.TrimPrefix(top, root), "/.") && !fspath.WithinAny(top, c.Guarded)
		return fspath.Within(top, root) && (top+"/.git" == gitDir || f.target(top) == gitDir || plain && strings.Contains(gitDir, "/modules/"))
	})
}
