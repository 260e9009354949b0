// Package putback undoes the writes that the kernel cannot prevent and that
// would make a program outside the jail run code: to git's settings and hooks,
// and to protected paths that did not exist. It keeps what it takes away.
// It changes nothing through a link, and trusts nothing in the workspace.
package putback

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/kernel"
)

// Snapshot is how things were before some commands wrote.
type Snapshot struct {
	// Roots are the host's directories that the commands can write.
	Roots []string `json:"roots"`
	// Since is when they began, in nanoseconds by the file system's clock.
	Since int64 `json:"since"`
	// Whole tells that every repository was known then.
	Whole bool `json:"whole"`
	// Absent are the protected paths that must stay so.
	Absent []string `json:"absent"`
	// Guarded are those that the kernel guards.
	Guarded []string `json:"guarded"`
	// Exempt paths are not checked either.
	Exempt []string `json:"exempt"`
	// Listings are all that may be in the protected directories around an opened path.
	Listings map[string][]string `json:"listings"`
	// Shared is the directory for NoteOpened.
	Shared string `json:"shared"`
	// Last tells that no later check follows.
	Last bool `json:"-"`

	Pointers map[string]pointer         `json:"pointers"` // by path
	GitDirs  map[string]map[string]file `json:"git_dirs"` // by path, and by an identity that outlasts a move
}

// pointer is a file or a link that leads to a git directory.
type pointer struct {
	File   file   `json:"file"`
	Target string `json:"target"`
}

// steering are the files of a git directory, beside its hooks, that can name a program.
var steering = []string{"config", "config.worktree", "commondir", "sequencer/opts", "rebase-merge/git-rebase-todo", "rebase-merge/strategy"}

// Add takes in the repositories that it does not have yet.
func (s *Snapshot) Add(repositories []string) {
	if s.GitDirs == nil {
		s.Pointers, s.GitDirs = map[string]pointer{}, map[string]map[string]file{}
	}
	w := walk{Snapshot: s, seen: map[string]bool{}}
	w.onPointer = func(path string, p pointer) string {
		if _, known := s.Pointers[path]; !known {
			s.Pointers[path] = p
		}
		return p.Target
	}
	w.onGitDir = func(dir string, st kernel.Status, files map[string]file) {
		if s.GitDirs[identity(st)] == nil {
			s.GitDirs[identity(st)], s.GitDirs[dir] = files, files
		}
	}
	w.all(repositories)
}

func identity(st kernel.Status) string { return fmt.Sprint(st.Inode, st.Life/1e9, st.Life%1e9) }

// walk visits every git directory that some repositories lead to.
type walk struct {
	*Snapshot
	seen      map[string]bool
	onPointer func(path string, p pointer) (target string)
	onGitDir  func(dir string, st kernel.Status, files map[string]file)
}

func (w *walk) all(paths []string) {
	for _, path := range paths {
		w.visit(path, false)
	}
}

// visit takes a git directory, or what leads to one. A holder may also be a
// directory of them, as the names of submodules have slashes.
func (w *walk) visit(path string, holder bool) {
	if w.seen[path] || !w.covers(path) {
		return
	}
	w.seen[path] = true
	f, exists := read(path)
	switch {
	case !exists, holder && f.Mode.IsRegular():
	case !f.Mode.IsDir():
		w.visit(w.onPointer(path, pointer{f, f.target(filepath.Dir(path))}), holder)
	case holder && !isThere(path+"/HEAD"):
		for _, name := range list(path) {
			w.visit(path+"/"+name, true)
		}
	default:
		w.gitDir(path)
	}
}

func (w *walk) gitDir(dir string) {
	names := slices.Clone(steering)
	if hooks, exists := read(dir + "/hooks"); exists && !hooks.Mode.IsDir() {
		names = append(names, "hooks")
	} else if exists && w.covers(dir+"/hooks") {
		for _, hook := range list(dir + "/hooks") {
			if !strings.HasSuffix(hook, ".sample") {
				names = append(names, "hooks/"+hook)
			}
		}
	}
	files := map[string]file{}
	for _, name := range names {
		if !isThere(dir+"/"+name) || !w.covers(dir+"/"+name) {
			continue
		}
		if parent, _ := read(filepath.Dir(dir + "/" + name)); parent.Mode.Type() == fs.ModeSymlink {
			files[filepath.Dir(name)] = parent
		} else if f, exists := read(dir + "/" + name); exists {
			files[name] = f
		}
	}
	st, _ := kernel.Stat(unix.AT_FDCWD, dir) // one that has gone has no files
	w.onGitDir(dir, st, files)
	if _, linked := files["commondir"]; linked && isWorktree(dir) {
		w.visit(filepath.Dir(filepath.Dir(dir)), false)
	}
	w.remotes(dir, files["config"].Text)
	w.visit(dir+"/modules", true)
	w.visit(dir+"/worktrees", true)
}

// remotes visits those that are paths, wherever in the workspace, since a push runs their hooks.
func (w *walk) remotes(dir string, config []byte) {
	settings, _ := gitconfig.Parse(string(config))
	for _, s := range settings {
		address := strings.TrimPrefix(s.Value, "file://")
		if s.Section == "url" {
			address = strings.TrimPrefix(s.Subsection, "file://")
		} else if !strings.HasSuffix(s.Name, "url") && !strings.HasSuffix(s.Name, "remote") && s.Name != "pushdefault" {
			continue
		}
		path := fspath.Join(strings.TrimSuffix(dir, "/.git"), address)
		for _, ending := range []string{"/.git", "", ".git/.git", ".git"} {
			if isThere(path+ending+"/HEAD") || strings.HasSuffix(ending, "/.git") && isThere(path+ending) {
				w.visit(resolve(path+ending), false)
			}
		}
	}
}

// target returns where a link or a .git file in dir leads.
func (f file) target(dir string) string {
	text := string(f.Text)
	if f.Mode.IsRegular() {
		text = strings.TrimRight(strings.TrimPrefix(text, "gitdir: "), "\r\n")
	}
	return resolve(fspath.Join(dir, text))
}

func isWorktree(dir string) bool { return filepath.Base(filepath.Dir(dir)) == "worktrees" }

func (s *Snapshot) covers(path string) bool {
	return fspath.WithinAny(path, s.Roots) && !fspath.WithinAny(path, s.Exempt) && !fspath.WithinAny(path, s.Guarded)
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	for rest := ""; len(path) < unix.PathMax; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, rest)
		}
		i := strings.LastIndexByte(path, '/')
		path, rest = path[:max(i, 1)], path[i+1:]+"/"+rest
	}
	return ""
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
