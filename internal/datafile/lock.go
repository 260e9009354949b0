package datafile

import (
	"os"

	"golang.org/x/sys/unix"
)

// Lock is flock, whatever signals come meanwhile.
func Lock(f *os.File, how int) error {
	for {
		if err := unix.Flock(int(f.Fd()), how); err != unix.EINTR {
			return err
		}
	}
}

// Unlock closes the file too. It does not count on that, since a child between fork and exec shares the lock.
func Unlock(f *os.File) {
	_ = Lock(f, unix.LOCK_UN)
	f.Close()
}
