package undo

// left is how a call's commands have left its paths, so that what changes
// while a later one runs can be told to be somebody else's.
type left struct {
	pending map[Name]bool // touched since the last look
	states  map[Name]State
	foreign map[Name]bool // changed by another, and then by the call again
}

// maxPending bounds a look. A command that touches more is no edit of sources.
const maxPending = 2000

func newLeft() left { return left{map[Name]bool{}, map[Name]State{}, map[Name]bool{}} }

func isSame(a, b State) bool { return a.looksLike(b) && a.identity == b.identity }

// touch is told of a path that the call is about to change.
func (l left) touch(name Name, now State) {
	if then, known := l.states[name]; known && then.Gist == "" && !isSame(then, now) {
		l.foreign[name] = true
	}
	if l.foreign[name] {
		return
	}
	if delete(l.states, name); len(l.pending) <= maxPending {
		l.pending[name] = true
	}
}

// Pause tells that none of the call's commands that may write is running.
func (r *Recorder) Pause() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		return
	}
	l := r.open.left
	if len(l.pending) > maxPending {
		clear(l.pending)
	}
	var t tree
	defer t.close()
	for name := range l.pending {
		s, err := t.stat(name)
		if err == nil && s.restorable() && (!s.IsFile() || s.Links == 1 && isAtRest(&t, name)) {
			s.Gist = gistOf(&t, name, r.open.entry.Roots, s)
			l.states[name] = s
			delete(l.pending, name)
		}
	}
}

func isAtRest(t *tree, name Name) bool {
	f, err := t.open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	return !mayBeWritten(f)
}
