package terminal

import (
	"io"
	"os"
)

// Output wraps w, which reaches the terminal without a pty. Writes wait while
// a Dialog is open, come after what the relay has been given, and are filtered
// like the relay's. A file that is no terminal gets its bytes unchanged, and a
// nil Terminal returns w itself.
func (t *Terminal) Output(w io.Writer) io.Writer {
	if t == nil {
		return w
	}
	o := &output{t: t, w: w}
	if f, ok := w.(*os.File); !ok || isTerminal(f) {
		o.filter = &filter{screen: &t.screen}
	}
	return o
}

// isTerminal avoids File.Fd, which can change the file's status flags.
func isTerminal(f *os.File) (ok bool) {
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) {
			_, err := getModes(int(fd))
			ok = err == nil
		})
	}
	return ok
}

type output struct {
	t      *Terminal
	w      io.Writer
	filter *filter // nil for a pipe or a regular file
}

func (o *output) Write(p []byte) (int, error) {
	t := o.t
	t.mu.Lock()
	for t.asking {
		t.free.Wait()
	}
	if o.filter == nil {
		// A full pipe must not hold up questions.
		t.mu.Unlock()
		return o.w.Write(p)
	}
	defer t.mu.Unlock()
	if t.relay != nil {
		t.relay.flush()
	}
	err := withoutStops(func() error {
		_, err := o.w.Write(o.filter.append(nil, p))
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
