package supervisor

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/putback"
	"github.com/unixagent/ua/internal/survey"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/jail"
)

// JanitorName is the name under which this program must call Janitor.
const JanitorName = "ua-janitor"

// writeJournal leaves the open watches for whoever outlives this process. The caller holds the grounds.
func (s *Session) writeJournal() {
	g := &s.grounds
	var err error
	if g.journal == nil && len(g.watches) > 0 {
		if g.journal, err = putback.NewJournal(g.dir); err == nil {
			janitor := &exec.Cmd{Path: kernel.Self(), Args: []string{JanitorName, g.journal.Path()}, Dir: "/", Env: append(os.Environ(), "GOMAXPROCS=1"), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
			err = janitor.Start()
		}
	}
	if g.journal != nil {
		log, _ := json.Marshal(s.logSettings())
		p := putback.Pending{Workspace: s.workspace, Audit: log, Keeper: s.jail().Keeper()}
		for _, w := range g.watches {
			p.Snapshots = append(p.Snapshots, &w.snapshot)
		}
		err = errors.Join(err, g.journal.Write(p))
	}
	if err != nil && len(g.watches) > 0 { // on a full disk, rm must still run
		say(s.remarks, "if ua is killed during this command, nothing will check git's settings and the protected files: "+err.Error())
	}
}

// othersWrite tells whether another supervisor has commands that may write.
func (g *grounds) othersWrite() bool {
	return slices.ContainsFunc(putback.Journals(g.dir), func(path string) bool { return (g.journal == nil || path != g.journal.Path()) && putback.IsOpen(path) })
}

// Janitor waits for a supervisor's end, and does the checks that it has left.
func Janitor(args []string) error {
	if len(args) != 1 {
		return errors.New("only ua itself starts a janitor")
	}
	inherit(args[0], true)
	return nil
}

func inherit(journal string, wait bool) {
	dir := filepath.Dir(journal)
	putback.Inherit(journal, wait, func(p putback.Pending) {
		awaitEnd(p.Keeper, 2*time.Second) // by now the id may be another process's
		g := grounds{gitlinks: map[string]gitlinks{}}
		var err error
		if g.host, err = jail.HostFiles(); err == nil {
			g.survey, err = survey.Open(p.Workspace, surveyFile(dir), false)
		}
		if err != nil {
			return // the workspace has gone
		}
		g.survey.Refresh(2 * time.Second)
		g.survey.Secrets(g.host, authors{others: func() bool { return true }}) // what they put in the index does not count
		g.survey.Save()
		for _, snapshot := range p.Snapshots {
			for _, rejection := range snapshot.Check(g.repositories(snapshot.Roots), rejectedDir(dir)) {
				e, message := describeRejection(audit.Event{Workspace: p.Workspace}, rejection)
				leaveUntold(dir, "after ua was killed, it "+message)
				var settings auditlog.Settings
				if json.Unmarshal(p.Audit, &settings) != nil {
					continue
				} else if log, err := settings.Open(nil); err == nil {
					_, _ = log.Write(e), log.Close() // the user is told all the same
				}
			}
		}
		// Now, before the user's own edits could pass for the call's.
		_, _, _ = undo.Open(filepath.Dir(filepath.Dir(dir)), p.Workspace, undo.Limits{}).Recover(wait) // the next start reports a failure
	})
}

// leaveUntold keeps a message that nobody is there to read for the workspace's next script.
func leaveUntold(dir, message string) {
	if f, err := os.OpenFile(filepath.Join(dir, "untold"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer f.Close()
		_, _ = f.WriteString(message + "\x00") // the log has it too
	}
}

func (s *Session) tellUntold() {
	path := filepath.Join(s.grounds.dir, "untold")
	if text, err := os.ReadFile(path); err == nil && os.Remove(path) == nil {
		for message := range strings.SplitSeq(strings.TrimSuffix(string(text), "\x00"), "\x00") {
			message, _ = s.redactor.Redact(message)
			say(s.remarks, message)
		}
	}
}
