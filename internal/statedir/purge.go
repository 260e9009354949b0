package statedir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// Info describes one directory.
type Info struct {
	Workspace string    `json:"workspace"` // empty for calls that had none, or if the record cannot be read
	Path      string    `json:"path"`
	Bytes     int64     `json:"bytes"` // once it is measured
	LastUsed  time.Time `json:"last_used"`
	InUse     bool      `json:"in_use"`
}

// List returns the directories, the last used first.
func List(dataDir string) (all []Info, err error) {
	entries, err := os.ReadDir(parent(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if info, err := e.Info(); err == nil && e.IsDir() {
			all = append(all, describe(filepath.Join(parent(dataDir), e.Name()), info.ModTime()))
		}
	}
	slices.SortStableFunc(all, func(a, b Info) int { return b.LastUsed.Compare(a.LastUsed) })
	return all, err
}

func describe(path string, changed time.Time) Info {
	info := Info{Path: path, LastUsed: changed}
	f, err := os.OpenFile(filepath.Join(path, recordName), os.O_RDWR|unix.O_NOFOLLOW, 0)
	if err != nil {
		return info
	}
	defer f.Close()
	var r record
	if json.NewDecoder(f).Decode(&r) == nil && r.Version == recordVersion {
		info.Workspace = r.Workspace
	}
	if st, err := f.Stat(); err == nil {
		info.LastUsed = st.ModTime()
	}
	if info.InUse = errors.Is(datafile.Lock(f, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK); info.InUse {
		info.LastUsed = time.Now()
	}
	return info
}

// Measure sets Bytes to the disk space of all that can be read.
func (i *Info) Measure() {
	if top, err := openTop(i.Path); err == nil {
		defer top.Close()
		i.Bytes = top.size(map[uint64]bool{}, 0)
	}
}

// ErrInUse is Purge's answer while a jail holds the directory.
var ErrInUse = errors.New("a jail is using it")

// Purge removes a directory.
func Purge(path string) error {
	top, err := openTop(path)
	if err != nil {
		return err
	}
	defer top.Close()
	switch f, _, err := lockRecord(path, unix.LOCK_EX|unix.LOCK_NB); {
	case err == nil:
		defer f.Close()
	case errors.Is(err, unix.EWOULDBLOCK):
		return ErrInUse
	case !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EDQUOT): // then there is no record for a jail to hold
		return err
	}
	for _, e := range top.entries() {
		if e.Name() != recordName {
			err = errors.Join(err, top.remove(e.Name()))
		}
	}
	if err != nil {
		return err
	}
	// The record goes last, since a jail that finds none starts at once.
	if err := top.remove(recordName); err != nil {
		return err
	}
	if err := unix.Rmdir(path); err != unix.ENOTEMPTY {
		return err
	}
	return nil
}
