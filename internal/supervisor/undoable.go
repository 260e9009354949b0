package supervisor

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/question"
)

// isRecorded tells a path in the workspace or its git directory.
func (s *Session) isRecorded(path string) bool {
	if fspath.Within(path, s.workspace) {
		return true
	}
	dir, _ := s.gitDir()
	return fspath.Within(path, dir)
}

// unrecorded returns a command's targets that undo does not cover and that are no scratch.
func (s *Session) unrecorded(c guard.Command) (paths []string) {
	for _, target := range c.Targets {
		if path, _, _ := s.jail().Files().Stat(target); !s.isRecorded(path) && (!fspath.WithinAny(path, s.jail().Scratch()) || fspath.WithinAny(path, s.jail().Added())) {
			paths = append(paths, path)
		}
	}
	return paths
}

// isUndoable tells a write that `ua undo` would take back, as far as its words show.
func (s *Session) isUndoable(c guard.Command) bool {
	return c.Class == guard.Write && !c.ByPolicy && !c.Outside && !s.needsProof(guard.Write) && s.records() && !beginsAs(wordsOf(c), s.Config.Undo.SkipCommands) && len(s.unrecorded(c)) == 0 &&
		!slices.ContainsFunc(c.Targets, func(target string) bool {
			path, _, _ := s.jail().Files().Stat(target)
			return s.isTooLarge(path)
		})
}

func (s *Session) allowsUndoable() bool {
	return slices.Contains(s.allowances().Of(allowance.Class), allowance.Undoable)
}

// offersUndoable is true for a workspace's first question about such a write.
func (s *Session) offersUndoable(open []approval.Part) bool {
	return slices.ContainsFunc(open, func(p approval.Part) bool { return len(p.Protected) == 0 && s.isUndoable(p.Command) }) &&
		!s.allowsUndoable() && !s.grounds.store.WasOffered()
}

// settleOffer turns a yes to the offer into a plain one.
func (s *Session) settleOffer(r *response) {
	if r.err != nil || r.Answer == question.Silence || r.method != "" {
		return
	}
	if err := s.grounds.store.SettleOffer(r.Answer == question.Undoable); err != nil && r.Answer == question.Undoable {
		say(s.remarks, "the answer counts only once: "+err.Error())
	}
	if r.Answer == question.Undoable {
		r.Answer = question.Yes
	}
}

// undoNotes says what a yes to a destructive command could not take back.
func (s *Session) undoNotes(parts []approval.Part, dir string) (notes []string) {
	for _, p := range parts {
		if p.Class != guard.Destructive {
			continue
		} else if !s.records() || beginsAs(wordsOf(p.Command), s.Config.Undo.SkipCommands) {
			return []string{"undo is off for this, so it cannot be taken back"}
		}
		for _, path := range s.unrecorded(p.Command) {
			notes = append(notes, fmt.Sprintf("cannot be undone: %s, which lies outside the workspace", path))
		}
		for _, file := range s.tooLargeFor(p.Command, dir) {
			notes = append(notes, fmt.Sprintf("cannot be undone: %s, since %s", file.Path, file.Why))
		}
	}
	if len(notes) > maxNotes {
		return append(notes[:maxNotes], fmt.Sprintf("and %d more that cannot be undone", len(notes)-maxNotes))
	}
	return notes
}

// changing saves what a change would lose. A command that nobody was asked about must not lose a file for good.
func (c *command) changing(t filechange.Touch) error {
	lost := t.To
	if t.Does == filechange.Writes || t.Does == filechange.Removes {
		lost = t.Path
	}
	if c.undoable && c.journal.Covers(lost) && c.run.w.s.isTooLarge(lost) {
		c.violation("write", "it is over undo.max_file_mb: "+lost, fmt.Sprintf("refused %s a change to %s: it ran unasked because `ua undo` could take it back, "+
			"and that file is too large to be saved (rule undo.max_file_mb). The user can allow it with `ua allow class write`.", quote(c.text), lost))
		return unix.EPERM
	}
	return c.journal.Before(t)
}

func (s *Session) isTooLarge(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > s.grounds.undo.File
}
