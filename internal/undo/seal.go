package undo

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// What a call's end may hash before it returns.
const (
	quickFiles = 64
	quickBytes = 2 << 20
)

// tick is the longest that a file system's clock stands still.
const tick = int64(20 * time.Millisecond)

// conclude gives changes their After, finds the contents of their Before, and drops those that came
// to nothing. If the call has ended unseen, what has changed after trusted counts as somebody else's,
// as does any change to how its commands have left a path.
func (s *Store) conclude(work dir, e *Entry, changes []Change, lost map[int]string, left map[Name]State, trusted time.Time) []Change {
	var t tree
	defer t.close()
	changed, after := map[Name]bool{}, make(map[Name]State, len(changes))
	files, bytes := 0, int64(0)
	for _, c := range changes {
		now, known := after[c.Path]
		if !known {
			if now, _ = t.stat(c.Path); !now.restorable() {
				now = State{}
			}
		}
		if then, noted := left[c.Path]; noted && (known && now == then || !isSame(now, then) && !now.looksLike(c.Before)) {
			changed[c.Path], after[c.Path] = changed[c.Path] || !isSame(then, c.Before), then
			continue
		}
		differs := !isSame(now, c.Before)
		if !differs && now.IsFile() && (now.Changed != c.Before.Changed || now.Changed > e.Time.UnixNano()-tick) {
			if saved := hashOf(work.open(strconv.Itoa(c.Before.Held))); saved != "" {
				now.Hash = hashOf(t.open(c.Path))
				differs = now.Hash != saved
			}
		}
		if differs && !changed[c.Path] && now.IsFile() {
			if now.Gist = gistOf(&t, c.Path, e.Roots, now); files < quickFiles && bytes+now.Size < quickBytes && now.Hash == "" {
				now.Hash, files, bytes = hashOf(t.open(c.Path)), files+1, bytes+now.Size
			}
			if !trusted.IsZero() && now.Changed > trusted.UnixNano() {
				now.Time, now.Hash, now.Gist = -1, "", ""
			}
		}
		changed[c.Path], after[c.Path] = changed[c.Path] || differs, now
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return !changed[c.Path] })
	where := map[identity]Name{}
	for _, c := range changes {
		if now := after[c.Path]; now.IsFile() {
			where[now.identity] = c.Path
		}
	}
	for i := range changes {
		c := &changes[i]
		if c.After = after[c.Path]; !c.Before.IsFile() {
			continue
		}
		at := where[c.Before.identity]
		if c.After.identity == c.Before.identity {
			at = c.Path
		}
		held, _ := work.stat(strconv.Itoa(c.Before.Held))
		switch why := lost[c.Before.Held]; {
		case held.Exists() && (held.identity != c.Before.identity || at == ""):
		case why == "" && at != "" && after[at].Size == c.Before.Size:
			if c.Before.Held, c.Before.At = 0, at; at == c.Path {
				c.After.At = at
			}
		default:
			c.Before.Held, c.Before.Lost = 0, cmp.Or(why, "it was changed unseen")
		}
	}
	e.Tally = Count(since(0, changes), e.Roots)
	return changes
}

// finish stores an entry that is complete. It hashes what it holds if that is
// quickly done, and else tells that Tidy must.
func (s *Store) finish(work dir, e Entry, changes []Change) (untidy bool, err error) {
	if len(changes) == 0 {
		return false, os.RemoveAll(work.path)
	}
	if files, bytes := heldBy(changes); files <= quickFiles && bytes <= min(quickBytes, s.Total/sweepEvery) {
		if whole, err := lockDir(s.path, false); err == nil {
			defer datafile.Unlock(whole)
			if s.settle(work, e, slices.Clone(changes)) == nil {
				return s.sweepIsDue(e.ID), nil
			}
		}
	}
	return true, s.withReserve(func() error { return write(work.path+"/"+sealedName, e, changes) })
}

func heldBy(changes []Change) (files int, bytes int64) {
	for _, c := range changes {
		if c.Before.Held != 0 {
			files, bytes = files+1, bytes+c.Before.Size
		}
	}
	return files, bytes
}

// settle moves an entry's files among the objects, and the entry among the calls. It needs the store locked.
func (s *Store) settle(work dir, e Entry, changes []Change) error {
	settled, done := map[int]State{}, 0
	total, _ := heldBy(changes)
	for i := range changes {
		before := &changes[i].Before
		if before.Held == 0 {
			continue
		}
		done++
		s.progress("hashing", done, total)
		found, known := settled[before.Held]
		if !known {
			var err error
			if found, err = s.adopt(work, *before); err != nil {
				return err
			}
			settled[before.Held] = found
		}
		before.Held, before.Hash, before.Size, before.Lost = 0, found.Hash, found.Size, found.Lost
	}
	if err := s.withReserve(func() error { return write(s.numbered(callDir, e.ID), e, changes) }); err != nil {
		return err
	}
	return os.RemoveAll(work.path)
}

// adopt makes an object of a held file. It copies one that something else can still write.
func (s *Store) adopt(work dir, state State) (State, error) {
	name := strconv.Itoa(state.Held)
	held, _ := work.stat(name)
	f, err := work.open(name)
	if err != nil {
		state.Lost = "its copy cannot be read: " + errors.Unwrap(err).Error()
		return state, nil
	}
	defer f.Close()
	shared := held.identity == state.identity && held.Links > 1
	if shared && held.Size != state.Size {
		state.Lost = "it was changed under another name"
		return state, nil
	} else if shared || held.identity == state.identity && mayBeWritten(f) {
		return state, s.ingest(f, work, &state)
	}
	if state.Hash, state.Size, err = hashInto(io.Discard, f); err != nil || s.has(state) {
		return state, err
	}
	_ = os.Remove(s.object(state.Hash)) // one of another size is damaged
	if f.Chmod(0o400) != nil || s.withReserve(func() error { return unix.Linkat(work.fd, name, unix.AT_FDCWD, s.object(state.Hash), 0) }) != nil {
		return state, s.ingest(io.NewSectionReader(f, 0, state.Size), work, &state)
	}
	return state, nil
}
