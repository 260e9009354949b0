package undo

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

func (s *Store) object(hash string) string { return s.file(objectDir, hash) }

func (s *Store) has(state State) bool {
	var st unix.Stat_t
	return unix.Stat(s.object(state.Hash), &st) == nil && st.Size == state.Size
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// hashInto returns the hash and the size of what it has copied.
func hashInto(to io.Writer, from io.Reader) (string, int64, error) {
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	sum := sha256.New()
	n, err := io.CopyBuffer(io.MultiWriter(sum, to), struct{ io.Reader }{from}, buffer[:])
	return hex.EncodeToString(sum.Sum(nil)), n, err
}

// hashOf takes the results of an open.
func hashOf(f *os.File, err error) string {
	if err != nil {
		return ""
	}
	defer f.Close()
	hash, _, err := hashInto(io.Discard, f)
	if err != nil {
		return ""
	}
	return hash
}

// fill makes a file, and leaves none if that fails.
func (d dir) fill(name string, write func(*os.File) error) error {
	_ = unix.Unlinkat(d.fd, name, 0) // what a kill has left
	fd, err := unix.Openat(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), d.path+"/"+name)
	if err = cmp.Or(write(f), f.Close()); err != nil {
		_ = unix.Unlinkat(d.fd, name, 0) // the first error is the one to report
	}
	return err
}

// partial is a file's name until it is whole.
const partial = "partial"

// copyTo shares the blocks, where the file system can.
func (d dir) copyTo(name string, to dir, as string) error {
	from, err := d.open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	err = to.fill(partial, func(f *os.File) error {
		_, err := io.Copy(f, from)
		return err
	})
	if err != nil {
		return err
	}
	return unix.Renameat(to.fd, partial, to.fd, as)
}

// ingest copies a file among the objects, and gives a state its hash and size.
func (s *Store) ingest(from io.Reader, by dir, state *State) error {
	err := by.fill(partial, func(f *os.File) (err error) {
		state.Hash, state.Size, err = hashInto(f, from)
		return err
	})
	if err != nil {
		return err
	}
	return unix.Renameat(by.fd, partial, unix.AT_FDCWD, s.object(state.Hash))
}

// mayBeWritten tells whether any process has a file open for writing.
func mayBeWritten(f *os.File) bool {
	defer kernel.EndLease(f)
	return kernel.Lease(f) != nil
}

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// collect removes nothing unless it can read every entry.
func (s *Store) collect() error {
	used := map[string]bool{}
	for _, dir := range []string{callDir, checkpointDir} {
		for _, id := range s.ids(dir) {
			if _, err := eachHash(s.numbered(dir, id), func(hash []byte) {
				if !used[string(hash)] {
					used[string(hash)] = true
				}
			}); err != nil {
				return err
			}
		}
	}
	objects, _ := os.ReadDir(s.file(objectDir))
	var err error
	for _, o := range objects {
		if !used[o.Name()] {
			err = errors.Join(err, os.Remove(s.object(o.Name())))
		}
	}
	return err
}

// eachHash finds the hashes in a stored file. A sweep reads them all, and decoding would take twenty times as long.
func eachHash(path string, each func(hash []byte)) (Entry, error) {
	e, err := read(path, nil)
	if err != nil {
		return e, err
	}
	f, err := os.Open(path)
	if err != nil {
		return e, err
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Buffer(make([]byte, 64<<10), math.MaxInt); lines.Scan(); {
		for _, rest := range bytes.Split(lines.Bytes(), []byte(`"sha256":"`))[1:] {
			each(rest[:min(len(rest), 2*sha256.Size)])
		}
	}
	return e, lines.Err()
}

func (s *Store) objectSizes() map[string]int64 {
	objects, _ := os.ReadDir(s.file(objectDir))
	sizes := make(map[string]int64, len(objects))
	for _, o := range objects {
		if info, err := o.Info(); err == nil {
			sizes[o.Name()] = info.Size()
		}
	}
	return sizes
}

// Held returns how many bytes of contents the store has.
func (s *Store) Held() (total int64) {
	for _, size := range s.objectSizes() {
		total += size
	}
	return total
}
