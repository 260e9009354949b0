package audit

import (
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"syscall"
)

const (
	reserveSize = 2 << 20  // about 2,000 short commands
	reserveStep = 64 << 10 // taken or given at a time, so that few writes pay for it
)

// A reserve is disk space that only the log can use: blocks allocated past its
// end or, on file systems without those, a spare file that shrinks on demand.
// Its methods need the log's lock.
type reserve struct {
	allocate  func(f *os.File, offset, length int64) error
	sparePath string
	useSpare  bool
}

func newReserve(logPath string) reserve {
	return reserve{allocate: allocatePastEnd, sparePath: logPath + ".reserve"}
}

// prepare tops the reserve up before n bytes are appended to f. It fails only
// if they are known not to fit, so that a long line does not use up the reserve
// for a fragment.
func (r *reserve) prepare(f *os.File, info fs.FileInfo, n int64) error {
	if r.useSpare || room(info) >= n+reserveSize {
		return nil
	}
	// A nearly full disk gives a smaller reserve, and a full one none.
	var err error
	for extra := int64(reserveSize + reserveStep); ; extra /= 4 {
		if extra < reserveStep/4 {
			extra = 0
		}
		err = r.allocate(f, info.Size(), n+extra)
		if !isFull(err) || extra == 0 {
			break
		}
	}
	if isFull(err) {
		if room(info) >= n { // some file systems refuse even blocks that the file has
			return nil
		}
		return err
	}
	// Some file systems report success and allocate nothing.
	if after, statErr := f.Stat(); err != nil || statErr == nil && room(after) < n {
		r.useSpare = true
		r.fillSpare()
	}
	return nil
}

// room is how many bytes are allocated past a file's end.
func room(info fs.FileInfo) int64 {
	return info.Sys().(*syscall.Stat_t).Blocks*512 - info.Size()
}

// fillSpare takes what it can get, in bytes that do not compress.
func (r *reserve) fillSpare() {
	f, err := os.OpenFile(r.sparePath, os.O_WRONLY|os.O_APPEND|os.O_CREATE|sideFileFlags, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() < reserveSize {
		_, _ = io.CopyN(f, rand.NewChaCha8([32]byte{}), reserveSize-info.Size())
	}
}

// release frees at least n bytes of the spare file, if it has them.
func (r *reserve) release(n int64) bool {
	info, err := os.Lstat(r.sparePath)
	if err != nil || !info.Mode().IsRegular() || info.Size() < n {
		return false
	}
	return os.Truncate(r.sparePath, max(0, info.Size()-n-reserveStep)) == nil
}
