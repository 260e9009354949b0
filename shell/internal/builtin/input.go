package builtin

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

const (
	// pollInterval bounds how long a wait for input outlasts its context.
	pollInterval = 50 * time.Millisecond
	// hereDocumentDelay allows for the goroutine that fills a here-document's pipe.
	hereDocumentDelay = 10 * time.Millisecond

	minBlock, maxBlock = 256, 64 << 10
)

// input reads a descriptor that programs share. It reads ahead only in a regular
// file, where release seeks back, or if it is greedy.
type input struct {
	ctx      context.Context
	file     *os.File
	regular  bool
	greedy   bool      // everything will be used
	deadline time.Time // zero if there is none
	waiting  int       // bytes known to be readable without blocking
	block    []byte
	unused   []byte // of block
}

func (c *Call) input() *input {
	st, _ := statStream(c.Stdin)
	return &input{ctx: c.Ctx, file: c.Stdin, regular: st.Mode&unix.S_IFMT == unix.S_IFREG}
}

// hasInput reports whether a read would not block.
func (c *Call) hasInput() bool {
	var patience time.Duration
	if st, _ := statStream(c.Stdin); st.Mode&unix.S_IFMT == unix.S_IFIFO {
		patience = hereDocumentDelay
	}
	for {
		err := withDescriptor(c.Stdin, func(fd int) error { return poll(fd, patience) })
		if !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

// checkDescriptor checks the value of -u.
func (c *Call) checkDescriptor(text string) error {
	switch fd, ok := integer(text); {
	case !ok || fd < 0:
		return c.Fail(1, "%s: invalid file descriptor specification", text)
	case fd > 0:
		return Unsupported(c.Args[0] + " -u with a descriptor other than 0")
	case c.Stdin == nil:
		return c.Fail(1, "0: invalid file descriptor: Bad file descriptor")
	}
	return nil
}

// next returns a byte, io.EOF, os.ErrDeadlineExceeded, an errno or the context's error.
func (in *input) next() (byte, error) {
	for len(in.unused) == 0 {
		if err := in.ctx.Err(); err != nil {
			return 0, err
		}
		if err := withDescriptor(in.file, in.fill); err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.EAGAIN) {
			return 0, err
		}
	}
	b := in.unused[0]
	in.unused = in.unused[1:]
	return b, nil
}

func (in *input) fill(fd int) error {
	if !in.regular && in.waiting <= 0 {
		if err := in.wait(fd); err != nil {
			return err
		}
	}
	size := 1
	if in.regular || in.greedy {
		size = min(max(2*len(in.block), minBlock), maxBlock)
	}
	if size != len(in.block) {
		in.block = make([]byte, size)
	}
	n, err := unix.Read(fd, in.block)
	if err != nil {
		in.waiting = 0
		return err
	}
	if n == 0 {
		return io.EOF
	}
	in.unused, in.waiting = in.block[:n], in.waiting-n
	return nil
}

// wait returns EAGAIN if nothing has come within pollInterval.
func (in *input) wait(fd int) error {
	patience := pollInterval
	if !in.deadline.IsZero() {
		if patience = min(patience, time.Until(in.deadline)); patience <= 0 {
			return os.ErrDeadlineExceeded
		}
	}
	if err := poll(fd, patience); err != nil {
		return err
	}
	in.waiting, _ = unix.IoctlGetInt(fd, kernel.Unread)
	return nil
}

func poll(fd int, patience time.Duration) error {
	n, err := kernel.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, patience)
	if err == nil && n == 0 {
		// The writing end of a pipe never becomes readable.
		if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); flags&unix.O_ACCMODE == unix.O_WRONLY {
			return unix.EBADF
		}
		return unix.EAGAIN
	}
	return err
}

// release gives back what was read ahead.
func (in *input) release() {
	if in.regular && len(in.unused) > 0 {
		_, _ = in.file.Seek(-int64(len(in.unused)), io.SeekCurrent)
	}
	in.unused = nil
}
