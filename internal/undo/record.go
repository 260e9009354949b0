package undo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/filechange"
)

// recording is an entry that is still open. Its log has the Entry, then a line for each of these.
type recording struct {
	*Recorder
	entry   Entry
	work    dir
	locked  *os.File
	log     *os.File
	logged  int64
	changes []Change

	seen     map[string]bool // since the last mark
	versions map[identity]*version
	lost     map[int]string
	left     left
	held     int // the last version's number
	copied   int64
	removed  int
	searched time.Duration
	mayWait  func()
}

type logLine struct {
	Path   Name   `json:"path,omitzero"`
	Before State  `json:"before,omitzero"`
	Mark   *Mark  `json:"mark,omitzero"`
	Held   int    `json:"held,omitzero"`
	Lost   string `json:"lost,omitzero"`
}

// version is a file's contents as they were first seen. They are saved only
// when they are about to go, so a rename or a chmod costs no copy.
type version struct {
	number   int
	linked   bool // the store has the very file, which serves until someone writes in it
	safe     bool // it has a copy, or has given up
	written  bool
	searched int // one more than the mark at which its other names were last looked for
}

const (
	logName       = "log"
	sealedName    = "sealed"
	restoringName = "restoring"
)

// newWork makes and locks an entry's directory. It gets its number only once it is locked.
func (s *Store) newWork() (id int, locked *os.File, err error) {
	if id, err = s.nextID(); err != nil {
		return 0, nil, err
	}
	name := s.numbered(workDir, id)
	if err := os.Mkdir(name+".next", 0o700); err != nil {
		return 0, nil, err
	}
	if locked, err = lockDir(name+".next", false); err != nil {
		return 0, nil, err
	}
	if err := os.Rename(name+".next", name); err != nil {
		locked.Close()
		return 0, nil, err
	}
	return id, locked, nil
}

func (r *Recorder) begin() (_ *recording, err error) {
	g := &recording{Recorder: r, entry: r.template, seen: map[string]bool{}, versions: map[identity]*version{}, lost: map[int]string{}, left: newLeft()}
	e := &g.entry
	if e.ID, g.locked, err = r.store.newWork(); err != nil {
		return nil, err
	}
	e.Version, e.Time, e.Call = formatVersion, time.Now(), cmp.Or(e.Call, e.ID)
	g.work = dir{fd: int(g.locked.Fd()), path: r.store.numbered(workDir, e.ID)}
	if g.log, err = os.OpenFile(g.work.path+"/"+logName, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		err = g.append(e)
	}
	if err != nil {
		g.release()
		_ = os.RemoveAll(g.work.path) // else the next start does
		return nil, err
	}
	return g, nil
}

func (g *recording) release() {
	g.log.Close()
	datafile.Unlock(g.locked)
}

func (g *recording) append(line any) error {
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	return g.store.withReserve(func() error {
		_, err := g.log.WriteAt(append(text, '\n'), g.logged)
		if err == nil {
			g.logged += int64(len(text)) + 1
		}
		return err
	})
}

func (g *recording) mark(m Mark) {
	if g.append(logLine{Mark: &m}) == nil {
		g.entry.Marks = append(g.entry.Marks, m)
		clear(g.seen)
	}
}

// note records a path's state, the first time.
func (g *recording) note(name string, s State) error {
	if g.left.touch(Name(name), s); g.seen[name] || !s.restorable() {
		return nil
	}
	if s.IsFile() {
		v := g.versions[s.identity]
		if v == nil || v.written {
			g.held++
			v = &version{number: g.held}
			g.versions[s.identity] = v
		}
		s.Held = v.number
	}
	if err := g.append(logLine{Path: Name(name), Before: s}); err != nil {
		return err
	}
	g.seen[name], g.changes = true, append(g.changes, Change{Path: Name(name), Before: s, Mark: len(g.entry.Marks)})
	return nil
}

// touch saves what one path would lose.
func (g *recording) touch(does filechange.Does, d dir, base string, s State) error {
	name := d.path + "/" + base
	if err := g.note(name, s); err != nil {
		return err
	}
	v := g.versions[s.identity]
	if !s.IsFile() || v == nil || v.written || does == filechange.Names {
		return nil
	} else if does == filechange.Removes {
		return g.keep(v, d, base, s)
	}
	if err := g.noteOtherNames(v, Name(name), s); err != nil || does == filechange.Alters {
		return err
	} else if err := g.copy(v, d, base, s); err != nil {
		return err
	}
	v.written = true
	return nil
}

// keep holds on to a file whose name is about to go.
func (g *recording) keep(v *version, d dir, base string, s State) error {
	if v.linked || v.safe {
		return nil
	}
	const often = 10_000
	if g.removed++; g.removed%often == 0 {
		g.Tell(fmt.Sprintf("%d deleted files are saved so far, for `ua undo`", g.removed))
	}
	if s.Size <= g.store.File {
		v.linked = g.store.withReserve(func() error { return unix.Linkat(d.fd, base, g.work.fd, strconv.Itoa(v.number), 0) }) == nil
	}
	if v.linked {
		return nil
	}
	return g.copy(v, d, base, s)
}

// copy fails only for want of room. A file that no room would help is given up, and said to be.
func (g *recording) copy(v *version, d dir, base string, s State) error {
	if v.safe {
		return nil
	} else if s.Size > 128<<10 {
		g.mayWait()
	}
	var why string
	switch {
	case s.Size > g.store.File:
		why = g.store.tooLarge()
	case g.copied+s.Size > g.store.Total:
		why = "this call has filled the store (undo.max_total_mb)"
	default:
		err := d.copyTo(base, g.work, strconv.Itoa(v.number))
		if isFull(err) {
			return err
		} else if isGone(err) {
			return nil
		} else if err != nil {
			why = err.Error()
		} else {
			g.copied += s.Size
		}
	}
	if v.safe, v.linked = true, false; why == "" {
		return nil
	}
	_ = unix.Unlinkat(g.work.fd, strconv.Itoa(v.number), 0) // a link would change with the file
	g.lost[v.number] = why
	g.warn(Conflict{Name(d.path + "/" + base), why})
	return g.append(logLine{Held: v.number, Lost: why})
}

// maxSearch bounds the time that one entry spends on looking for hard links.
const maxSearch = time.Second

// noteOtherNames finds the hard links of a file that is about to change, since they change with it.
// Those of git's objects lie in other repositories.
func (g *recording) noteOtherNames(v *version, name Name, file State) error {
	names := file.Links
	if v.linked {
		names--
	}
	if names < 2 || v.searched == len(g.entry.Marks)+1 || g.searched > maxSearch || GitDirOf(name, g.entry.Roots) != "" {
		return nil
	}
	v.searched = len(g.entry.Marks) + 1
	g.mayWait()
	began := time.Now()
	defer func() { g.searched += time.Since(began) }()
	return walk(g.store.Workspace, func(d dir, base string, s State) error {
		switch {
		case names == 0 || g.searched+time.Since(began) > maxSearch:
			return fs.SkipAll
		case s.IsDir() && (base == ".git" || !g.Covers(d.path+"/"+base)):
			return fs.SkipDir
		case s.identity != file.identity:
			return nil
		}
		names--
		return g.note(d.path+"/"+base, s)
	}, nil)
}

// move records all that a directory holds, where it is and where it will be.
func (g *recording) move(from, to string) error {
	g.mayWait()
	var there tree
	defer there.close()
	leaves, arrives := g.Covers(from), g.Covers(to)
	return walk(from, func(d dir, base string, s State) (err error) {
		if leaves && arrives {
			err = g.touch(filechange.Names, d, base, s)
		} else if leaves {
			err = g.touch(filechange.Removes, d, base, s)
		}
		if name := to + d.path[len(from):] + "/" + base; err == nil && arrives {
			if s, err = there.stat(Name(name)); err == nil {
				err = g.note(name, s)
			}
		}
		return err
	}, nil)
}

// look opens a path's directory, if a command could.
func look(name string) (d dir, base string, s State, ok bool) {
	d, err := enter(path.Dir(name), 0)
	if err != nil {
		return d, "", s, false
	}
	if s, err = d.stat(path.Base(name)); err != nil {
		d.leave()
	}
	return d, path.Base(name), s, err == nil
}

// readLog takes a log up to the line that a kill has cut.
func readLog(work string) (e Entry, changes []Change, lost map[int]string, err error) {
	f, err := os.Open(work + "/" + logName)
	if err != nil {
		return e, nil, nil, err
	}
	defer f.Close()
	lines := json.NewDecoder(f)
	if err := lines.Decode(&e); err != nil {
		return e, nil, nil, errors.Join(fs.ErrNotExist, err)
	} else if e.Version > formatVersion {
		return e, nil, nil, fmt.Errorf("%s is from a later ua", f.Name())
	}
	for lost = map[int]string{}; ; {
		var line logLine
		switch err := lines.Decode(&line); {
		case err != nil:
			return e, changes, lost, nil //nolint:nilerr // the change that it was for was never made
		case line.Mark != nil:
			e.Marks = append(e.Marks, *line.Mark)
		case line.Lost != "":
			lost[line.Held] = line.Lost
		default:
			changes = append(changes, Change{Path: line.Path, Before: line.Before, Mark: len(e.Marks)})
		}
	}
}
