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

// Exclusively makes a directory, and runs a function while no other caller does for that one.
func Exclusively(dir string, run func() error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer Unlock(f)
	if err := Lock(f, unix.LOCK_EX); err != nil {
		return err
	}
	return run()
}
