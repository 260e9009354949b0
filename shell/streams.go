package shell

import (
	"context"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
)

// streams are a program's standard descriptors. Where the interpreter's stream
// is no file, as in a command substitution, a pipe stands in for it.
type streams struct {
	fds     []uintptr
	opened  []*os.File
	copying sync.WaitGroup
}

// closedFD makes ForkExec close that descriptor in the program.
const closedFD = ^uintptr(0)

func (f *frame) programStreams(more map[int]*os.File) (st *streams, err error) {
	st = &streams{fds: []uintptr{closedFD, closedFD, closedFD}}
	if stdin, ok := f.hc.Stdin.(*os.File); ok {
		st.fds[0] = stdin.Fd()
	}
	if st.fds[1], err = st.output(f.hc.Stdout); err == nil {
		if st.fds[2] = st.fds[1]; f.hc.Stderr != f.hc.Stdout {
			st.fds[2], err = st.output(f.hc.Stderr)
		}
	}
	if err != nil {
		wire.CloseAll(st.opened)
		return nil, err
	}
	for fd, file := range more {
		for len(st.fds) <= fd {
			st.fds = append(st.fds, closedFD)
		}
		st.fds[fd] = file.Fd()
	}
	return st, nil
}

// holdStreams returns copies of the command's streams for a job. Without job
// control, a job does not read the shell's own input.
func (f *frame) holdStreams() (stdin io.Reader, stdout, stderr io.Writer, held []*os.File, err error) {
	streams := []any{f.hc.Stdin, f.hc.Stdout, f.hc.Stderr}
	for i, stream := range streams {
		file, ok := stream.(*os.File)
		if !ok {
			continue
		}
		if i == 0 && file == f.stdin && f.tty == nil {
			file, err = os.Open(os.DevNull)
		} else {
			file, err = duplicate(file)
		}
		if err != nil {
			wire.CloseAll(held)
			return nil, nil, nil, nil, err
		}
		streams[i], held = file, append(held, file)
	}
	stdin, _ = streams[0].(io.Reader)
	return stdin, streams[1].(io.Writer), streams[2].(io.Writer), held, nil
}

func duplicate(file *os.File) (*os.File, error) { return duplicateFD(file.Fd()) }

func duplicateFD(fd uintptr) (*os.File, error) {
	copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(copied), "stream"), nil
}

// inMemory returns a file that holds text and has no name in the jail.
func inMemory(text string) (*os.File, error) {
	file, err := kernel.Nameless("script")
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteAt([]byte(text), 0); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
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
