package logview

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/unixagent/ua/internal/linefile"
)

const pollInterval = 100 * time.Millisecond

func (v *viewer) follow(ctx context.Context) error {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
			if err := v.catchUp(); err != nil {
				return err
			}
		}
	}
}

// catchUp shows what the open file gained, and moves on if the path has come
// to name another.
func (v *viewer) catchUp() error {
	// In this order: once a file is replaced, nothing more is added to it.
	named, statErr := os.Stat(v.path)
	if v.file != nil {
		held, err := v.file.Stat()
		if err != nil {
			return err
		}
		if held.Size() < v.offset { // emptied in place
			v.offset = 0
		}
		if err := v.showUpTo(held.Size()); err != nil {
			return err
		}
		if statErr == nil && os.SameFile(named, held) {
			return nil
		}
	}
	if err := v.reopen(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// reopen goes on in the new file after the last event read from the old one,
// which a prune will have copied. If that is not there, every line is new.
func (v *viewer) reopen() error {
	var lastRead []byte
	if v.file != nil {
		var err error
		if lastRead, _, err = lastEvent(v.file, v.offset); err != nil {
			return err
		}
	}
	file, size, err := openLog(v.path)
	if err != nil {
		return err
	}
	v.file.Close()
	v.file, v.offset = file, 0
	if lastRead != nil {
		err := linefile.EachBackward(file, size, func(line []byte, offset int64) bool {
			if bytes.Equal(line, lastRead) {
				v.offset = offset + int64(len(line))
			}
			return v.offset == 0
		})
		if err != nil {
			return err
		}
	}
	return v.showUpTo(size)
}
