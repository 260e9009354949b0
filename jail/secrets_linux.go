package jail

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
)

// identity tells a file from a later one of the same name. It is zero for none.
type identity struct {
	device [2]uint32
	inode  uint64
	born   unix.StatxTimestamp
}

func identityOf(path string) identity {
	var st unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &st)
	return identity{[2]uint32{st.Dev_major, st.Dev_minor}, st.Ino, st.Btime}
}

// watchlist holds the secrets in shown directories, as they were when the jail last hid them.
type watchlist struct {
	mu        sync.Mutex
	files     map[string]identity // the built-in and the denied ones, there or not
	workspace map[string]identity
	ruled     map[entry]identity // the mounts of the file rules
	// masked is apart from mu, which is held while the keeper waits for the file server.
	masked sync.Map
	// identities are those of the workspace's, for a jail that has no masks.
	identities sync.Map
	hasSecrets bool
}

func (w *watchlist) watch(p *planner) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files == nil {
		w.files, w.workspace = map[string]identity{}, map[string]identity{}
		w.ruled = map[entry]identity{}
	}
	for _, path := range p.watched {
		if _, known := w.files[path]; !known {
			w.files[path] = identityOf(path)
		}
	}
	for _, at := range p.ruled.points {
		if _, known := w.ruled[at.guard]; !known && at.guard.Path != "" && !p.spec.unmounted { // without mounts a rule holds for the name
			w.ruled[at.guard] = identityOf(at.path)
		}
	}
	maps.Copy(w.workspace, p.secrets)
	for _, id := range p.secrets {
		w.note(id)
	}
	for _, path := range slices.Concat(p.watched, slices.Collect(maps.Keys(p.secrets))) {
		w.masked.Store(path, true)
	}
}

func (w *watchlist) note(secret identity) {
	if secret != (identity{}) {
		w.identities.Store(secret, true)
		w.hasSecrets = true
	}
}

func (w *watchlist) inWorkspace() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.workspace))
}

// HideAgain hides the secrets that the host has made or replaced since the last
// time. A mask lies on a file and not on its name, so it goes with the file.
// It does the same for the file rules, and fails if one no longer holds.
func (j *Jail) HideAgain() error {
	if err := j.server.failure(); err != nil {
		return err
	}
	w := &j.secrets
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, files := range []map[string]identity{w.files, w.workspace} {
		for path := range files {
			if err := j.hide(files, path); err != nil {
				return err
			}
		}
	}
	var gone error // last, so that the others are mounted
	for e, was := range w.ruled {
		if now := identityOf(e.Path); now == (identity{}) && j.planned().exposes(filepath.Dir(e.Path)) {
			gone = fmt.Errorf("cannot enforce the file rule at %s: %s has been removed. Put it back, or start ua again", j.planned().ruled.pointAt(e.Path).source, e.Path)
		} else if now != was {
			if _, _, err := j.ask(order{Op: opMask, Entries: []entry{e}}); err != nil {
				return err
			}
			w.ruled[e] = now
		}
	}
	return gone
}

// secretIn returns a path in a directory that is masked, if there is one.
func (w *watchlist) secretIn(dir string) (secret string) {
	w.masked.Range(func(path, _ any) bool {
		if fspath.Within(path.(string), dir) && identityOf(path.(string)) != (identity{}) {
			secret = path.(string)
		}
		return secret == ""
	})
	return secret
}

func (j *Jail) hide(files map[string]identity, path string) (err error) {
	if now := identityOf(path); now != files[path] {
		j.secrets.masked.Store(path, true)
		if _, builtIn := j.secrets.files[path]; !builtIn {
			j.secrets.note(now)
		}
		if err = j.changeMask(mask, path); err == nil {
			files[path] = now
		}
	}
	return err
}

func (j *Jail) changeMask(how kind, path string) (err error) {
	if j.layers.Namespaces {
		_, _, err = j.ask(order{Op: opMask, Entries: []entry{{Kind: how, Path: path}}})
	}
	return err
}

// SetSecrets changes the Spec's Secrets. Of the earlier ones it shows only those named as visible.
func (j *Jail) SetSecrets(secret, visible []string) error {
	if !j.layers.Confines() {
		return nil
	}
	w, p := &j.secrets, j.planned()
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range w.workspace {
		if slices.Contains(visible, path) {
			if err := j.changeMask(unmask, path); err != nil {
				return err
			}
			w.masked.Delete(path)
			w.identities.Delete(identityOf(path))
		}
		if !slices.Contains(secret, path) {
			delete(w.workspace, path)
		}
	}
	for _, path := range secret {
		if _, known := w.workspace[path]; known || p.shows(path) && !fspath.WithinAny(path, p.watched) && p.ruled.pointAt(path).level != unreadable {
			if err := j.hide(w.workspace, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Secrets returns the workspace's that the jail hides.
func (j *Jail) Secrets() []string { return j.secrets.inWorkspace() }
