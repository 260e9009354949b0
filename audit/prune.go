package audit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	day = 24 * time.Hour

	// pruneSlack is how long past its expiry the oldest line may stay. Without
	// it every start would find one more line to remove.
	pruneSlack = day
	// pruneRetry is the pause after a prune that did not finish.
	pruneRetry = time.Hour
	// maxRetainDays keeps the cutoff from overflowing into the future.
	maxRetainDays = 100 * 365

	stampSuffix = ".pruned"  // locked during a prune; modified when the last one began
	copySuffix  = ".pruning" // the next log; present only if the last prune did not finish

	sideFileFlags = syscall.O_NOFOLLOW | syscall.O_NONBLOCK
)

// pruneIfDue removes the lines older than days, if it is time to.
func pruneIfDue(s *sharedFile, c *chain, days int, now time.Time) error {
	cutoff := now.Add(-time.Duration(min(days, maxRetainDays)) * day)
	if !pruneDue(s, cutoff, now) {
		return nil
	}
	stamp, err := os.OpenFile(s.path+stampSuffix, os.O_RDWR|os.O_CREATE|sideFileFlags, 0o600)
	if err != nil {
		return err
	}
	defer stamp.Close()
	if err := lock(stamp, time.Time{}); err != nil {
		return err // another process is at it
	}
	defer unlock(stamp)
	if err := copyOwner(stamp, s.id); err != nil {
		return err
	}
	if err := os.Chtimes(stamp.Name(), now, now); err != nil {
		return err
	}
	if s.id.Size() == 0 {
		return nil
	}
	return prune(s, c, cutoff, now)
}

// pruneDue usually costs one stat and one short read, whatever the log's size.
func pruneDue(s *sharedFile, cutoff, now time.Time) bool {
	stamp, err := os.Lstat(s.path + stampSuffix)
	if err != nil {
		return true
	}
	sinceLast := now.Sub(stamp.ModTime()).Abs() // the clock may have been set back
	oldest, ok := firstTime(s.f)
	switch {
	case !ok || oldest.After(now): // the head says nothing about the rest
		return sinceLast >= day
	case !oldest.Before(cutoff.Add(-pruneSlack)):
		return false
	case sinceLast >= pruneRetry:
		return true
	}
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return false
	}
	_, err = os.Lstat(path + copySuffix)
	return errors.Is(err, fs.ErrNotExist)
}

// firstTime returns the first date in the head of the log.
func firstTime(f *os.File) (time.Time, bool) {
	head := make([]byte, 2048)
	n, _ := f.ReadAt(head, 0)
	for line := range bytes.Lines(head[:n]) {
		if t, ok := lineTime(line); ok {
			return t, true
		}
	}
	return time.Time{}, false
}

// prune copies what stays and renames the copy over the log, so a crash at any
// point leaves one complete log. The caller holds the stamp's lock.
func prune(s *sharedFile, c *chain, cutoff, now time.Time) error {
	path, err := filepath.EvalSymlinks(s.path) // replace the file, not a link to it
	if err != nil {
		return err
	}
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	if err := os.Remove(path + copySuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	next, err := os.OpenFile(path+copySuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer next.Close()

	var removed bool
	settle := func() error { return nil }
	if _, absent := os.Lstat(s.path + AnchorSuffix); errors.Is(absent, fs.ErrNotExist) {
		removed, err = copyUnexpired(next, old, cutoff)
	} else if c != nil {
		removed, settle, err = c.copyUnexpired(next, old, cutoff, now)
	}
	if oldest, dated := firstTime(old); err == nil && !removed && dated && oldest.Before(cutoff) {
		return nil // it cannot go yet, and the empty file delays the next attempt
	} else if err == nil && !removed {
		return os.Remove(next.Name())
	} else if err == nil {
		err = replace(s, path, old, next, settle)
	}
	if err != nil {
		// Give the space back. The empty file delays the next attempt.
		return errors.Join(err, next.Truncate(0))
	}
	return syncDir(filepath.Dir(path))
}

// copyUnexpired copies src to dst without its expired lines, and leaves src's
// offset where the copy ends. It copies nothing if no line has expired.
func copyUnexpired(dst, src *os.File, cutoff time.Time) (removed bool, err error) {
	info, err := src.Stat()
	if err != nil {
		return false, err
	}
	lines := bufio.NewReaderSize(io.NewSectionReader(src, 0, info.Size()), 256<<10)
	var kept, offset int64 // the lines from kept to offset stay, and are yet to be copied
	for {
		length, expired, err := scanLine(lines, cutoff)
		if errors.Is(err, io.EOF) { // an unended line may still be growing, so it stays
			break
		} else if err != nil {
			return false, err
		}
		if expired {
			if offset > kept {
				if err := copyRange(dst, src, kept, offset); err != nil {
					return false, err
				}
			}
			removed, kept = true, offset+length
		}
		offset += length
	}
	if !removed {
		return false, nil
	}
	return true, copyRange(dst, src, kept, offset)
}

// scanLine passes over one line of any length.
func scanLine(r *bufio.Reader, cutoff time.Time) (length int64, expired bool, err error) {
	part, err := r.ReadSlice('\n')
	t, dated := lineTime(part)
	for errors.Is(err, bufio.ErrBufferFull) {
		length += int64(len(part))
		part, err = r.ReadSlice('\n')
	}
	return length + int64(len(part)), dated && t.Before(cutoff), err
}

func copyRange(dst, src *os.File, from, to int64) error {
	if _, err := src.Seek(from, io.SeekStart); err != nil {
		return err
	}
	_, err := io.CopyN(dst, src, to-from)
	return err
}

// replace completes next with the lines that old gained meanwhile and puts it
// in old's place. Writers wait only for that remainder, and for settle, which comes last.
func replace(s *sharedFile, path string, old, next *os.File, settle func() error) error {
	oldInfo, err := old.Stat()
	if err != nil {
		return err
	}
	if err := copyOwner(next, oldInfo); err != nil {
		return err
	}
	if err := next.Sync(); err != nil {
		return err
	}
	copied, err := old.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	return s.locked(func(info fs.FileInfo) error {
		if !os.SameFile(info, oldInfo) || info.Size() < copied {
			return errors.New("the log was replaced or cut during the prune")
		}
		if err := copyRange(next, old, copied, info.Size()); err != nil {
			return err
		}
		// The old reserve goes with the old file, and another program could
		// take its blocks before the next write does.
		nextInfo, err := next.Stat()
		if err != nil {
			return err
		}
		if err := s.reserve.prepare(next, nextInfo, 1); err != nil {
			return err
		}
		if err := next.Sync(); err != nil {
			return err
		} else if err := settle(); err != nil {
			return err
		}
		return os.Rename(next.Name(), path)
	})
}

// copyOwner keeps one start as root from taking a user's log away.
func copyOwner(f *os.File, from fs.FileInfo) error {
	owner := from.Sys().(*syscall.Stat_t)
	if int(owner.Uid) == os.Geteuid() {
		return nil
	}
	return f.Chown(int(owner.Uid), int(owner.Gid))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
