package putback

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const journalVersion = 1

// Pending is what is left to check if a supervisor is killed.
type Pending struct {
	Version   int             `json:"v"`
	Workspace string          `json:"workspace"`
	Audit     json.RawMessage `json:"audit,omitempty"` // the settings of the log    // the audit log's path
	Keeper    int             `json:"keeper"`          // the process whose end is the jail's
	Snapshots []*Snapshot     `json:"snapshots"`
}

// Journal holds a supervisor's Pending, and is locked for as long as that lives.
type Journal struct {
	file *os.File
	path string
	size int
}

const journalPrefix = "pending-"

// NewJournal makes one in a directory.
func NewJournal(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "next-")
	if err != nil {
		return nil, err
	}
	j := &Journal{file: f, path: filepath.Join(dir, journalPrefix+rand.Text())}
	if err := cmp.Or(unix.Flock(int(f.Fd()), unix.LOCK_EX), os.Rename(f.Name(), j.path)); err != nil {
		f.Close()
		return nil, cmp.Or(err, os.Remove(f.Name()))
	}
	return j, nil
}

// Path is for Inherit.
func (j *Journal) Path() string { return j.path }

// Write replaces what the journal holds, in one call.
func (j *Journal) Write(p Pending) error {
	p.Version = journalVersion
	data, err := json.Marshal(p)
	if err == nil {
		j.size = max(j.size, len(data))
		_, err = j.file.WriteAt(append(data, bytes.Repeat([]byte{' '}, j.size-len(data))...), 0)
	}
	return err
}

// Close ends a journal with nothing left to check.
func (j *Journal) Close() {
	_ = os.Remove(j.path) // else it is found empty
	j.file.Close()
}

// Journals lists those in a directory.
func Journals(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), journalPrefix) {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}

// IsOpen tells whether a journal may have anything left to check.
func IsOpen(path string) bool {
	var p Pending
	data, _ := os.ReadFile(path)
	return json.Unmarshal(data, &p) != nil || len(p.Snapshots) > 0
}

// Inherit has finish do what a dead supervisor has left, once. With wait it waits for one that lives.
func Inherit(path string, wait bool, finish func(Pending)) {
	f, err := os.Open(path)
	if err != nil {
		return
	}
	j, how := &Journal{file: f, path: path}, unix.LOCK_EX
	if !wait {
		how |= unix.LOCK_NB
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(f.Fd()), how)
	}
	var p Pending
	if err != nil || !isThere(path) || json.NewDecoder(f).Decode(&p) == nil && p.Version > journalVersion {
		f.Close()
		return
	}
	defer j.Close()
	if len(p.Snapshots) > 0 {
		finish(p)
	}
}
