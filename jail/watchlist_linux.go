package jail

import (
	"sync"

	"golang.org/x/sys/unix"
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

// watchlist holds the secrets of a jail that lasts, as they were when it last hid them.
type watchlist struct {
	mu    sync.Mutex
	files map[string]identity
}

func (w *watchlist) watch(paths []string) {
	w.files = make(map[string]identity, len(paths))
	for _, path := range paths {
		w.files[path] = identityOf(path)
	}
}

// HideAgain hides the secrets that the host has made or replaced since the last
// time. A mask lies on a file and not on its name, so it goes with the file.
func (j *Jail) HideAgain() error {
	w := &j.secrets
	w.mu.Lock()
	defer w.mu.Unlock()
	for path, was := range w.files {
		now := identityOf(path)
		if now == was {
			continue
		}
		if _, _, err := j.ask(order{Op: opMask, Entries: []entry{{Kind: mask, Path: path}}}); err != nil {
			return err
		}
		w.files[path] = now
	}
	return nil
}
