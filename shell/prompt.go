package shell

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/prompt"
)

// prompt reads one complete command from the terminal. It returns nothing to
// run after Ctrl-C, and ends the shell at the end of input.
func (s *shell) prompt(order wire.Order) *wire.Request {
	status := order.Status
	s.early.CompareAndSwap(int32(unix.SIGINT), 0)
	if s.editor == nil {
		s.editor = prompt.New(order.History)
	}
	sc := newScript(0, false)
	// The interpreter never saw a line that was refused.
	s.lastStatus = status
	if set, err := syntax.NewParser().Parse(strings.NewReader(fmt.Sprintf("(builtin exit %d) && :", status)), ""); err == nil {
		_ = s.runner.Run(sc.ctx, set)
	}
	sc.prompting = true
	s.current.Store(sc)
	s.catchUp(sc)
	text, err := s.editor.Read(sc.ctx, prompt.View{Dir: s.runner.Dir, Home: s.runner.Vars["HOME"].String(), Path: s.runner.Vars["PATH"].String(), Status: status, Jailed: s.setup.Jailed, Complete: complete})
	s.current.Store(nil)
	end, stopped := sc.ending()
	sc.cancel(nil)
	switch {
	case stopped && end.exits:
		return s.exit(end)
	case stopped || errors.Is(err, prompt.ErrInterrupt):
		text = ""
	case err != nil && text == "":
		fmt.Fprintln(os.Stderr, "exit")
		return s.exit(ending{status: s.lastStatus})
	}
	return &wire.Request{Op: wire.Line, Text: text, Typed: text}
}

func complete(text string) bool {
	line := strings.TrimSuffix(text, "\n")
	if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return !syntax.IsIncomplete(err)
	}
	closed := true
	syntax.Walk(file, func(node syntax.Node) bool {
		if r, ok := node.(*syntax.Redirect); ok && (r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc) {
			closed = closed && r.ClosePos.IsValid()
		}
		return closed
	})
	return closed
}
