package seatbelt

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// spelling asks the kernel for a file's case, its Unicode form and its name on
// this side of a firmlink. Only files and directories are opened for that: a
// file with several names could answer with another, and a device could act on it.
func spelling(path string) string {
	st, err := kernel.Stat(unix.AT_FDCWD, path)
	if kind := st.Mode & unix.S_IFMT; err == nil && (kind == unix.S_IFDIR || kind == unix.S_IFREG && st.Links == 1) {
		if fd, err := kernel.Open(unix.AT_FDCWD, path, unix.O_EVTONLY|unix.O_NONBLOCK); err == nil {
			defer unix.Close(fd)
			if named, err := kernel.PathOf(fd); err == nil {
				return named
			}
		}
	}
	if path == "/" {
		return path
	}
	return filepath.Join(spelling(filepath.Dir(path)), filepath.Base(path))
}

// Spelling returns the name by which rules match a path that has no links.
func Spelling(path string) string { return spelling(path) }
