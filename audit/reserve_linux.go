package audit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// allocatePastEnd gives f blocks without changing its size.
func allocatePastEnd(f *os.File, offset, length int64) error {
	for {
		err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, length)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
