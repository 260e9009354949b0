// Package logview reads the audit log for `ua log`. It takes no lock and
// changes nothing, and it needs memory for one line at a time. It trusts none
// of the log's bytes: text is escaped, and a damaged line is only reported.
package logview

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/unixagent/ua/internal/linefile"
)

// All is the Query.Last that sets no limit.
const All = -1

// A Query says which lines to show, and how.
type Query struct {
	Filter
	Last   int  // only this many of the latest matches, or All
	JSON   bool // the lines as they are in the file
	Follow bool // go on with new lines until the context ends
}

// Show prints the log at path to out, and remarks about it to notes.
func Show(ctx context.Context, path string, q Query, out, notes io.Writer) error {
	v := &viewer{Query: q, path: path, out: bufio.NewWriter(out), notes: notes, story: story{zone: time.Local}}
	defer func() { v.file.Close() }()

	err := v.showPresent()
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !missing:
		return err
	case q.Follow:
		if missing {
			v.notef("waiting for the audit log %s", path)
		}
		return v.follow(ctx)
	case missing:
		v.notef("nothing is logged yet: there is no %s", path)
	case v.shown == 0 && q.Last != 0:
		v.notef("no line of %s matches", path)
	}
	return nil
}

type viewer struct {
	Query
	path  string
	out   *bufio.Writer
	notes io.Writer
	story story

	file   *os.File
	offset int64 // of the first line in file that is yet to be read
	shown  int
	folded folded
}

func (v *viewer) showPresent() error {
	file, size, err := openLog(v.path)
	if err != nil {
		return err
	}
	v.file = file
	if v.Session == LastSession {
		_, e, err := lastEvent(file, size)
		if err != nil {
			return err
		} else if e != nil {
			v.Session = e.Session
		}
	}
	if v.Last != All {
		if v.offset, err = v.startOfLast(size); err != nil {
			return err
		}
	}
	return v.showUpTo(size)
}

// startOfLast finds the first line that Last lets through.
func (v *viewer) startOfLast(size int64) (int64, error) {
	start, wanted := size, v.Last
	err := linefile.EachBackward(v.file, size, func(line []byte, offset int64) bool {
		if v.Follow && !ended(line) {
			start = offset
			return true
		}
		if wanted == 0 {
			return false
		}
		e, damaged := v.pick(line)
		if e != nil && !v.folds(e) {
			wanted--
		}
		if e != nil || damaged {
			start = offset
		}
		return true
	})
	return start, err
}

func (v *viewer) showUpTo(size int64) error {
	if size <= v.offset {
		return nil
	}
	err := linefile.Each(v.file, v.offset, size, func(line []byte) error {
		if v.Follow && !ended(line) { // its writer may be at it still
			return nil
		}
		err := v.show(line)
		v.offset += int64(len(line))
		return err
	})
	_, _ = v.out.Write(v.folded.flush()) // an error stays with the writer
	return errors.Join(err, v.out.Flush())
}

func (v *viewer) show(line []byte) error {
	e, damaged := v.pick(line)
	if damaged {
		v.notef("skipped a damaged line at byte %d of %s", v.offset, v.path)
	}
	if e == nil {
		return nil
	}
	if v.Session == LastSession { // the log was empty, so this one is the last
		v.Session = e.Session
	}
	v.shown++
	if v.folds(e) && v.folded.take(e) {
		return nil
	} else if !v.JSON {
		line = append(v.folded.before(e), v.story.tell(e)...)
	} else if !ended(line) {
		line = append(line, '\n')
	}
	_, err := v.out.Write(line)
	return err
}

func (v *viewer) notef(format string, args ...any) {
	v.out.Flush() // keeps the order on a terminal; an error comes back with the next write
	fmt.Fprintf(v.notes, "ua: "+format+"\n", args...)
}

func openLog(path string) (*os.File, int64, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read the audit log: %w", err)
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("the audit log %s is not a regular file: check audit.path in the config", path)
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}
