// Package survey finds the secrets and the repositories in a workspace. A walk
// takes too long for every command, so it keeps an index of the directories and
// lists again those whose ctime has changed, for as long as a budget lasts.
// It follows no link, and trusts nothing in the workspace.
package survey

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// These are done whatever the budget, so that a slow machine sees the same of a small tree.
const (
	nearDirs     = 256    // the shallowest directories, at every refresh
	firstEntries = 20_000 // of a tree that has no index yet
)

// catchingUp multiplies the budget until every directory has been listed once.
const catchingUp = 8

// foreign directories hold other people's files, and are not searched.
var foreign = []string{".git", "node_modules", "site-packages", "__pycache__"}

// Survey is one workspace's index. It is safe for concurrent use.
type Survey struct {
	root, file string
	isHome     bool

	mu      sync.Mutex
	top     int // the root, held open
	dirs    dirs
	places  map[string]int // in dirs, by path; built when first needed
	cursor  int            // where the last refresh ran out of time
	entries int            // listed in this one
	changed bool
	files   map[string]verdict
}

// Open reads the index that an earlier Survey has left in file, if any. Of a
// home it leaves out the names that begin with a dot, which no jail shows.
func Open(root, file string, isHome bool) (*Survey, error) {
	top, err := unix.Open(root, kernel.Search|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: root, Err: err}
	}
	s := &Survey{root: root, file: file, isHome: isHome, top: top}
	if !s.load(mapped(file)) {
		s.dirs, s.files, s.cursor = dirs{count: 1, held: map[int]dir{0: {path: "."}}}, map[string]verdict{}, 0
	}
	return s, nil
}

// Refresh brings the index up to date, and tells whether it got through.
func (s *Survey) Refresh(budget time.Duration) (whole bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dirs.unlisted() {
		budget *= catchingUp
	}
	deadline, isNew := time.Now().Add(budget), s.dirs.at(0).inode == 0
	s.entries = 0
	inTime := func() bool { return isNew && s.entries < firstEntries || time.Now().Before(deadline) }
	known, unquiet := s.dirs.count, s.dirs.unquiet()
	for i := range min(known, nearDirs) {
		s.visit(i)
	}
	for _, i := range unquiet {
		if i >= nearDirs && (s.dirs.at(i).noted != "" || inTime()) {
			s.visit(i)
		}
	}
	for i := known; i < s.dirs.count && (i < nearDirs || inTime()); i++ { // it grows
		s.visit(i)
	}
	for far, seen := s.dirs.count-nearDirs, 0; seen < far; seen++ {
		if seen >= nearDirs && !inTime() {
			return false
		}
		s.cursor = (s.cursor + 1) % far
		grown := s.dirs.count
		for s.visit(nearDirs + s.cursor); grown < s.dirs.count && inTime(); grown++ {
			s.visit(grown)
		}
	}
	return !s.dirs.unlisted()
}

// Look lists a directory now, whether or not the index has come to it.
func (s *Survey) Look(directory string) {
	relative, inside := strings.CutPrefix(path.Clean(directory)+"/", s.root+"/")
	if !inside || slices.ContainsFunc(strings.Split(relative, "/"), func(name string) bool { return slices.Contains(foreign, name) }) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.look(path.Clean(relative))
}

func (s *Survey) look(relative string) { s.visit(s.add(relative)) }

// add returns a directory's place, which it makes if there is none.
func (s *Survey) add(relative string) int {
	if s.places == nil {
		s.places = make(map[string]int, s.dirs.count)
		for i := range s.dirs.count {
			s.places[s.dirs.at(i).path] = i
		}
	}
	if _, known := s.places[relative]; !known {
		s.places[relative] = s.dirs.count
		s.dirs.add(dir{path: relative})
	}
	return s.places[relative]
}

func (s *Survey) visit(i int) {
	d := s.dirs.at(i)
	var st unix.Stat_t
	if d.path == "" || unix.Fstatat(s.top, d.path, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Ino == d.inode && st.Ctim.Nano() == d.stamp {
		return
	}
	began := time.Now()
	entries, err := s.list(d.path)
	if isGone(err) && i > 0 {
		delete(s.places, d.path)
		s.dirs.held[i], s.changed = dir{}, true
		return
	}
	// Another change within the same tick of the clock would go unnoticed.
	const tick = 20 * time.Millisecond
	if d.inode, d.stamp = max(st.Ino, 1), st.Ctim.Nano(); began.UnixNano()-d.stamp < int64(tick) || err != nil && !errors.Is(err, unix.EACCES) {
		d.stamp = 0
	}
	if err == nil {
		d.noted = s.note(d.path, entries)
	} else if !strings.Contains("/"+d.noted, "/.git/") { // git needs no listing to find one
		d.noted += ".git/"
	}
	if d != s.dirs.at(i) {
		s.dirs.held[i], s.changed = d, true
	}
}

// note adds the directories among some entries, and returns the names of interest.
func (s *Survey) note(parent string, entries []fs.DirEntry) (noted string) {
	s.entries += len(entries)
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return kernel.SameName(e.Name(), name) })
	}
	isGitDir := has("HEAD") && (has("objects") && has("refs") || has("commondir"))
	isOutput := path.Base(parent) == "target" && has("CACHEDIR.TAG")
	pairs := map[string]bool{} // a key of any name lies beside its public half
	for _, e := range entries {
		if private, isPublic := strings.CutSuffix(e.Name(), ".pub"); isPublic && path.Ext(private) == "" {
			pairs[private] = true
		}
	}
	for _, e := range entries {
		name := e.Name()
		if kernel.SameName(name, ".git") {
			name = ".git"
		} else if isGitDir && kernel.SameName(name, "HEAD") {
			name = "HEAD"
		}
		if s.isHome && parent == "." && name[0] == '.' {
			continue
		} else if name == ".git" || name == "HEAD" && isGitDir || !e.IsDir() && (MayBeSecret(parent, name) || pairs[name]) {
			noted += name + "/"
		} else if e.IsDir() && !isOutput && !slices.Contains(foreign, name) && (name != "objects" || !isGitDir) {
			s.add(path.Join(parent, name))
		}
	}
	return noted
}

func (s *Survey) list(relative string) ([]fs.DirEntry, error) {
	f, err := s.open(relative, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}

func (s *Survey) open(relative string, flags int) (*os.File, error) {
	fd, err := kernel.Open(s.top, relative, flags|unix.O_NOFOLLOW)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path.Join(s.root, relative)), nil
}

func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// each calls f for every name of interest.
func (s *Survey) each(f func(parent, name string)) {
	for _, i := range s.dirs.unquiet() {
		d := s.dirs.at(i)
		for name := range strings.FieldsFuncSeq(d.noted, func(r rune) bool { return r == '/' }) {
			f(d.path, name)
		}
	}
}

// Repositories returns every .git, and every directory that git would take for a bare repository.
func (s *Survey) Repositories() (paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.each(func(parent, name string) {
		if name == ".git" || name == "HEAD" {
			paths = append(paths, path.Join(s.root, parent, strings.TrimPrefix(name, "HEAD")))
		}
	})
	return paths
}
