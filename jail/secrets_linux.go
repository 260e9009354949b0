package jail

import (
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
)

// identity tells a file from a later one of the same name. It is zero for none.
type identity struct {
	inode uint64
	born  unix.StatxTimestamp
}

func identityOf(path string) identity {
	var st unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &st)
	return identity{st.Ino, st.Btime}
}

// watchlist holds the secrets in shown directories, as they were when the jail last hid them.
type watchlist struct {
	mu        sync.Mutex
	files     map[string]identity // the built-in and the denied ones, there or not
	workspace map[string]identity
}

func (w *watchlist) watch(p *planner) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files == nil {
		w.files, w.workspace = map[string]identity{}, map[string]identity{}
	}
	for _, path := range p.watched {
		if _, known := w.files[path]; !known {
			w.files[path] = identityOf(path)
		}
	}
	maps.Copy(w.workspace, p.secrets)
}

func (w *watchlist) inWorkspace() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.workspace))
}

// HideAgain hides the secrets that the host has made or replaced since the last
// time. A mask lies on a file and not on its name, so it goes with the file.
func (j *Jail) HideAgain() error {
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
	return nil
}

func (j *Jail) hide(files map[string]identity, path string) (err error) {
	if now := identityOf(path); now != files[path] {
		if _, _, err = j.ask(order{Op: opMask, Entries: []entry{{Kind: mask, Path: path}}}); err == nil {
			files[path] = now
		}
	}
	return err
}

// SetSecrets changes the Spec's Secrets. Of the earlier ones it shows only those named as visible.
func (j *Jail) SetSecrets(secret, visible []string) error {
	if !j.layers.Namespaces {
		return nil
	}
	w, p := &j.secrets, j.planned()
	w.mu.Lock()
	defer w.mu.Unlock()
	for path := range w.workspace {
		if slices.Contains(visible, path) {
			if _, _, err := j.ask(order{Op: opMask, Entries: []entry{{Kind: unmask, Path: path}}}); err != nil {
				return err
			}
		}
		if !slices.Contains(secret, path) {
			delete(w.workspace, path)
		}
	}
	for _, path := range secret {
		if _, known := w.workspace[path]; known || p.shows(path) && !fspath.WithinAny(path, p.watched) {
			if err := j.hide(w.workspace, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Secrets returns the workspace's that the jail hides.
func (j *Jail) Secrets() []string { return j.secrets.inWorkspace() }
