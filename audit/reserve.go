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
	asked     bool // for a top-up, in this session
}

func newReserve(logPath string) reserve {
	return reserve{allocate: allocatePastEnd, sparePath: logPath + ".reserve"}
}

// prepare tops the reserve up before n bytes are appended to f. It fails only
// if they are known not to fit, so that a long line does not use up the reserve
// for a fragment.
func (r *reserve) prepare(f *os.File, info fs.FileInfo, n int64) error {
	if !r.due(info, n) {
		return nil
	}
	r.asked = true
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

func (r *reserve) due(info fs.FileInfo, n int64) bool {
	switch {
	case r.useSpare:
		return false
	case info.Size()/reserveStep != (info.Size()+n)/reserveStep:
		return true // whatever room says, since it also counts a large file's index blocks
	case r.asked: // and a full disk is slow to say no
		return room(info) < n
	}
	return room(info) < n+reserveSize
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
	f, err := os.OpenFile(r.sparePath, os.O_WRONLY|sideFileFlags, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() < n {
		return false
	}
	// Copy-on-write file systems free the blocks only when they commit.
	return f.Truncate(max(0, info.Size()-n-reserveStep)) == nil && f.Sync() == nil
}
