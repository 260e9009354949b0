package audit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lockPatience turns a suspended holder of the lock into an error, not a hang.
const lockPatience = 30 * time.Second

var (
	errNotRegular = errors.New("it is not a regular file")
	errLocked     = errors.New("another process keeps it locked")
)

// A sharedFile is the log as all its processes share it. Whoever appends to
// the file or replaces it holds a flock on it, and has seen under that lock
// that the path still names it. The lock is on the log itself because a lock
// file would need an inode, which a full disk may not have.
type sharedFile struct {
	path     string
	patience time.Duration
	reserve  reserve

	f   *os.File
	id  fs.FileInfo // of f, when it was opened
	end int64       // where our last line in f ended
}

// open makes f the file that the path names now.
func (s *sharedFile) open() error {
	// Look first, since merely opening a device or a FIFO can act on it.
	if info, err := os.Stat(s.path); err == nil && !info.Mode().IsRegular() {
		return errNotRegular
	} else if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(s.path, os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o600)
	if err != nil {
		return err
	}
	info, err := makePrivate(f)
	if err != nil {
		f.Close()
		return err
	}
	if s.f != nil {
		s.f.Close()
	}
	s.f, s.id, s.end = f, info, 0
	return nil
}

func makePrivate(f *os.File) (fs.FileInfo, error) {
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotRegular
	case info.Mode().Perm() != 0o600:
		return info, f.Chmod(0o600)
	}
	return info, nil
}

// locked calls do with the lock on the file that the path names, moving on
// from one that was pruned, renamed or removed.
func (s *sharedFile) locked(do func(fs.FileInfo) error) error {
	deadline := time.Now().Add(s.patience)
	for {
		if err := lock(s.f, deadline); err != nil {
			return err
		}
		if info, err := os.Stat(s.path); err == nil && os.SameFile(info, s.id) {
			defer unlock(s.f)
			return do(info)
		}
		unlock(s.f)
		if time.Now().After(deadline) {
			return errors.New("it keeps being replaced")
		}
		if err := s.open(); err != nil {
			return err
		}
	}
}

// append adds whole lines to the locked file, which info describes.
func (s *sharedFile) append(info fs.FileInfo, lines []byte) error {
	size := info.Size()
	if size > 0 && size != s.end {
		var last [1]byte
		if _, err := s.f.ReadAt(last[:], size-1); err != nil {
			return err
		}
		if last[0] != '\n' { // a writer died in mid-line
			lines = append([]byte{'\n'}, lines...)
		}
	}
	if err := s.reserve.prepare(s.f, info, int64(len(lines))); err != nil {
		return err
	}
	for rest := lines; ; {
		n, err := s.f.Write(rest)
		if err == nil {
			s.end = size + int64(len(lines))
			return nil
		}
		rest = rest[n:]
		if !isFull(err) || !s.reserve.release(int64(len(rest))) {
			return err
		}
	}
}

// lock polls, because a blocking flock cannot be given a deadline.
func lock(f *os.File, deadline time.Time) error {
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, 4*time.Millisecond) {
		err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("flock", err)
		}
		if !time.Now().Before(deadline) {
			return errLocked
		}
		time.Sleep(pause)
	}
}

func unlock(f *os.File) {
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) // fails only for a closed file, which holds no lock
}
