package undo

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// maxReserve lets a full disk record the removal of some 30,000 files.
const maxReserve = 8 << 20

func (s *Store) reserve() string { return filepath.Dir(s.path) + "/reserve" }

func (s *Store) room() (free, size int64) {
	var st unix.Statfs_t
	_ = unix.Statfs(s.dataDir, &st) // with no size it is never nearly full
	return int64(st.Bavail * uint64(st.Bsize)), int64(st.Blocks * uint64(st.Bsize))
}

// KeepReserve sets space aside, unless that is done or the disk has too little.
func (s *Store) KeepReserve() {
	if exists(s.reserve()) || os.MkdirAll(filepath.Dir(s.reserve()), 0o700) != nil {
		return
	}
	free, _ := s.room()
	if size := min(maxReserve, free/8); size >= maxReserve/64 {
		if f, err := os.OpenFile(s.reserve(), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
			_ = kernel.Allocate(f, size) // a full disk then refuses sooner
			f.Close()
		}
	}
}

// withReserve tries again if the disk is full and the reserve can be given up.
func (s *Store) withReserve(try func() error) error {
	err := try()
	if isFull(err) && os.Remove(s.reserve()) == nil {
		return try()
	}
	return err
}

func (s *Store) nearlyFull() bool {
	free, size := s.room()
	return free < min(size/10, 2e9) || free < size/100
}

// Size writes a number of bytes for people.
func Size(bytes int64) string {
	switch n := float64(bytes); {
	case n >= 1e9:
		return fmt.Sprintf("%.1f GB", n/1e9)
	case n >= 1e6:
		return fmt.Sprintf("%.1f MB", n/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1f kB", n/1e3)
	}
	return fmt.Sprint(bytes, " bytes")
}

func (s *Store) tooLarge() string {
	return fmt.Sprintf("it is over %d MB (undo.max_file_mb)", s.File/1e6)
}

// Unsavable returns the files at or under a path that are too large, as far as a short look shows.
func (s *Store) Unsavable(path string) (found []Conflict) {
	var t tree
	defer t.close()
	left := 20_000
	note := func(path string, state State) {
		if state.Size > s.File {
			found = append(found, Conflict{Name(path), s.tooLarge()})
		}
	}
	state, _ := t.stat(Name(path))
	if note(path, state); state.IsDir() {
		_ = walk(path, func(d dir, base string, state State) error { // the journal tells of what this misses
			if note(d.path+"/"+base, state); left == 0 {
				return filepath.SkipAll
			}
			left--
			return nil
		}, nil)
	}
	return found
}
