package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/jail"
)

// UndoStore returns a workspace's.
func UndoStore(c *config.Config, workspace string) *undo.Store {
	u := c.Undo
	return undo.Open(c.DataDir, workspace, undo.Limits{
		Checkpoints: u.KeepCheckpoints, Calls: u.KeepCalls, Age: time.Duration(u.RetainDays) * 24 * time.Hour,
		Total: int64(u.MaxTotalMB) * 1e6, File: int64(u.MaxFileMB) * 1e6,
	})
}

// records tells whether calls can be undone.
func (s *Session) records() bool { return s.whyUnrecorded(nil) == "" }

// whyUnrecorded says what keeps a command out of the journal, if anything does.
func (s *Session) whyUnrecorded(args []string) string {
	switch {
	case !s.Config.Undo.Enabled:
		return "undo.enabled was false"
	case s.NoUndo:
		return "UA_UNDO was off"
	case s.grounds.survey == nil:
		return "there was no jail"
	case s.jail().Layers().Deaf:
		return "another program held the seccomp listener"
	case !s.jail().Layers().Listens():
		return "this system has no seccomp"
	case beginsAs(args, s.Config.Undo.SkipCommands):
		return "undo.skip_commands listed it"
	}
	return ""
}

func (s *Session) newRecorder(kind, command string, tell func(string)) *undo.Recorder {
	command, _ = s.redactor.Redact(command)
	e := undo.Entry{Kind: kind, Session: s.log.Session(), Command: secrets.Shorten(command, maxListed), Roots: []undo.Name{undo.Name(s.workspace)}}
	if dir, _ := s.gitDir(); dir != "" {
		e.Roots = append(e.Roots, undo.Name(dir))
	}
	r := s.grounds.undo.Record(e)
	r.Tell = tell
	r.Sealed = func(e undo.Entry, changes []undo.Change, untidy bool) {
		s.changed.add(changes, e.Roots)
		if nested := s.nestedSettings(changes); nested != "" {
			tell(nested)
		}
		if untidy {
			s.startTidier()
		}
	}
	return r
}

// journal returns the recorder of the script that a user or a model has sent.
func (r *run) journal() *undo.Recorder {
	if r.w.caller != nil {
		return r.w.caller.root().run.journal()
	}
	r.record.Do(func() { r.recorder.Store(r.w.s.newRecorder(undo.KindCall, r.script, r.w.s.tellOrLeave)) })
	return r.recorder.Load()
}

// seal follows the checks of a script's end, or of its last job's, so that what those put back is no change.
func (r *run) seal() {
	if recorder := r.recorder.Load(); recorder != nil {
		recorder.Seal()
	}
}

// beginRecording readies undo for a command, and saves the file of a redirection.
func (c *command) beginRecording(v guard.Verdict, args []string, redirected string) error {
	r, s := c.run, c.run.w.s
	if recorder := r.recorder.Load(); recorder != nil && r.recorded.Load() == 0 {
		recorder.Pause()
	}
	if c.class == guard.ReadOnly || c.outing.Load() != nil || s.server != nil {
		return nil
	} else if why := s.whyUnrecorded(args); why != "" {
		if s.workspace != "" && s.grounds.unrecorded.Swap(r) != r {
			s.grounds.undo.NoteUnrecorded(why)
		}
		return nil
	}
	c.journal = r.journal()
	r.recorded.Add(1)
	for _, p := range v.Commands {
		if beginsAs(wordsOf(p), s.Config.Undo.Triggers) {
			text, _ := s.redactor.Redact(p.Text)
			c.journal.Mark(secrets.Shorten(text, maxListed))
			break
		}
	}
	for _, p := range v.Commands {
		for _, file := range s.tooLargeFor(p, c.dir) {
			c.journal.Warn(file)
		}
	}
	if redirected == "" || r.w.caller != nil { // a nested shell's open is seen as a system call
		return nil
	}
	path, _, _ := s.jail().Files().Stat(redirected)
	return c.journal.Before(filechange.Touch{Does: filechange.Writes, Path: path})
}

// wordsOf returns a command's words from its program on, less the options before git's subcommand.
func wordsOf(p guard.Command) []string {
	words := strings.Fields(p.Text)
	words = words[min(len(words), 1+max(0, slices.IndexFunc(words, func(word string) bool { return filepath.Base(word) == p.Program }))):]
	if p.Program == "git" {
		in := gitconfig.Invoked("/", words)
		words = append([]string{in.Verb}, in.Args...)
	}
	return append([]string{p.Program}, words...)
}

// tooLargeFor returns the files that a destructive command may lose for good.
func (s *Session) tooLargeFor(p guard.Command, dir string) (files []undo.Conflict) {
	if p.Class != guard.Destructive || p.Program == "chmod" || p.Program == "chown" || p.Program == "chgrp" {
		return nil
	}
	targets := p.Targets[:min(len(p.Targets), maxArgsSeen)]
	if len(targets) == 0 && beginsAs(wordsOf(p), []string{"git clean"}) {
		targets = []string{dir}
	}
	for _, target := range targets {
		parent, _, _ := s.jail().Files().Stat(filepath.Dir(target))
		if path := filepath.Join(parent, filepath.Base(target)); s.isRecorded(path) {
			files = append(files, s.grounds.undo.Unsavable(path)...)
		}
	}
	return files
}

// recoverUndo finishes what a kill has left, and ends the entries that the next script could else get mixed with.
// The caller holds the grounds.
func (s *Session) recoverUndo() {
	g := &s.grounds
	if edits := g.edits.Load(); edits != nil {
		edits.Seal()
	}
	for _, w := range g.watches {
		if w.ended {
			w.run.seal()
		}
	}
	if s.records() {
		g.undo.KeepReserve()
	}
	notices, untidy, err := g.undo.Recover(false)
	if err != nil {
		notices = append(notices, err.Error())
	}
	for _, notice := range notices {
		say(s.remarks, notice)
	}
	if untidy {
		s.startTidier()
	}
}

// nestedSettings tells of a file that is protected at the top of the workspace, and was written further down.
func (s *Session) nestedSettings(changes []undo.Change) string {
	for _, c := range changes {
		path := string(c.Path)
		if dir := jail.ObeyedIn(path); c.After.IsFile() && dir != "" && dir != s.workspace && filepath.Ext(path) != ".md" &&
			!strings.Contains(dir, "/node_modules/") && !strings.Contains(dir, "/site-packages/") && !strings.Contains(path, "/.git/") {
			return fmt.Sprintf("%s was written, and can make an editor or agent tool that is opened in %s run code; tell the user to look at it first", path, dir)
		}
	}
	return ""
}

// TidierName is the name under which this program must call Tidier.
const TidierName = "ua-tidier"

// startTidier leaves the slow work on the store to a process that no call waits for.
func (s *Session) startTidier() {
	limits, _ := json.Marshal(s.grounds.undo.Limits)
	tidier := &exec.Cmd{
		Path: kernel.Self(), Args: []string{TidierName, s.Config.DataDir, s.workspace, string(limits)},
		Dir: "/", Env: []string{"GOMAXPROCS=1"}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if tidier.Start() == nil { // else the next `ua undo` does it
		_ = unix.Setpriority(unix.PRIO_PGRP, tidier.Process.Pid, 10)
		go func() { _ = tidier.Wait() }()
	}
}

// Tidier hashes what undo has saved, and applies the store's limits.
func Tidier(args []string) error {
	var limits undo.Limits
	if len(args) != 3 || json.Unmarshal([]byte(args[2]), &limits) != nil {
		return errors.New("only ua itself starts a tidier")
	}
	return undo.Open(args[0], args[1], limits).Tidy()
}
