package shell

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/wire"
)

// prompt reads one complete command from the terminal. It returns nothing to
// run after Ctrl-C, and ends the shell at the end of input.
func (s *shell) prompt(status int) *wire.Request {
	sc := newScript(0, false)
	// The interpreter never saw a line that was refused.
	s.lastStatus = status
	if set, err := syntax.NewParser().Parse(strings.NewReader(fmt.Sprintf("(builtin exit %d) && :", status)), ""); err == nil {
		_ = s.runner.Run(sc.ctx, set)
	}
	sc.prompting = true
	s.current.Store(sc)
	s.catchUp(sc)
	text, err := s.readCommand(sc.ctx)
	s.current.Store(nil)
	end, stopped := sc.ending()
	sc.cancel(nil)
	switch {
	case stopped && end.exits:
		return s.exit(end)
	case stopped:
		fmt.Fprintln(os.Stderr)
		text = ""
	case err != nil && text == "":
		fmt.Fprintln(os.Stderr, "exit")
		return s.exit(ending{status: s.lastStatus})
	}
	return &wire.Request{Op: wire.Line, Text: text}
}

func (s *shell) readCommand(ctx context.Context) (string, error) {
	_ = s.stdin.SetReadDeadline(time.Time{})
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = s.stdin.SetReadDeadline(time.Now())
		close(woken)
	})
	defer func() {
		if !stop() {
			<-woken
			_ = s.stdin.SetReadDeadline(time.Time{})
		}
	}()
	fmt.Fprintf(os.Stderr, "ua:%s$ ", terminal.Escape(filepath.Base(s.runner.Dir)))
	var text strings.Builder
	// One byte at a time: what follows the command is its standard input.
	for b := make([]byte, 1); ; {
		if _, err := s.stdin.Read(b); err != nil {
			return text.String(), err
		}
		if text.WriteByte(b[0]); b[0] != '\n' {
			continue
		}
		if complete(text.String()) {
			return text.String(), nil
		}
		fmt.Fprint(os.Stderr, "> ")
	}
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
