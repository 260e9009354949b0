package jail

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/fspath"
)

// lodging stands for the memory of a tool's jail that has no mounts. What a variable
// can move lies in a directory of the run. The rest lies where the host has it,
// beside the files of other runs. There the tool gets only the names that it has made
// itself, and they are removed when the run ends, or else when the next one starts.
type lodging struct {
	dir  string
	lock *os.File // on dir, which tells other runs that this one lasts

	// These have their links resolved.
	private, scraps []string
	copies          map[string]string // for each Copied file outside the state, the path that it was named by
	shells          []string          // that a mount would put ua in the place of
	split           []string          // directories in which Landlock knows only the files that were there at the start

	mu     sync.Mutex
	claims map[string]int // the names that the tool has made, and how many writes are under way there
}

const (
	lodgingPrefix = "tool-run-"
	claimsDir     = "made" // has a link to each claim, for the run that clears up after a crash
)

func newLodging(state string) *lodging {
	return &lodging{dir: filepath.Join(state, lodgingPrefix+strings.ToLower(rand.Text()[:10])), copies: map[string]string{}, claims: map[string]int{}}
}

// open makes the directory, and clears those of runs that have crashed.
func (l *lodging) open() error {
	state, err := os.Open(filepath.Dir(l.dir))
	if err != nil {
		return err
	}
	defer state.Close()
	if err := datafile.Lock(state, unix.LOCK_EX); err != nil { // or a new one would pass for such
		return err
	}
	names, _ := state.Readdirnames(-1)
	for _, name := range names {
		if old := (lodging{dir: filepath.Join(state.Name(), name)}); strings.HasPrefix(name, lodgingPrefix) && old.take() == nil {
			old.clear()
		}
	}
	for _, name := range []string{claimsDir, "bin", "cache", "copies"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(l.dir, name), 0o700))
	}
	return errors.Join(err, l.take())
}

func (l *lodging) take() error {
	lock, err := os.Open(l.dir)
	if err != nil {
		return err
	} else if err := datafile.Lock(lock, unix.LOCK_EX|unix.LOCK_NB); err != nil {
		lock.Close()
		return err
	}
	l.lock = lock
	return nil
}

// clear comes when the tool has ended.
func (l *lodging) clear() {
	if l.lock == nil {
		return
	}
	defer l.lock.Close()
	claims, _ := os.ReadDir(filepath.Join(l.dir, claimsDir))
	for _, claim := range claims {
		if path, err := os.Readlink(filepath.Join(l.dir, claimsDir, claim.Name())); err == nil && len(resolver{}.resolve(filepath.Dir(path)).links) == 0 {
			removeTree(path)
		}
	}
	removeTree(l.dir)
}

// removeTree also removes what the tool has taken the permissions from.
func removeTree(path string) {
	if os.RemoveAll(path) == nil {
		return
	}
	_ = filepath.WalkDir(path, func(dir string, e fs.DirEntry, _ error) error {
		if e != nil && e.IsDir() {
			_ = os.Chmod(dir, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path) // what is left is not ours to remove
}

// nameOf returns the name, at or above a path, that the tool must have made to have it, or "" if there is none.
func (l *lodging) nameOf(path string) (name string) {
	upToSlash := func(prefix string) {
		if rest, ok := strings.CutPrefix(path, prefix); ok && rest != "" {
			if rest, _, _ = strings.Cut(rest, "/"); len(prefix+rest) > len(name) {
				name = prefix + rest
			}
		}
	}
	if slices.Contains(l.private, path) {
		return ""
	}
	for _, dir := range l.private {
		upToSlash(dir + "/")
	}
	for file := range l.copies { // beside it lie its lock, its backups and its next version
		upToSlash(file + ".")
	}
	if i := slices.IndexFunc(l.scraps, func(scrap string) bool { return fspath.Within(path, scrap) }); i >= 0 {
		return l.scraps[i]
	}
	return name
}

// owns also tells whether a path is one that has to be owned.
func (l *lodging) owns(path string) (owned, lodged bool) {
	name := l.nameOf(path)
	if name == "" {
		return false, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, owned = l.claims[name]
	return owned, true
}

// change claims a name that is free, and gives it up if it is free again when the write is done.
func (l *lodging) change(path string) (done func()) {
	name := l.nameOf(path)
	if name == "" {
		return func() {}
	}
	isFree := func() bool {
		_, err := os.Lstat(name)
		return errors.Is(err, fs.ErrNotExist)
	}
	record := filepath.Join(l.dir, claimsDir, datafile.Name(name))
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, owned := l.claims[name]; !owned && (!isFree() || os.Symlink(name, record) != nil) {
		return func() {}
	}
	l.claims[name]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.claims[name]--; l.claims[name] == 0 && isFree() {
			delete(l.claims, name)
			_ = os.Remove(record) // the run's directory goes in any case
		}
	}
}
