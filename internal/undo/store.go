package undo

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// Limits bound a store.
type Limits struct {
	Checkpoints, Calls int
	Age                time.Duration
	Total, File        int64 // bytes
}

// Store is one workspace's directory in ua's data. docs/undo.md has its layout.
type Store struct {
	Limits
	Workspace string
	// Progress, if set, is told how far long work has come.
	Progress func(doing string, done, total int)

	dataDir, path string
}

// The store's directories.
const (
	workDir       = "work" // a directory for each entry that is being recorded, restored or hashed
	callDir       = "calls"
	checkpointDir = "checkpoints"
	objectDir     = "objects" // contents, by their SHA-256
)

// Open does not touch the disk.
func Open(dataDir, workspace string, limits Limits) *Store {
	return &Store{Limits: limits, Workspace: workspace, dataDir: dataDir, path: filepath.Join(dataDir, "undo", datafile.Name(workspace))}
}

func (s *Store) file(parts ...string) string { return s.path + "/" + strings.Join(parts, "/") }

func (s *Store) numbered(dir string, id int) string { return s.file(dir, strconv.Itoa(id)) }

func (s *Store) progress(doing string, done, total int) {
	if s.Progress != nil {
		s.Progress(doing, done, total)
	}
}

// nextID makes the store if need be.
func (s *Store) nextID() (int, error) {
	f, err := os.OpenFile(s.file("counter"), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		for _, dir := range []string{workDir, callDir, checkpointDir, objectDir} {
			if err := os.MkdirAll(s.file(dir), 0o700); err != nil {
				return 0, err
			}
		}
		f, err = os.OpenFile(s.file("counter"), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return 0, err
	}
	defer datafile.Unlock(f)
	if err := datafile.Lock(f, unix.LOCK_EX); err != nil {
		return 0, err
	}
	text, _ := io.ReadAll(f)
	id, err := strconv.Atoi(string(text))
	if err != nil { // it is new, or a crash has emptied it
		id = slices.Max(slices.Concat([]int{0}, s.ids(workDir), s.ids(callDir), s.ids(checkpointDir)))
		_ = f.Truncate(0) // the write fails too
	}
	_, err = f.WriteAt([]byte(strconv.Itoa(id+1)), 0)
	return id + 1, err
}

// ids lists one of the store's directories, oldest first.
func (s *Store) ids(dir string) (ids []int) {
	entries, _ := os.ReadDir(s.file(dir))
	for _, e := range entries {
		if id, err := strconv.Atoi(e.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// lockDir locks a directory itself, which takes no room on a full disk.
func lockDir(path string, wait bool) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	how := unix.LOCK_EX
	if !wait {
		how |= unix.LOCK_NB
	}
	if err := datafile.Lock(f, how); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Lock is for all who read the history, restore or remove. Recording needs none.
// It finishes what a kill has left, and says so. Its error leaves the store locked.
func (s *Store) Lock() (release func(), notices []string, err error) {
	if err := os.MkdirAll(s.path, 0o700); err != nil {
		return func() {}, nil, err
	}
	f, err := lockDir(s.path, true)
	if err != nil {
		return func() {}, nil, err
	}
	notices, err = s.recover(false)
	return func() { datafile.Unlock(f) }, notices, cmp.Or(err, s.settleAll())
}

const formatVersion = 1

// The kinds of Entry.
const (
	KindCall       = "call"
	KindEdits      = "edits" // an agent tool's own
	KindUndo       = "undo"
	KindRedo       = "redo"
	KindRollback   = "rollback"
	KindRestore    = "restore" // from the trash
	KindCheckpoint = "checkpoint"
)

// Entry is the first line of a stored file. Each further one is a Change.
type Entry struct {
	Version int `json:"v"`
	ID      int `json:"id"`
	// Call is the ID of its call's first entry. A job's later changes have entries of their own.
	Call    int       `json:"call"`
	Kind    string    `json:"kind"`
	Time    time.Time `json:"ts"`
	Session string    `json:"session,omitzero"`
	Command string    `json:"command,omitzero"` // or a checkpoint's name
	// Roots are the workspace, and its git directory if that lies outside.
	Roots []Name `json:"roots"`
	Marks []Mark `json:"marks,omitzero"`
	Of    []int  `json:"of,omitzero"` // the entries that an undo or a redo has reversed
	Tally Tally  `json:"tally,omitzero"`

	running, undone bool
}

// Mark is an automatic checkpoint.
type Mark struct {
	Time    time.Time `json:"ts"`
	Command string    `json:"command"`
}

// Tally counts paths. Those in git's directories count only as Git.
type Tally struct {
	Created  int `json:"created"`
	Modified int `json:"modified"`
	Deleted  int `json:"deleted"`
	Touched  int `json:"touched"` // only their time has changed
	Git      int `json:"git"`
	Unsaved  int `json:"unsaved"`
}

// Count sums up changes to different paths.
func Count(changes []Change, roots []Name) (t Tally) {
	for _, c := range changes {
		switch {
		case !c.Differs():
			if c.Before.Time != c.After.Time && GitDirOf(c.Path, roots) != "" {
				t.Git++
			} else if c.Before.Time != c.After.Time {
				t.Touched++
			}
			continue
		case GitDirOf(c.Path, roots) != "":
			t.Git++
		case !c.Before.Exists():
			t.Created++
		case !c.After.Exists():
			t.Deleted++
		default:
			t.Modified++
		}
		if c.Before.Lost != "" {
			t.Unsaved++
		}
	}
	return t
}

func (t Tally) String() string {
	var parts []string
	for i, n := range []int{t.Created, t.Modified, t.Deleted, t.Touched, t.Unsaved} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"created", "modified", "deleted", "touched", "not saved"}[i]))
		}
	}
	if t.Git > 0 {
		parts = append(parts, "git's state")
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

// write replaces a file with an entry.
func write(path string, e Entry, changes []Change) error {
	f, err := os.OpenFile(path+".next", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	lines := json.NewEncoder(out)
	err = lines.Encode(e)
	for i := range changes {
		err = cmp.Or(err, lines.Encode(&changes[i]))
	}
	if err = cmp.Or(err, out.Flush(), f.Close()); err != nil {
		_ = os.Remove(f.Name()) // the first error is the one to report
		return err
	}
	return os.Rename(f.Name(), path)
}

var errDamaged = errors.New("is damaged")

// read passes an entry's changes to each, unless that is nil.
func read(path string, each func(Change)) (e Entry, err error) {
	f, err := os.Open(path)
	if err != nil {
		return e, err
	}
	defer f.Close()
	lines := json.NewDecoder(bufio.NewReader(f))
	if err = lines.Decode(&e); e.Version > formatVersion {
		return e, fmt.Errorf("%s is from a later ua", path)
	}
	for err == nil && each != nil && lines.More() {
		var c Change
		if err = lines.Decode(&c); err == nil {
			each(c)
		}
	}
	if err != nil || len(e.Roots) == 0 {
		return e, fmt.Errorf("%s %w: remove it", path, errDamaged)
	}
	return e, nil
}

func readWhole(path string) (e Entry, changes []Change, err error) {
	e, err = read(path, func(c Change) { changes = append(changes, c) })
	return e, changes, err
}
