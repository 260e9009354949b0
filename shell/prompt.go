package shell

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/expand"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
	"github.com/unixagent/ua/shell/internal/prompt"
)

// prompt reads one whole command. It returns nothing to run after Ctrl-C, and
// ends the shell at the end of input.
func (s *shell) prompt(order wire.Order) *wire.Request {
	if s.prompts++; s.interactive.Load() {
		s.early.CompareAndSwap(int32(unix.SIGINT), 0)
	}
	var typed, text string
	var readErr error
	s.left = false
	end, stuck := s.run(newScript(wire.Order{}), func(f *frame) error {
		if s.interactive.Load() {
			typed, readErr = f.readTyped(order)
		} else {
			typed, readErr = f.readStreamed()
		}
		if text = typed; f.vars.option("expand_aliases") {
			text = dialect.ExpandAliases(typed, f.vars.alias)
		}
		if errors.Is(readErr, io.EOF) && f.warnOfStoppedJobs() {
			readErr = nil
		}
		// The interpreter never saw a line that was refused, so this sets $?.
		return exitStatus(order.Status)
	})
	switch {
	case stuck || end.exits || end.signal != 0 && !s.interactive.Load():
		return s.exit(end)
	case end.signal != 0 || errors.Is(readErr, prompt.ErrInterrupt):
		return &wire.Request{Op: wire.Line}
	case readErr != nil && typed == "":
		if s.interactive.Load() {
			fmt.Fprintln(os.Stderr, "exit")
		}
		return s.exit(ending{status: order.Status})
	}
	return &wire.Request{Op: wire.Line, Typed: typed, Text: text}
}

func (f *frame) readTyped(order wire.Order) (string, error) {
	if f.editor == nil {
		f.editor = prompt.New(order.History)
	}
	f.reportJobs()
	return f.editor.Read(f.ctx, prompt.View{
		Dir: f.hc.Dir, Home: f.vars.get("HOME"), Path: f.vars.get("PATH"), Status: order.Status, Jailed: f.setup.Jailed,
		Commands: f.commandNames(), Variables: slices.Collect(maps.Keys(f.vars.all())), Getenv: f.vars.get, Complete: dialect.Complete,
	})
}

// readStreamed takes no more than the command: what follows is its standard input.
func (f *frame) readStreamed() (string, error) {
	const line = dialect.Mark + "line"
	var text strings.Builder
	for text.Len() < wire.MaxScriptRead {
		call := f.forBuiltin("read", "-r")
		call.Stdin, call.Vars = os.Stdin, renaming{f.vars, "REPLY", line}
		err := builtin.Lookup("read")(call)
		if text.WriteString(f.vars.get(line)); err != nil {
			return text.String(), io.EOF
		}
		if text.WriteByte('\n'); dialect.Complete(text.String()) {
			break
		}
	}
	return text.String(), nil
}

// renaming keeps a builtin that the shell uses for itself from changing a script's variable.
type renaming struct {
	variables
	from, to string
}

func (r renaming) Set(name string, v expand.Variable) error {
	if name == r.from {
		name = r.to
	}
	return r.variables.Set(name, v)
}

// history lists the last commands, or all of them.
func (f *frame) history(args []string) error {
	if f.editor == nil || len(args) > 1 || len(args) == 1 && number(args[0]) <= 0 {
		return builtin.Unsupported("`history`, but for listing at the prompt")
	}
	commands, first := f.editor.History(), 0
	if len(args) == 1 {
		first = max(0, len(commands)-number(args[0]))
	}
	var out strings.Builder
	for i, command := range commands[first:] {
		fmt.Fprintf(&out, "%5d  %s\n", first+i+1, command)
	}
	return f.forBuiltin("history").Print(out.String())
}
