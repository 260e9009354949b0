package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/unixagent/ua/internal/wire"
)

// standardStreams returns ua's own streams for the jail, which gets no
// descriptor of any terminal: a pty stands in for the user's, and a pipe for another.
func (s *Session) standardStreams() (streams [3]*os.File, err error) {
	streams = [3]*os.File{os.Stdin, os.Stdout, os.Stderr}
	for i, stream := range streams {
		switch {
		case !term.IsTerminal(i):
			info, err := stream.Stat()
			s.pipedOut = s.pipedOut || i > 0 && err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
		case s.terminal == nil:
			err = errors.New("cannot open the terminal to relay it")
		case s.terminal.Is(i):
			streams[i], err = s.pty()
		default:
			streams[i], err = s.pipeFor(stream)
		}
		if err != nil {
			return streams, err
		}
	}
	return streams, nil
}

func (s *Session) closeStreams() {
	if s.drainErrors != nil {
		s.drainErrors()
	}
	wire.CloseAll(s.diverted)
	s.copying.Wait()
	if s.relay != nil {
		s.relay.Close()
	}
}

func (s *Session) pty() (_ *os.File, err error) {
	if s.relay == nil {
		if s.relay, err = s.terminal.Relay(); err == nil {
			err = s.relay.StartRestorer()
		}
		if err != nil {
			return nil, fmt.Errorf("making a terminal for the jail: %w", err)
		}
	}
	return s.relay.Slave(), nil
}

func (s *Session) pipeFor(other *os.File) (*os.File, error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	if other == os.Stdin {
		go func() {
			_, _ = io.Copy(to, other) // closing the pipe is the end of input, whatever the cause
			to.Close()
		}()
		return from, nil
	}
	s.diverted = append(s.diverted, to)
	s.copying.Go(func() {
		_, _ = io.Copy(s.terminal.Output(other), from) // closing the pipe tells the writer of a failure
		from.Close()
	})
	return to, nil
}
