package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/wire"
)

// Call is a shell's command line, for a thin client to pass on.
type Call struct {
	Name   string
	Setup  wire.Setup
	Script Script
	Misuse string // what is wrong with the arguments, if anything

	flags flags
	bare  bool
}

// Client is a ua that hands its streams to a shared supervisor and waits.
type Client struct {
	conn  *wire.Conn
	pty   []*os.File
	asks  bool    // questions may come to its terminal
	local Session // for the streams alone
}

// errTurnedAway tells that a supervisor ended before it took a call.
var errTurnedAway = errors.New("the supervisor has gone")

// Visit announces a call to the supervisor at conn. The client is nil if the
// call is not one for it.
func Visit(conn *wire.Conn, call Call) (*Client, error) {
	h := hello{
		Wants: toCall, Name: call.Name, Origin: call.Setup.Origin, Login: call.Setup.Login, File: call.Script.File, Misuse: call.Misuse,
		Env: os.Environ(), Parent: os.Getppid(), Flags: call.flags,
		Terminal: term.IsTerminal(0) || term.IsTerminal(1) || term.IsTerminal(2),
	}
	if call.Script.Text != nil {
		h.Text = *call.Script.Text
	}
	var err error
	if h.Dir, err = os.Getwd(); err != nil {
		return nil, fmt.Errorf("finding the current directory: %w", err)
	}
	var reply hubSays
	c := &Client{conn: conn, asks: call.bare}
	// A supervisor that has hung up may have said why, or run the call already.
	if err = conn.Send(h); !errors.Is(err, wire.ErrTooLarge) {
		c.pty, err = conn.Receive(&reply)
	}
	if err == nil && reply.Op == welcome {
		return c, nil
	}
	conn.Close()
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errTurnedAway, err)
	case reply.Op == finished:
		return nil, errors.New(reply.Message)
	}
	return nil, nil
}

// Shell runs the call. Its processes end if this one is killed.
func (c *Client) Shell(setup wire.Setup, script Script) (Exit, error) {
	s := &c.local
	defer s.closeStreams()
	if c.asks || len(c.pty) == 2 {
		s.terminal = terminal.Open()
	}
	if len(c.pty) == 2 && s.terminal != nil {
		var err error
		if s.relay, err = s.terminal.RelayTo(c.pty[0], c.pty[1]); err == nil {
			err = s.relay.StartRestorer()
		}
		if err != nil {
			return Exit{}, fmt.Errorf("making a terminal for the jail: %w", err)
		}
	}
	streams, err := s.standardStreams()
	if err != nil {
		return Exit{}, err
	}
	setup.Umask = unix.Umask(0)
	unix.Umask(setup.Umask)
	start := clientSays{Op: begin, Setup: setup, CanAsk: c.asks && s.terminal != nil, Piped: s.pipedOut}
	if setup.Kind == wire.OneScript && setup.Origin == wire.FromStdin {
		if start.Text, err = script.Read(nil); err != nil {
			say(os.Stderr, err.Error())
			return Exit{Status: ReadStatus(err)}, nil
		}
	}
	signals := make(chan os.Signal, 8)
	_ = c.conn.Send(start, streams[:]...) // await notices a supervisor that has gone
	// Only now, while the worker starts: it takes two threads. A signal before that ends the call.
	s.catch(signals, shellSignals...)
	go c.forward(signals)
	return c.await()
}

func (c *Client) await() (Exit, error) {
	s := &c.local
	for {
		var m hubSays
		if _, err := c.conn.Receive(&m); err != nil {
			if errors.Is(err, io.EOF) || errors.Is(err, unix.ECONNRESET) {
				err = errors.New("the supervisor has gone, and the command with it")
			}
			return Exit{}, err
		}
		switch m.Op {
		case asking:
			ctx, withdraw := context.WithCancel(context.Background())
			s.asker.mu.Lock()
			s.asker.withdraw = withdraw
			s.asker.mu.Unlock()
			go c.answer(ctx, m.Question)
		case withdrawn:
			s.asker.cancel()
		case suspend:
			c.suspend()
		case finished:
			if m.Message != "" {
				return Exit{}, errors.New(m.Message)
			}
			m.Exit.Typed = m.Exit.Typed && s.relay != nil && s.relay.Interrupted()
			return m.Exit, nil
		}
	}
}

func (c *Client) answer(ctx context.Context, q question.Question) {
	m := clientSays{Op: answered}
	var err error
	if m.Answer, m.Edited, err = question.Ask(ctx, c.local.terminal, q); err != nil {
		m.Error = err.Error()
	}
	_ = c.conn.Send(m) // await notices a supervisor that has gone
}

func (c *Client) forward(signals <-chan os.Signal) {
	for sig := range signals {
		if sig == unix.SIGTSTP {
			c.suspend()
		} else {
			c.signal(sig.(syscall.Signal))
		}
	}
}

func (c *Client) signal(sig syscall.Signal) {
	_ = c.conn.Send(clientSays{Op: signalled, Signal: int(sig)}) // await notices a supervisor that has gone
}

// suspend stops the call and the client together, until the user's shell continues it.
func (c *Client) suspend() {
	defer c.signal(unix.SIGCONT)
	if t := c.local.terminal; t != nil {
		c.signal(unix.SIGSTOP)
		t.Suspend()
	}
}
