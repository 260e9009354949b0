package prompt

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

const forever = -time.Millisecond

var errNoInput = errors.New("no input yet")

// input reads descriptor 0 a byte at a time, so that what follows a command
// stays in the kernel for whichever program reads next.
type input struct {
	ctx      context.Context
	wake     *os.File // readable after a resize, and once ctx has ended
	onResize func()
	close    func()
}

func openInput(ctx context.Context) (*input, error) {
	wake, ring, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, unix.SIGWINCH)
	go func() {
		defer ring.Close()
		for {
			select {
			case <-resized:
				_, _ = ring.Write([]byte{0}) // fails only once nobody reads
			case <-ctx.Done():
				return
			}
		}
	}()
	return &input{ctx: ctx, wake: wake, onResize: func() {}, close: func() {
		signal.Stop(resized)
		cancel()
		wake.Close()
	}}, nil
}

// next returns one byte, or errNoInput if none comes within limit.
func (in *input) next(limit time.Duration) (byte, error) {
	var buf [1]byte
	for in.ctx.Err() == nil {
		fds := []unix.PollFd{{Fd: int32(in.wake.Fd()), Events: unix.POLLIN}, {Fd: int32(unix.Stdin), Events: unix.POLLIN}}
		n, err := kernel.Poll(fds, limit)
		switch {
		case err != nil:
		case n == 0:
			return 0, errNoInput
		case fds[0].Revents != 0:
			if n, _ := in.wake.Read(buf[:]); n > 0 {
				in.onResize()
			}
		default:
			if n, err = unix.Read(unix.Stdin, buf[:]); n == 1 {
				return buf[0], nil
			} else if err == nil {
				return 0, io.EOF
			}
		}
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			return 0, err
		}
	}
	return 0, in.ctx.Err()
}
