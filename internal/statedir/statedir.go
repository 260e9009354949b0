// Package statedir keeps the directory that holds a workspace's /tmp, scratch
// and caches. It trusts that directory's own entries, which no jail can change,
// and nothing below them: there it follows no link and enters no mount.
package statedir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// The record's time is that of the last use, and each jail holds a shared lock on it.
const (
	recordName    = "workspace.json"
	recordVersion = 1
)

type record struct {
	Version   int    `json:"version"`
	Workspace string `json:"workspace"`
}

func parent(dataDir string) string { return filepath.Join(dataDir, "workspaces") }

// Path returns a workspace's directory, whether or not it exists.
func Path(dataDir, workspace string) string {
	return filepath.Join(parent(dataDir), datafile.Name(workspace))
}

// Held is a directory that one jail is using.
type Held struct {
	path   string
	record *os.File
	layer  *os.File
	swept  chan struct{}
}

// Hold makes the directory and keeps it from being purged. It waits for a purge that has begun.
func Hold(path, workspace string) (*Held, error) {
	f, size, err := lockRecord(path, unix.LOCK_SH)
	for errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
		f, size, err = lockRecord(path, unix.LOCK_SH)
	}
	if err != nil {
		return nil, err
	}
	if size == 0 {
		text, _ := json.Marshal(record{recordVersion, workspace})
		_, _ = f.WriteAt(append(text, '\n'), 0) // on a full disk, the next jail does
	}
	h := &Held{path: path, record: f}
	h.touch()
	return h, nil
}

// lockRecord fails with ErrNotExist if the directory is missing, or was purged meanwhile.
func lockRecord(path string, how int) (f *os.File, size int64, err error) {
	path = filepath.Join(path, recordName)
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, 0, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	f = os.NewFile(uintptr(fd), path)
	var st unix.Stat_t
	if err = errors.Join(datafile.Lock(f, how), unix.Fstat(fd, &st)); err == nil && st.Nlink == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, st.Size, nil
}

func (h *Held) touch() { _ = os.Chtimes(h.record.Name(), time.Time{}, time.Now()) }

// Release says that the jail has ended.
func (h *Held) Release() {
	if h.layer != nil {
		datafile.Unlock(h.layer)
	}
	if h.swept != nil {
		<-h.swept
	}
	h.touch()
	datafile.Unlock(h.record)
}
