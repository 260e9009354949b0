package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/llm"
)

// console is the user's own interactive shell: what it has beyond a loop of
// prompts. It outlives a worker that the start-up file or a model has ended.
type console struct {
	s *Session
	w *worker
	// typed tells that lines come from a person. In a file or a pipe a comment
	// is only a comment, and nothing is history.
	typed    bool
	history  historyFile // empty if none is kept
	recalled *worker     // the last one that was sent the history
	recent   *llm.Transcript
	model    *llm.Model // nil until the first instruction
}

func newConsole(w *worker) *console {
	c := &console{s: w.s, w: w, recent: &llm.Transcript{}, typed: w.s.relay != nil && term.IsTerminal(unix.Stdin)}
	if c.typed {
		c.history = historyFile(filepath.Join(c.s.Config.DataDir, "history.jsonl"))
	}
	return c
}

// serve runs the shell until it ends, and returns its last report.
func (c *console) serve() wire.Request {
	next, report := c.startUp()
	for report.Op != wire.Exited {
		if c.recalled != c.w {
			c.recalled, next.History = c.w, c.recall()
		}
		line := c.w.order(next)
		if line.Op != wire.Line {
			return line
		}
		typed := cmp.Or(line.Typed, line.Text)
		c.remember(typed)
		if instruction, ok := instructionOf(typed); ok && c.typed {
			next, report = c.instruct(instruction)
		} else {
			next, report = c.run(typed, line.Text, next.Status)
		}
	}
	return report
}

// run runs a line, and keeps it and its output for a model to see.
func (c *console) run(typed, script string, lastStatus int) (wire.Order, wire.Request) {
	if !c.typed || strings.TrimSpace(typed) == "" {
		return c.w.runLine(wire.Interactive, script, c.w.source, lastStatus)
	}
	if !strings.HasPrefix(typed, " ") {
		fmt.Fprintln(c.recent, "$", strings.TrimSuffix(typed, "\n"))
	}
	// The prompt is left out, since it is drawn again for every key.
	var end lineEnd
	c.s.relay.Tap(func(output []byte) bool {
		_, _ = c.recent.Write(output) // it cannot fail
		end.note(output)
		return true
	})
	next, report := c.w.runLine(wire.Interactive, script, c.w.source, lastStatus)
	c.s.relay.Tap(nil)
	fmt.Fprint(c.recent, end.missing())
	if next.Message != "" {
		fmt.Fprintln(c.recent, next.Message)
	}
	return next, report
}

// lineEnd knows whether output has stopped within a line.
type lineEnd struct{ open bool }

func (e *lineEnd) note(output []byte) {
	if len(output) > 0 {
		e.open = output[len(output)-1] != '\n'
	}
}

func (e *lineEnd) missing() string {
	if e.open {
		return "\n"
	}
	return ""
}

func (c *console) recall() []string {
	if c.history == "" {
		return nil
	}
	commands, err := c.history.load()
	c.checkHistory(err)
	return commands
}

// remember leaves out a command with a secret: redacted, it could not run again.
func (c *console) remember(command string) {
	if c.history == "" || strings.HasPrefix(command, " ") || strings.TrimSpace(command) == "" {
		return
	}
	if _, kinds := c.s.redactor.Redact(command); len(kinds) == 0 {
		c.checkHistory(c.history.add(strings.TrimRight(command, "\n")))
	}
}

func (c *console) checkHistory(err error) {
	if err != nil {
		c.history = ""
		say(c.s.remarks, "this shell's history is not saved: "+err.Error())
	}
}

// replace starts a new shell for one that ended against the user's wish.
func (c *console) replace() error {
	s := c.s
	w, err := s.startAgain(func() (*worker, error) {
		streams, err := s.standardStreams()
		if err != nil {
			return nil, err
		}
		return s.startShell(c.w.setup, streams, c.w.source)
	})
	if err != nil {
		return err
	}
	c.w = w
	// Shell passes signals on to the first worker only.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, slices.DeleteFunc([]os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}, signal.Ignored)...)
	go s.forward(signals, w, new(atomic.Int32))
	return nil
}
