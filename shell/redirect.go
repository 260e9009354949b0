package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// open opens the file of a redirection, or calls a hook from within a word.
func (s *shell) open(ctx context.Context, name string, flags int, _ os.FileMode) (io.ReadWriteCloser, error) {
	f := s.frame(ctx)
	if name == stubFile {
		return &pseudoFile{Reader: strings.NewReader(evaluateStub)}, nil
	}
	if f.r.Exited() {
		// Expanding the name has failed, and ended the command.
		f.vars.put(dialect.Value, "")
		return &pseudoFile{Writer: io.Discard}, nil
	}
	name, clobbers := strings.CutSuffix(name, dialect.Clobber)
	name, unquoted := strings.CutSuffix(name, dialect.Unquoted)
	if strings.HasPrefix(name, dialect.Mark) {
		err := f.inlineHook(name)
		if gap, ok := errors.AsType[builtin.Unsupported](err); ok {
			err = s.cannot(ctx, string(gap))
		}
		return &pseudoFile{}, err
	}
	if unquoted {
		fields := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(cmp.Or(f.vars.get("IFS"), " \t\n"), r) })
		if len(fields) != 1 {
			return nil, openError(name, errors.New("ambiguous redirect"))
		}
		if name = fields[0]; strings.ContainsAny(name, "*?[") {
			return nil, s.cannot(ctx, "a glob as a redirection's file")
		}
	}
	if flags&os.O_TRUNC != 0 && !clobbers && f.vars.option("noclobber") {
		if info, err := os.Stat(fspath.Join(f.hc.Dir, name)); err == nil && info.Mode().IsRegular() {
			return nil, openError(name, errors.New("cannot overwrite existing file"))
		}
	}
	return f.openFile(name, flags)
}

// openFile opens a file under the grant that it needs and no wider.
func (f *frame) openFile(name string, flags int) (io.ReadWriteCloser, error) {
	switch name {
	case "":
		return nil, openError(name, unix.ENOENT)
	case os.DevNull:
		return os.OpenFile(name, flags&unix.O_ACCMODE, 0)
	case "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0":
		return share(name, f.hc.Stdin)
	case "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1":
		return share(name, f.hc.Stdout)
	case "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2":
		return share(name, f.hc.Stderr)
	}
	path := fspath.Join(f.hc.Dir, name)
	f.noteOpen(path)
	if flags&unix.O_ACCMODE == unix.O_RDONLY {
		p, err := f.askToOpen(path, false)
		if err != nil {
			return nil, err
		}
		file, err := f.openUnder(p, name, path, flags)
		if err != nil {
			f.missed("< "+name, path)
		}
		return file, err
	}
	p, err := f.ask(wire.Request{Op: wire.MayWrite, Path: path, Truncate: flags&os.O_TRUNC != 0})
	if errors.Is(err, errSkipped) {
		return nil, openError(name, errors.New("skipped"))
	} else if err != nil {
		return nil, err
	}
	file, err := f.openUnder(p, name, path, flags)
	f.finish(p, statusOf(err))
	return file, err
}

// askToOpen is for the read-only grant, which needs no question where the jail has mounts.
func (f *frame) askToOpen(path string, writes bool) (permit, error) {
	if !f.setup.TellReads {
		return permit{}, nil
	}
	return f.ask(wire.Request{Op: wire.MayRead, Path: path, Truncate: writes})
}

func (f *frame) openUnder(p permit, name, path string, flags int) (io.ReadWriteCloser, error) {
	if p.Errno != 0 {
		return nil, openError(name, unix.Errno(p.Errno))
	}
	file, err := f.cell.Open(p.grant, cmp.Or(p.Path, path), p.Path != "", flags, f.vars.umask())
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, openError(name, failure.Err)
	} else if err != nil {
		return nil, err
	}
	return file, nil
}

// missed tells the supervisor of a file that the jail may be hiding.
func (f *frame) missed(by, path string) {
	const enough = 64
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && fspath.WithinAny(filepath.Clean(path), f.setup.Granted) {
		return
	}
	if sc := scriptOf(f.ctx); sc.misses.Add(1) <= enough {
		_ = f.link.tell(wire.Request{Op: wire.Missed, Run: sc.id, Path: path, Dir: f.hc.Dir, Text: by}) // the next request shows a lost supervisor
	}
}

// readDir lists a directory for a glob. To bash one that cannot be read is
// empty, where the interpreter would drop the whole command.
func readDir(ctx context.Context, path string) ([]fs.DirEntry, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
			return nil, nil
		}
		return nil, err
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(-1)
	hc := interp.HandlerCtx(ctx)
	if vars := variablesOf(runnerOf(&hc)); vars.option("dotglob") || dialect.FindsHidden(vars.get(globVariable)) {
		return entries, nil
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name()[0] == '.' }), nil
}

// openError reads "ua: NAME: Reason". The interpreter goes on only after this type.
func openError(name string, cause error) error {
	return &fs.PathError{Op: "ua:", Path: name, Err: errors.New(builtin.Describe(cause))}
}

// share returns one of the command's own streams as a file that can be closed
// without closing the stream.
func share(name string, stream any) (io.ReadWriteCloser, error) {
	switch stream := stream.(type) {
	case *os.File:
		file, err := duplicate(stream)
		if err != nil {
			return nil, openError(name, err)
		}
		return file, nil
	case io.Writer:
		return &pseudoFile{Writer: stream}, nil
	}
	return nil, openError(name, unix.EBADF)
}

// pseudoFile is a stream that needs no closing. With no Reader it is empty.
type pseudoFile struct {
	Reader io.Reader
	io.Writer
}

func (p *pseudoFile) Read(b []byte) (int, error) {
	if p.Reader == nil {
		return 0, io.EOF
	}
	return p.Reader.Read(b)
}

// WriteTo spares io.Copy its buffer, which would be most of what a hook costs.
func (p *pseudoFile) WriteTo(w io.Writer) (int64, error) {
	if p.Reader == nil {
		return 0, nil
	}
	return io.Copy(w, p.Reader)
}

func (*pseudoFile) Close() error { return nil }
