package supervisor

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/putback"
	"github.com/unixagent/ua/internal/survey"
	"github.com/unixagent/ua/jail"
)

// watch follows one script's writing commands, from the first until the last
// process of any has ended. The grounds' lock guards it.
type watch struct {
	run      *run
	snapshot putback.Snapshot
	gitDirs  []string // exempt until a command may write them
	last     *command
	spans    []*span
	foretold []string // strays
	places   []string // where its commands worked
	holders  int      // commands that have not ended, or have a process
	ended    bool     // the script
	idle     chan struct{}
}

// span is the time in which a command ran, by the file system's clock.
type span struct {
	from, to int64
	targets  []string
}

// authorWindow bounds a span. A file that turns up beside a server is more likely the user's.
const authorWindow = int64(10 * time.Second)

func fileClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(clockOfFiles, &now) // the clock exists
	return now.Nano()
}

// authors tells the survey when commands could write.
type authors struct {
	watches []*watch
	others  func() bool // whether another supervisor may have any
}

func (a authors) Made(at int64) bool {
	return a.any(func(s *span) bool { return s.from <= at && at <= s.to })
}

// Wrote is for a command that names the file. A redirection's is written after the span in which it was opened.
func (a authors) Wrote(path string, at int64) bool {
	return a.any(func(s *span) bool {
		return s.from <= at && at <= s.from+authorWindow && slices.Contains(s.targets, path)
	})
}

func (a authors) Busy() bool { return len(a.watches) > 0 || a.others() }

func (a authors) any(holds func(*span) bool) bool {
	return slices.ContainsFunc(a.watches, func(w *watch) bool { return slices.ContainsFunc(w.spans, holds) })
}

// beginWriting notes how things are before a command may change them.
func (c *command) beginWriting() {
	r, s := c.run, c.run.w.s
	g := &s.grounds
	if g.survey == nil || c.grant.Access == jail.Read || s.server != nil && len(s.server.WritablePaths) == 0 {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	w, changed := r.watch, len(c.grant.Files) > 0
	if !slices.Contains(g.watches, w) {
		w, changed = s.newWatch(r), true
		w.ended, r.watch, g.watches = r.unwatched, w, append(g.watches, w)
	}
	if c.grant.Access >= jail.Write && w.gitDirs != nil {
		w.snapshot.Exempt = slices.DeleteFunc(w.snapshot.Exempt, func(path string) bool { return slices.Contains(w.gitDirs, path) })
		w.snapshot.Add(g.repositories(w.snapshot.Roots))
		w.gitDirs, changed = nil, true
	}
	for _, other := range g.watches {
		other.snapshot.Open(c.grant.Files)
	}
	putback.NoteOpened(g.dir, c.grant.Files)
	now := fileClock()
	c.watched, c.span, w.last = w, &span{from: now, to: now + authorWindow}, c
	for _, target := range c.targets[:min(len(c.targets), maxArgsSeen)] {
		if survey.MayBeSecret(filepath.Split(target)) {
			target, _, _ = g.host.Stat(target)
			c.span.targets = append(c.span.targets, target)
		}
	}
	w.holders++ // until endWriting
	if w.spans = append(w.spans, c.span); len(w.places) < maxArgsSeen {
		w.places = append(append(w.places, c.dir), c.targets[:min(len(c.targets), maxArgsSeen)]...)
	}
	if changed {
		s.writeJournal()
	}
}

func (s *Session) newWatch(r *run) *watch {
	g := &s.grounds
	w := &watch{run: r, idle: make(chan struct{}, 1), snapshot: putback.Snapshot{Roots: s.jail().WritableRoots(), Since: fileClock(), Whole: g.whole, Shared: g.dir}}
	repositories := g.repositories(w.snapshot.Roots)
	for _, other := range g.watches { // what they have planted must not pass for the user's
		other.report(other.snapshot.CheckGit(repositories, s.rejectedDir()))
	}
	present, absent := s.jail().ProtectedPaths()
	repository := gitconfig.Locate(g.host, s.workspace)
	// `git init` makes a directory of hooks, and only what is in it counts. An MCP server is stopped beforehand.
	w.snapshot.Absent = slices.DeleteFunc(absent, func(path string) bool {
		return s.server != nil || strings.HasSuffix(path, "/.git/hooks") || path == repository.Common+"/hooks"
	})
	if s.jail().Layers().Confines() {
		w.snapshot.Guarded = present
		if dir, _ := s.gitDir(); repository.Own != "" && (dir != "" || repository.Common == s.workspace+"/.git") {
			w.gitDirs = []string{repository.Common}
		}
	}
	if repository.Own != "" && strings.HasPrefix(s.workspace, repository.Common+"/") {
		w.gitDirs = nil // it holds the workspace
	}
	w.snapshot.Exempt = slices.Clone(w.gitDirs)
	w.snapshot.Add(repositories)
	return w
}

func (s *Session) rejectedDir() string { return rejectedDir(s.grounds.dir) }

func rejectedDir(surveyDir string) string {
	return filepath.Join(surveyDir, "..", "..", "rejected", filepath.Base(surveyDir))
}

// holdWatch keeps the command's watch open until release is called.
func (c *command) holdWatch() (release func()) {
	s, w := c.run.w.s, c.watched
	if w == nil {
		return func() {}
	}
	s.grounds.mu.Lock()
	defer s.grounds.mu.Unlock()
	w.holders++
	return func() {
		s.grounds.mu.Lock()
		defer s.grounds.mu.Unlock()
		s.release(w)
	}
}

func (s *Session) release(w *watch) {
	if w.holders--; w.holders == 0 && w.ended {
		s.checkWhole(w)
	} else if w.holders == 0 {
		offer(w.idle, struct{}{})
	}
}

// endWriting checks what needs no search, before the next command starts.
func (c *command) endWriting() {
	s, w := c.run.w.s, c.watched
	if w == nil {
		return
	}
	s.grounds.mu.Lock()
	defer s.grounds.mu.Unlock()
	putback.NoteOpened(s.grounds.dir, c.grant.Files)
	if c.span.to, w.last = min(c.span.to, time.Now().UnixNano()), c; slices.Contains(s.grounds.watches, w) {
		w.report(w.snapshot.Check(topsOf(w.snapshot.Roots), s.rejectedDir()))
		s.release(w)
	}
}

// endWatch checks everything at the script's end. Jobs keep the watch open.
func (r *run) endWatch() {
	s := r.w.s
	s.grounds.mu.Lock()
	w := r.watch
	waits := w != nil && w.holders > 0
	if r.unwatched = true; waits {
		select {
		case <-w.idle: // of an earlier command
		default:
		}
	}
	s.grounds.mu.Unlock()
	if w == nil {
		return
	} else if waits { // the kernel tells of a command's last process a moment after its status
		select {
		case <-w.idle:
		case <-time.After(5 * time.Millisecond):
		}
	}
	s.grounds.mu.Lock()
	defer s.grounds.mu.Unlock()
	s.checkWhole(w)
	w.ended = true
}

// checkWhole closes a watch that has no process left.
func (s *Session) checkWhole(w *watch) {
	g := &s.grounds
	if !slices.Contains(g.watches, w) {
		return
	}
	for _, place := range slices.Compact(w.places) {
		if resolved, mode, _ := g.host.Stat(place); mode.IsDir() {
			g.survey.Look(resolved)
		}
	}
	s.resurvey(writeBudget)
	w.snapshot.Last = w.holders == 0
	w.report(w.snapshot.Check(g.repositories(w.snapshot.Roots), s.rejectedDir()))
	if w.run.seal(); w.holders == 0 {
		g.watches = slices.DeleteFunc(g.watches, func(other *watch) bool { return other == w })
		s.writeJournal()
	}
}

// foretellRejections gives the user time to claim a protected file that has turned up beside a job.
func (s *Session) foretellRejections() {
	for _, w := range s.grounds.watches {
		for _, path := range w.snapshot.Strays() {
			if !slices.Contains(w.foretold, path) && len(w.foretold) < maxViolations {
				w.foretold = append(w.foretold, path)
				message, _ := s.redactor.Redact(fmt.Sprintf("%s has appeared while %s runs, and will be taken away when that ends (rule protected-file). Tell the user: if it is theirs, `%s` keeps it.",
					path, quote(w.last.text), join([]string{"ua", "allow", "write", path})))
				say(s.remarks, message)
			}
		}
	}
}

// closeGrounds follows the jail's end.
func (s *Session) closeGrounds() {
	g := &s.grounds
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range slices.Clone(g.watches) {
		w.holders = 0
		s.checkWhole(w)
	}
	if edits := g.edits.Load(); edits != nil {
		edits.Seal()
	}
	if g.journal != nil {
		g.journal.Close()
	}
}

func (w *watch) report(rejections []putback.Rejection) {
	s := w.run.w.s
	for i, rejection := range rejections {
		if rejection.Rule == string(jail.ProtectedFile) {
			for _, other := range s.grounds.watches {
				other.snapshot.Absent = append(other.snapshot.Absent, rejection.Path)
			}
		}
		e, message := describeRejection(w.last.event(audit.Violation), rejection)
		if _ = s.record(e); i < maxViolations { // a failure refuses the next command
			s.tellOrLeave(message)
		}
	}
}

// tellOrLeave keeps a message for the next script if this one's caller has gone.
func (s *Session) tellOrLeave(message string) {
	if s.served && (s.guest.returned.Load() || s.guest.condemned.Load()) {
		leaveUntold(s.grounds.dir, message)
	} else {
		message, _ = s.redactor.Redact(message)
		say(s.remarks, message)
	}
}

func describeRejection(e audit.Event, r putback.Rejection) (_ audit.Event, message string) {
	e.Type, e.Kind, e.Rule, e.Verdict = audit.Violation, "write", r.Rule, "put_back"
	e.Reason = fmt.Sprintf("took back a write to %s: %s. The rejected version is %s", r.Path, r.What, r.Kept)
	e.Remedy = "If the user wants it, they can make the change outside ua."
	if r.Rule == string(jail.ProtectedFile) {
		e.Remedy = "If the user wants it, they can copy it back, or run `" + join([]string{"ua", "allow", "write", r.Path}) + "`."
	}
	if r.Failure != "" {
		e.Verdict, e.Reason = "failed", fmt.Sprintf("COULD NOT take back a write to %s (%s): %s", r.Path, r.Failure, r.What)
		e.Remedy = "The user must look at it before running git or an agent tool here."
	}
	return e, fmt.Sprintf("%s (rule %s). Do not retry; tell the user. %s", e.Reason, e.Rule, e.Remedy)
}
