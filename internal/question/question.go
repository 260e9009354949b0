// Package question asks the user to approve scripts. What it shows is what
// runs: scripts, reasons and notes are untrusted, and appear only escaped and
// indented. Only a key typed after the question appeared answers it.
package question

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/terminal"
)

// Item is one script to approve.
type Item struct {
	Script  string
	Verdict guard.Verdict
	Notes   []string // further lines, such as what would be lost
}

// Question covers all of its items with one answer.
type Question struct {
	Items   []Item
	Dir     string
	Lasting bool   // it offers Always, unless it is privileged
	Remote  bool   // it is asked away from its shell: Lasting then offers ThisRun too
	From    string // who asks, if that is not plain
	Single  bool   // one command in mid-run, which offers neither Step nor Edit
	Sum     bool   // a yes takes the result of a small one
	// OffersUndoable adds the answer Undoable.
	OffersUndoable bool
	Timeout        time.Duration // of silence; zero waits for ever
}

// Answer is what the user chose. Its zero value approves nothing.
type Answer int

// The answers.
const (
	Silence Answer = iota
	Yes
	Step
	Edit
	Skip
	Quit
	Always   // yes, and to the same programs and classes for the rest of this shell; if Remote, to the same command in this workspace
	ThisRun  // yes, and to the same command for as long as the agent runs
	Undoable // yes, and to every write in this workspace that can be undone
)

func (a Answer) String() string {
	return [...]string{"silence", "yes", "step", "edit", "skip", "quit", "always", "run", "undoable"}[a]
}

// ErrBackground tells that another job has the terminal, so nobody can be asked.
var ErrBackground = terminal.ErrBackground

const (
	ctrlC = 0x03
	ctrlD = 0x04
)

// Ask shows q and waits for the answer, behind any question that is open. With
// Edit it returns one script for each item. It fails if ctx ends, if the
// terminal is lost, or with ErrBackground.
func Ask(ctx context.Context, t *terminal.Terminal, q Question) (a Answer, edited []string, err error) {
	if t == nil {
		return Silence, nil, terminal.ErrLost
	}
	d, err := t.Dialog(ctx, q.Timeout)
	if errors.Is(err, terminal.ErrSilence) {
		return Silence, nil, nil
	} else if err != nil {
		return Silence, nil, err
	}
	defer d.Close()

	s := session{Question: q, dialog: d}
	a, edited, err = s.ask()
	switch {
	case err == nil:
		return a, edited, nil
	case errors.Is(err, io.EOF):
		s.print("quit\n")
		return Quit, nil, nil
	case errors.Is(err, terminal.ErrSilence):
		s.print("\nua: no answer, so nothing is approved\n")
		return Silence, nil, nil
	}
	s.print("\n")
	return Silence, nil, err
}

// session is a question on the screen. Its methods return io.EOF for Ctrl-C
// and Ctrl-D, as the line editor does.
type session struct {
	Question
	dialog *terminal.Dialog
}

// print leaves a lost terminal for the next read to report.
func (s session) print(text string) {
	_, _ = io.WriteString(s.dialog, strings.ReplaceAll(text, "\n", "\r\n"))
}

func (s session) ask() (Answer, []string, error) {
	columns, rows := s.dialog.Size()
	colour := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	s.print(layout{columns: columns, rows: rows, colour: colour}.render(s.Question))
	read := s.readKey
	if s.privileged() {
		read = s.readWord
	}
	for {
		a, err := read()
		if err == nil && a == Yes && s.Sum {
			a, err = s.confirmBySum()
		}
		if err != nil || a != Edit {
			return a, nil, err
		}
		if edited, err := s.edit(); err != nil || edited != nil {
			return Edit, edited, err
		}
	}
}

// privileged looks at each command, because network outranks it in a label.
func (q Question) privileged() bool {
	return slices.ContainsFunc(q.Items, func(item Item) bool { return item.Verdict.Class == guard.Privileged }) ||
		q.has(func(c guard.Command) bool { return c.Class == guard.Privileged })
}

func (q Question) has(such func(guard.Command) bool) bool {
	return slices.ContainsFunc(q.Items, func(item Item) bool { return slices.ContainsFunc(item.Verdict.Commands, such) })
}

// otherKeys lists the answers beside Yes.
func (q Question) otherKeys() string {
	keys := "[n] skip  [q] quit"
	if !q.Single {
		keys = "[s] step  [e] edit  " + keys
	}
	switch {
	case q.offersAlways() && q.Remote:
		keys = "[r] for this run  [a] always, in this workspace  " + keys
	case q.offersAlways():
		keys = "[a] always, in this shell  " + keys
	}
	return keys
}

func (q Question) offersAlways() bool { return q.Lasting && !q.privileged() }

func (q Question) offersUndoable() bool { return q.OffersUndoable && !q.privileged() }

func (q Question) otherAnswer(key string) (a Answer, ok bool) {
	switch key {
	case "a":
		return Always, q.offersAlways()
	case "r":
		return ThisRun, q.offersAlways() && q.Remote
	case "u":
		return Undoable, q.offersUndoable()
	case "s":
		return Step, !q.Single
	case "e":
		return Edit, !q.Single
	case "n":
		return Skip, true
	case "q":
		return Quit, true
	}
	return Skip, false
}

func (s session) readKey() (Answer, error) {
	yes := "[y] all"
	if s.Remote {
		yes = "[y] once"
	} else if s.Single {
		yes = "[y] yes"
	}
	s.print("Run? " + yes + "  " + s.otherKeys() + ": ")
	for {
		key, err := s.dialog.ReadKey()
		if err != nil {
			return Silence, err
		}
		if key.Typed == ctrlC || key.Typed == ctrlD {
			return Quit, io.EOF
		}
		a, ok := s.otherAnswer(string(key.Typed))
		if key.Typed == 'y' {
			a, ok = Yes, true
		}
		if !ok {
			continue
		}
		rest := a.String()[1:]
		if a == Skip {
			rest = "o"
		}
		s.dialog.Discard(rest + "\r\n")
		s.print(a.String() + "\n")
		return a, nil
	}
}

func (s session) readWord() (Answer, error) {
	s.print("Type yes to run, or " + s.otherKeys() + ", then Enter.\n")
	line, err := (&lineEditor{dialog: s.dialog}).read("Run? ")
	if err != nil {
		return Silence, err
	}
	line = strings.TrimSpace(line)
	if line == "yes" {
		return Yes, nil
	}
	if a, ok := s.otherAnswer(line); ok {
		return a, nil
	}
	s.print("ua: skipped: only the word yes approves a privileged command\n")
	return Skip, nil
}
