package shell

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
)

// open opens the file of a redirection, a source or a $(<file), under the
// grant that it needs and no wider.
func (s *shell) open(ctx context.Context, name string, flags int, _ os.FileMode) (io.ReadWriteCloser, error) {
	hc := interp.HandlerCtx(ctx)
	switch name {
	case "":
		return nil, openError(name, unix.ENOENT)
	case os.DevNull:
		return os.OpenFile(name, flags&unix.O_ACCMODE, 0)
	case "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0":
		if hc.Stdin == s.stdin {
			return share(name, os.Stdin)
		}
		return share(name, hc.Stdin)
	case "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1":
		return share(name, hc.Stdout)
	case "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2":
		return share(name, hc.Stderr)
	}
	path := fspath.Join(hc.Dir, name)
	if flags&unix.O_ACCMODE == unix.O_RDONLY {
		if s.setup.TellReads {
			if _, err := s.ask(ctx, hc, wire.Request{Op: wire.MayRead, Path: path}); err != nil {
				return nil, err
			}
		}
		return s.openUnder(hc, nil, name, path, flags)
	}
	p, err := s.ask(ctx, hc, wire.Request{Op: wire.MayWrite, Path: path, Truncate: flags&os.O_TRUNC != 0})
	if errors.Is(err, errSkipped) {
		return nil, openError(name, errors.New("skipped"))
	} else if err != nil {
		return nil, err
	}
	f, err := s.openUnder(hc, p.grant, name, path, flags)
	s.finish(p, statusOf(err))
	return f, err
}

func (s *shell) openUnder(hc interp.HandlerContext, grant []*os.File, name, path string, flags int) (io.ReadWriteCloser, error) {
	f, err := s.cell.Open(grant, path, flags, s.umaskOf(hc))
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, openError(name, failure.Err)
	} else if err != nil {
		return nil, err
	}
	return f, nil
}

// openError reads "ua: NAME: Reason". The interpreter goes on only after this type.
func openError(name string, cause error) error {
	return &fs.PathError{Op: "ua:", Path: name, Err: errors.New(describe(cause))}
}

// share returns one of the command's own streams as a file that can be closed
// without closing the stream.
func share(name string, stream any) (io.ReadWriteCloser, error) {
	switch stream := stream.(type) {
	case *os.File:
		fd, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, openError(name, err)
		}
		return os.NewFile(uintptr(fd), name), nil
	case io.Writer:
		return &sharedWriter{stream}, nil
	}
	return nil, openError(name, unix.EBADF)
}

type sharedWriter struct{ io.Writer }

func (*sharedWriter) Read([]byte) (int, error) { return 0, io.EOF }
func (*sharedWriter) Close() error             { return nil }
