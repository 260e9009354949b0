package undo

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/internal/fspath"
)

// Recorder keeps the journal of one call, or of an agent tool's own edits.
// It makes nothing on the disk until something is about to change.
type Recorder struct {
	// Tell is given what the user must know.
	Tell func(message string)
	// Sealed is given each entry that is complete, and whether Tidy has work.
	Sealed func(e Entry, changes []Change, untidy bool)

	store *Store

	mu       sync.Mutex
	template Entry
	open     *recording
	marks    int
	told     []Name
	last     time.Time
	idle     *time.Timer // set once entries end by themselves
}

const (
	// maxChanges bounds an entry, and so the memory. The call goes on in another.
	maxChanges = 100_000
	maxMarks   = 8
	// quiet is how long a job or a tool must change nothing for its entry to end.
	quiet = time.Second
)

// Record takes an entry's Kind, Session, Command and Roots.
func (s *Store) Record(e Entry) *Recorder { return &Recorder{store: s, template: e} }

// Covers tells whether changes at a path are recorded.
func (r *Recorder) Covers(path string) bool {
	return !fspath.Within(path, r.store.dataDir) && slices.ContainsFunc(r.template.Roots, func(root Name) bool {
		return path != "/" && fspath.Within(path, string(root))
	})
}

// tellOnce says a few things at most, and one about each path.
func (r *Recorder) tellOnce(path Name, message string) {
	const enough = 5
	if len(r.told) < enough && !slices.Contains(r.told, path) {
		r.told = append(r.told, path)
		r.Tell(message)
	}
}

// Warn tells of a file that will not be saved.
func (r *Recorder) Warn(file Conflict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warn(file)
}

func (r *Recorder) warn(file Conflict) {
	r.tellOnce(file.Path, fmt.Sprintf("`ua undo` cannot bring back %s: %s", file.Path, file.Why))
}

// Before saves what a change would lose. After an error the change must not be made.
func (r *Recorder) Before(t filechange.Touch) error {
	if !r.Covers(t.Path) && !r.Covers(t.To) {
		return nil
	}
	if t.MayWait == nil {
		t.MayWait = func() {}
	}
	if !r.mu.TryLock() {
		t.MayWait()
		r.mu.Lock()
	}
	defer r.mu.Unlock()
	if r.open != nil && len(r.open.changes) >= maxChanges {
		t.MayWait()
		r.seal()
	}
	if r.last = time.Now(); r.idle != nil {
		r.idle.Reset(quiet)
	}
	err := r.before(t)
	if err != nil {
		remedy := "The user can start ua with UA_UNDO=off to go on without undo."
		if isFull(err) {
			remedy = "The user can free what undo holds with `ua checkpoint purge --all`, or start ua with UA_UNDO=off to go on without it."
		}
		r.tellOnce("", fmt.Sprintf("refused a change to %s, since it could not be undone: %v (rule undo.enabled). Do not retry. %s", t.Path, err, remedy))
	}
	return err
}

func (r *Recorder) before(t filechange.Touch) error {
	d, base, s, ok := look(t.Path)
	if !ok {
		return nil // it will fail
	}
	defer d.leave()
	switch {
	case t.Does == filechange.Writes && s.Exists() && !s.IsFile(), t.Does == filechange.Makes && s.Exists(), t.Does > filechange.Makes && !s.Exists(), t.Path == t.To:
		return nil
	case r.open == nil:
		if err := r.store.withReserve(func() (err error) { r.open, err = r.begin(); return err }); err != nil {
			return err
		}
		if r.template.Marks = nil; r.template.Kind == KindCall {
			r.template.Call = r.open.entry.Call
		}
		r.store.KeepReserve()
	}
	if r.open.mayWait = t.MayWait; t.Does < filechange.Renames {
		return r.open.touch(t.Does, d, base, s)
	}
	toDir, toBase, there, ok := look(t.To)
	if !ok && r.Covers(t.To) {
		return nil
	} else if ok {
		defer toDir.leave()
	}
	err := r.leave(d, base, s, t.To)
	if t.Does == filechange.Exchanges && ok {
		return cmp.Or(err, r.leave(toDir, toBase, there, t.Path))
	} else if r.Covers(t.To) {
		return cmp.Or(err, r.open.touch(filechange.Removes, toDir, toBase, there))
	}
	return err
}

// leave records the side of a rename that moves.
func (r *Recorder) leave(d dir, base string, s State, to string) (err error) {
	from := d.path + "/" + base
	if r.Covers(from) && r.Covers(to) {
		err = r.open.touch(filechange.Names, d, base, s)
	} else if r.Covers(from) {
		err = r.open.touch(filechange.Removes, d, base, s)
	}
	if err == nil && s.IsDir() {
		err = r.open.move(from, to)
	}
	return err
}

// Mark sets an automatic checkpoint before a command. It is kept if the call changes anything.
func (r *Recorder) Mark(command string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := Mark{time.Now(), command}
	switch g := r.open; {
	case r.marks == maxMarks, g == nil && len(r.template.Marks) > 0, g != nil && len(g.seen) == 0:
		return
	case g == nil:
		r.template.Marks = []Mark{m}
	default:
		g.mark(m)
	}
	r.marks++
}

// Seal notes how the paths are now. From then on an entry ends whenever its writers fall quiet.
func (r *Recorder) Seal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seal(); r.idle == nil {
		r.idle = time.AfterFunc(quiet, r.sealIfQuiet)
	}
}

func (r *Recorder) sealIfQuiet() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.last) >= quiet {
		r.seal()
	}
}

func (r *Recorder) seal() {
	g := r.open
	if g == nil {
		return
	}
	r.open, r.told = nil, nil
	defer g.release()
	changes := r.store.conclude(g.work, &g.entry, g.changes, g.lost, g.left.states, time.Time{})
	untidy, err := r.store.finish(g.work, g.entry, changes)
	if err != nil {
		r.Tell("the record of this call is completed at ua's next start: " + err.Error())
	}
	var deleted int64
	for _, c := range changes {
		if !c.After.Exists() && (c.Before.Held != 0 || c.Before.Hash != "") {
			deleted += c.Before.Size
		}
	}
	if deleted > 0 && r.store.nearlyFull() {
		r.Tell(fmt.Sprintf("the disk is nearly full, and the deleted files (%s) are still held for `ua undo`; the user can free them with `ua checkpoint purge --all` in %s", Size(deleted), r.store.Workspace))
	} else if deleted > r.store.Total {
		r.Tell(fmt.Sprintf("the deleted files (%s) are more than undo.max_total_mb, so `ua undo` can bring them back only until the next change", Size(deleted)))
	}
	if len(changes) > 0 {
		r.Sealed(g.entry, since(0, changes), untidy)
	}
}
