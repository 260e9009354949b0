// Package audit keeps the record of what ua was asked to do and what came of
// it: one file, one JSON object a line.
//
// It guarantees that a line which Write accepted is whole, is in the file that
// the path names, and stays there until it expires, however many processes
// write, prune or get killed meanwhile. Writes are not synced, so a power cut
// can lose the last ones.
//
// With Keys each line is linked to the one before, and an anchor beside the log
// holds both ends of that chain, so that Verify finds any change made without a key.
//
// It trusts the log's path and directory, which the jail must not be able to
// write, and the file system's flock. It trusts nothing in an Event's text.
package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Options say where a log is and what it keeps.
type Options struct {
	Path string
	// RetainDays is how long lines are kept. Zero keeps all.
	RetainDays int
	// Redact returns a text without its secrets, and their kinds. A Log makes
	// one call at a time. Nil leaves all text as it is.
	Redact func(string) (clean string, kinds []string)
	// Keys returns those of the chain, the current one first. It is called again when
	// another writer has used one that it did not return. Nil leaves the lines unchained.
	Keys func() ([]Key, error)
	// Written, if set, is called after each Write. It must not wait.
	Written func()
}

// A Log appends the events of one session. It is safe for concurrent use.
type Log struct {
	session string

	mu      sync.Mutex
	closed  bool
	file    sharedFile
	secrets secretFilter
	chain   *chain
	written func()
}

// Open starts a session in the log, which it creates or makes private as
// needed. About once a day it first removes the expired lines.
func Open(o Options) (*Log, error) {
	if o.Path == "" {
		return nil, errors.New("the audit log has no path: set audit.path in the config")
	}
	// The path is looked up at each write, maybe from another directory.
	path, err := filepath.Abs(o.Path)
	if err != nil {
		return nil, explain(o.Path, err)
	}
	l := &Log{
		session: fmt.Sprintf("%016x", rand.Uint64()),
		file:    sharedFile{path: path, patience: lockPatience, reserve: newReserve(path)},
		secrets: secretFilter{redact: o.Redact},
		written: o.Written,
	}
	if o.Keys != nil {
		if l.chain, err = newChain(path, o.Keys); err != nil {
			return nil, err
		}
	}
	if err := l.file.open(); err != nil {
		return nil, explain(path, err)
	}
	if o.RetainDays > 0 {
		// A failed prune leaves the log as it was, which is no reason to stop.
		_ = pruneIfDue(&l.file, l.chain, o.RetainDays, time.Now())
	}
	return l, nil
}

// Session returns the random identifier that this Log puts on its lines.
func (l *Log) Session() string { return l.session }

// Write appends e with its text redacted, and a SecretFiltered line for each
// kind of secret not yet reported for that command. After an error the caller
// must not do what e describes.
func (l *Log) Write(e Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return fmt.Errorf("cannot write the audit log %s: %w", l.file.path, fs.ErrClosed)
	}
	events, findings := l.secrets.filter(e)
	if err := l.append(events); err != nil {
		return explain(l.file.path, err)
	}
	if l.secrets.markReported(findings); l.written != nil {
		l.written()
	}
	return nil
}

// append makes the lines under the file's lock, so that the line before them
// is settled and the order of the file is the order of time.
func (l *Log) append(events []Event) error {
	return l.file.locked(func(info fs.FileInfo) error {
		var at anchor
		if l.chain != nil {
			var remarks []Event
			var err error
			if at, remarks, err = l.chain.resume(l.file.f, info.Size()); err != nil {
				return err
			}
			events = append(remarks, events...)
		}
		var lines []byte
		for _, e := range events {
			e.Version, e.Time, e.Session = formatVersion, time.Now().UTC(), l.session
			line, err := encode(&e)
			if err != nil {
				return err
			} else if l.chain != nil {
				line = l.chain.extend(&at, line)
			}
			lines = append(lines, line...)
		}
		err := l.file.append(info, lines)
		if at.Size = l.file.end; err == nil && l.chain != nil {
			if failure := l.chain.store(at); !isFull(failure) { // the next writer catches up from the log
				err = failure
			}
		}
		return err
	})
}

// Close ends the session. Closing twice is harmless.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	return l.file.f.Close()
}

// explain names the log and the remedy.
func explain(path string, err error) error {
	remedy := "set audit.path in the config to a file that you can write"
	switch {
	case isFull(err):
		remedy = "free some space on that disk, or " + remedy
	case errors.Is(err, fs.ErrPermission):
		remedy = "make it and its directory yours and writable, or " + remedy
	case errors.Is(err, errNotRegular):
		remedy = "the log cannot be switched off, so remove what is there, or " + remedy
	case errors.Is(err, errLocked):
		remedy = "resume or end that process, which may be a suspended ua"
	}
	var inner *fs.PathError
	if errors.As(err, &inner) && inner.Path == path {
		err = inner.Err
	}
	return fmt.Errorf("cannot write the audit log %s: %w; %s", path, err, remedy)
}

func isFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
