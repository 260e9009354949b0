package shell

import (
	"context"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/wire"
)

// interruptibleStdin returns the standard input for builtins. A terminal is
// opened anew without blocking, so that Ctrl-C can end a read, while programs
// keep the blocking descriptor that they expect.
func interruptibleStdin() *os.File {
	if _, err := unix.IoctlGetInt(0, unix.TIOCGSID); err != nil || !term.IsTerminal(0) {
		return os.Stdin
	}
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.Stdin
	}
	return os.NewFile(uintptr(fd), "/dev/stdin")
}

// streams are a program's standard descriptors. Where the interpreter's stream
// is no file, as in a command substitution, a pipe stands in for it.
type streams struct {
	fds     [3]uintptr
	opened  []*os.File
	copying sync.WaitGroup
}

// closedFD makes ForkExec close that descriptor in the program.
const closedFD = ^uintptr(0)

func (s *shell) programStreams(hc interp.HandlerContext, background bool) (*streams, error) {
	st := &streams{fds: [3]uintptr{closedFD}}
	stdin, _ := hc.Stdin.(*os.File)
	switch {
	case stdin == s.stdin && background:
		null, err := os.Open(os.DevNull)
		if err != nil {
			return nil, err
		}
		st.fds[0], st.opened = null.Fd(), append(st.opened, null)
	case stdin == s.stdin:
		st.fds[0] = 0
	case stdin != nil:
		st.fds[0] = stdin.Fd()
	}
	var err error
	if st.fds[1], err = st.output(hc.Stdout); err == nil {
		if st.fds[2] = st.fds[1]; hc.Stderr != hc.Stdout {
			st.fds[2], err = st.output(hc.Stderr)
		}
	}
	if err != nil {
		wire.CloseAll(st.opened)
		return nil, err
	}
	return st, nil
}

func (st *streams) output(w io.Writer) (uintptr, error) {
	if f, ok := w.(*os.File); ok {
		return f.Fd(), nil
	}
	if w == io.Discard { // the interpreter's >&-
		return closedFD, nil
	}
	from, to, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	st.opened = append(st.opened, to)
	st.copying.Go(func() {
		_, _ = io.Copy(w, from) // closing the pipe tells the program of a failure
		from.Close()
	})
	return to.Fd(), nil
}

// drain waits, as bash does, until all who hold the pipes have closed them.
func (st *streams) drain(ctx context.Context) {
	if len(st.opened) == 0 {
		return
	}
	wire.CloseAll(st.opened)
	done := make(chan struct{})
	go func() {
		st.copying.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}
