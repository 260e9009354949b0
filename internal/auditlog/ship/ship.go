// Package ship sends the audit log's lines to collectors, each at least once
// and in order. It only reads the log, in a process of its own, so no command
// ever waits for it. Only the companion links it.
package ship

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/linefile"
)

const (
	maxBatch      = 1 << 20 // bytes
	patience      = 10 * time.Second
	tick          = 200 * time.Millisecond
	longestPause  = 30 * time.Second
	idleLife      = time.Minute      // with all sent
	strandedLife  = 15 * time.Minute // with a collector down
	endOfLineSize = 80               // holds the MAC
)

// Main is the companion's job. It inherits the lock, and ends when the log has been quiet for a while.
func Main([]string) error {
	var s auditlog.Settings
	if err := companion.Settings(&s); err != nil {
		return err
	}
	for held := os.NewFile(3, "lock"); held != nil; {
		seen := follow(s)
		// A writer that has just found the lock held counts on us.
		if datafile.Unlock(held); stateOf(s.Path) == seen {
			break
		}
		held, _ = s.HoldShipper()
	}
	return nil
}

// Flush is the companion's job that sends all now, beside any shipper.
func Flush([]string) (err error) {
	var s auditlog.Settings
	if err := companion.Settings(&s); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Collectors())) {
		if failure := catchUp(s, name); failure != nil {
			err = errors.Join(err, fmt.Errorf("audit.export.%s: %w", name, failure))
		}
	}
	return err
}

func stateOf(path string) string {
	if info, err := os.Stat(path); err == nil {
		return fmt.Sprint(info.Size(), info.ModTime())
	}
	return ""
}

// follow returns the last state of the log that it has seen. A collector that is down does not hold up the other.
func follow(s auditlog.Settings) (seen string) {
	var senders []*sender
	for name := range s.Collectors() {
		senders = append(senders, &sender{name: name})
	}
	for changed := time.Now(); ; time.Sleep(tick) {
		if now := stateOf(s.Path); now != seen {
			seen, changed = now, time.Now()
		}
		life := idleLife
		for _, to := range senders {
			if to.lacks(s, seen) {
				life = strandedLife
			}
		}
		if seen == "" || time.Since(changed) > life {
			return seen
		}
	}
}

// sender serves one collector.
type sender struct {
	name  string
	busy  sync.Mutex
	sent  string // the state of the log that it has
	pause time.Duration
}

// lacks tells whether the collector is behind, and then starts an attempt unless one is under way.
func (to *sender) lacks(s auditlog.Settings, state string) bool {
	if !to.busy.TryLock() {
		return true
	} else if to.sent == state {
		to.busy.Unlock()
		return false
	}
	go func() {
		defer to.busy.Unlock()
		if catchUp(s, to.name) == nil {
			to.sent, to.pause = state, 0
			return
		}
		to.pause = min(2*to.pause+tick, longestPause)
		time.Sleep(to.pause)
	}()
	return true
}

// catchUp sends one collector what it lacks.
func catchUp(s auditlog.Settings, name string) error {
	return s.AtCursor(name, func() error {
		log, err := os.Open(s.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		defer log.Close()
		send := map[string]func(string, [][]byte) error{"syslog": toSyslog, "otlp": toOTLP}[name]
		for c := find(log, s.Cursor(name)); ; {
			lines, next := batchAt(log, c)
			if len(lines) == 0 {
				return nil
			} else if err := send(s.Collectors()[name], lines); err != nil {
				c.Error = err.Error()
				return errors.Join(err, s.SetCursor(name, c))
			} else if err := s.SetCursor(name, next); err != nil {
				return err
			}
			c = next
		}
	})
}

var errEnough = errors.New("enough")

// find returns where a cursor is in the log as it is now: at the start, if its line has gone.
func find(log *os.File, c auditlog.Cursor) (found auditlog.Cursor) {
	end := make([]byte, len(c.End))
	if _, err := log.ReadAt(end, c.Offset-int64(len(end))); err == nil && bytes.Equal(end, c.End) {
		return c
	}
	var offset int64
	_ = linefile.Each(log, 0, 1<<62, func(line []byte) error {
		if offset += int64(len(line)); bytes.HasSuffix(line, c.End) {
			found = auditlog.Cursor{Offset: offset, End: c.End}
			return errEnough
		}
		return nil
	})
	return found
}

func batchAt(log *os.File, c auditlog.Cursor) (lines [][]byte, next auditlog.Cursor) {
	next.Offset = c.Offset
	_ = linefile.Each(log, c.Offset, 1<<62, func(line []byte) error {
		if !bytes.HasSuffix(line, []byte("\n")) || next.Offset-c.Offset >= maxBatch { // its writer may be at it still
			return errEnough
		}
		lines = append(lines, bytes.ToValidUTF8(line[:len(line)-1], []byte("\uFFFD")))
		next.Offset, next.End = next.Offset+int64(len(line)), bytes.Clone(line[max(0, len(line)-endOfLineSize):])
		return nil
	})
	return lines, next
}
