// Package putback undoes the writes that the kernel cannot prevent and that
// would make a program outside the jail run code: to git's settings and hooks,
// and to protected paths that did not exist. It keeps what it takes away.
// It changes nothing through a link, and trusts nothing in the workspace.
package putback

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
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
	// Exempt paths are not checked: the kernel guards them, or the user has opened them.
	Exempt []string `json:"exempt"`

	Pointers map[string]pointer         `json:"pointers"` // by path
	GitDirs  map[uint64]map[string]file `json:"git_dirs"` // by inode, which outlasts a move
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
		s.Pointers, s.GitDirs = map[string]pointer{}, map[uint64]map[string]file{}
	}
	w := walk{Snapshot: s, seen: map[string]bool{}}
	w.onPointer = func(path string, p pointer) string {
		if _, known := s.Pointers[path]; !known {
			s.Pointers[path] = p
		}
		return p.Target
	}
	w.onGitDir = func(_ string, st unix.Statx_t, files map[string]file) {
		if s.GitDirs[st.Ino] == nil {
			s.GitDirs[st.Ino] = files
		}
	}
	w.all(repositories)
}

// walk visits every git directory that some repositories lead to.
type walk struct {
	*Snapshot
	seen      map[string]bool
	onPointer func(path string, p pointer) (target string)
	onGitDir  func(dir string, st unix.Statx_t, files map[string]file)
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
	var st unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, dir, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &st) // one that has gone has no files
	w.onGitDir(dir, st, files)
	if _, linked := files["commondir"]; linked && isWorktree(dir) {
		w.visit(filepath.Dir(filepath.Dir(dir)), false)
	}
	w.visit(dir+"/modules", true)
	w.visit(dir+"/worktrees", true)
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
	return fspath.WithinAny(path, s.Roots) && !fspath.WithinAny(path, s.Exempt)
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
