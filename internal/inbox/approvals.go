package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/question"
)

// Scope is how long an approval lasts.
type Scope string

// The scopes.
const (
	Once    Scope = "once"
	ThisRun Scope = "run"
	Always  Scope = "always"
	// Launch holds the classes that run unasked under `ua run` in a workspace.
	Launch Scope = "launch"
)

// Approval is a stored yes. It is a file named by its key.
type Approval struct {
	V         int           `json:"v"`
	Key       Key           `json:"key"`
	Scope     Scope         `json:"scope"`
	Given     time.Time     `json:"given"`
	Workspace string        `json:"workspace"`
	Dir       string        `json:"dir,omitempty"`
	Command   string        `json:"command,omitempty"`
	Run       string        `json:"run,omitempty"`
	Classes   []guard.Class `json:"classes,omitempty"`
}

func (in Inbox) pathOf(key Key) string { return filepath.Join(in.approvals, string(key)+".json") }

func (a Approval) expired() bool {
	return a.Scope == Once && time.Since(a.Given) > Lifetime || a.Scope == ThisRun && !isRunning(a.Run)
}

// forRun keeps the approvals of two runs apart.
func forRun(key Key, run string) Key { return KeyOf(key, run) }

func (in Inbox) grant(q Query, scope Scope) error {
	a := Approval{Key: q.Key, Scope: scope, Workspace: q.Workspace, Dir: q.Question.Dir, Command: q.Command}
	if scope != Once && q.Subject != "" {
		a.Key, a.Dir, a.Command = q.Subject, q.Workspace, q.About
	}
	var known Approval
	switch {
	case scope == ThisRun && !isRunning(q.Run):
		return errors.New("that run has ended; approve the command once or always")
	case scope == ThisRun:
		a.Key, a.Run = forRun(a.Key, q.Run), q.Run
	case load(in.pathOf(a.Key), &known) == nil && known.Scope == Always:
		return nil
	}
	return in.store(a)
}

func (in Inbox) store(a Approval) error {
	a.V, a.Given = formatVersion, time.Now().UTC().Truncate(time.Second)
	f, err := stage(in.approvals, a)
	if err != nil {
		return err
	}
	_, _ = in.Approvals() // it drops the expired ones
	return errors.Join(f.Sync(), f.Close(), os.Rename(f.Name(), in.pathOf(a.Key)))
}

// Keep stores an answer that was given on a terminal.
func (in Inbox) Keep(q Query, answer question.Answer) error { return in.grant(q, scopes[answer]) }

// Use returns the scope of the approval for a question, or "". One that was given once is then gone.
func (in Inbox) Use(q Query) Scope {
	for _, key := range []Key{forRun(cmp.Or(q.Subject, q.Key), q.Run), cmp.Or(q.Subject, q.Key), q.Key} {
		var a Approval
		if load(in.pathOf(key), &a) == nil && !a.expired() && (a.Scope != Once || os.Remove(in.pathOf(key)) == nil) {
			return a.Scope
		}
	}
	return ""
}

// Approvals returns those that still hold, oldest first.
func (in Inbox) Approvals() (approvals []Approval, err error) {
	paths, err := records(in.approvals)
	for _, path := range paths {
		var a Approval
		if failure := load(path, &a); failure != nil {
			err = errors.Join(err, unlessGone(failure))
		} else if a.expired() {
			_ = os.Remove(path) // it counts for nothing either way
		} else {
			approvals = append(approvals, a)
		}
	}
	slices.SortStableFunc(approvals, func(a, b Approval) int { return a.Given.Compare(b.Given) })
	return approvals, err
}

// Revoke removes an approval.
func (in Inbox) Revoke(id string) error {
	approvals, _ := in.Approvals() // one that cannot be read has no id
	i := slices.IndexFunc(approvals, func(a Approval) bool { return a.Key.ID() == id })
	if i < 0 {
		return fmt.Errorf("there is no approval %q; `ua approve --list` shows them", id)
	}
	return os.Remove(in.pathOf(approvals[i].Key))
}

// LaunchKey is that of a workspace's classes.
func LaunchKey(workspace string) Key { return KeyOf(Launch, workspace) }

// Classes returns what was chosen for a workspace. The error is fs.ErrNotExist if nothing was.
func (in Inbox) Classes(workspace string) ([]guard.Class, error) {
	var a Approval
	err := load(in.pathOf(LaunchKey(workspace)), &a)
	return a.Classes, err
}

// SetClasses remembers a choice.
func (in Inbox) SetClasses(workspace string, classes []guard.Class) error {
	return in.store(Approval{Key: LaunchKey(workspace), Scope: Launch, Workspace: workspace, Classes: classes})
}

// Unasked names the classes that run unasked after a choice.
func Unasked(chosen []guard.Class) string {
	names := guard.ReadOnly.String() + ", " + guard.BuildTest.String()
	for _, class := range chosen {
		names += ", " + class.String()
	}
	return names
}
