package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

const (
	historyHeader = `{"version":1}` + "\n"
	// maxHistory is the size at which the older half of the file is dropped.
	maxHistory      = 1 << 20
	maxHistoryEntry = 16 << 10
)

// historyFile is the path of the commands that all of the user's shells share:
// a header, and then a line of JSON for each. It lies outside the jail.
type historyFile string

type historyEntry struct {
	Time    time.Time `json:"ts"`
	Command string    `json:"command"`
}

// load returns the commands, oldest first, without any line that is damaged.
func (h historyFile) load() (commands []string, err error) {
	f, err := h.open(os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	lines, err := h.lastLines(f, maxHistory)
	for line := range bytes.Lines(lines) {
		var e historyEntry
		if json.Unmarshal(line, &e) == nil && e.Command != "" {
			commands = append(commands, e.Command)
		}
	}
	return slices.Compact(commands), err
}

func (h historyFile) add(command string) error {
	// JSON would change bytes that are not UTF-8, and so the command.
	if len(command) > maxHistoryEntry || !utf8.ValidString(command) {
		return nil
	}
	var entry bytes.Buffer
	encoder := json.NewEncoder(&entry)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(historyEntry{time.Now().UTC().Truncate(time.Second), command}); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(h)), 0o700); err != nil {
		return err
	}
	f, err := h.open(os.O_RDWR | os.O_CREATE | os.O_APPEND)
	if err != nil {
		return err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	var before []byte
	switch last := []byte{0}; {
	case size == 0:
		before = []byte(historyHeader)
	case size+int64(entry.Len()) > maxHistory:
		return h.trim(f, entry.Bytes())
	default:
		if _, err := f.ReadAt(last, size-1); err != nil || last[0] != '\n' {
			before = []byte("\n") // the last writer was cut short
		}
	}
	_, err = f.Write(append(before, entry.Bytes()...))
	return err
}

// trim replaces the file with its newer half and entry.
func (h historyFile) trim(f *os.File, entry []byte) error {
	kept, err := h.lastLines(f, maxHistory/2)
	if err != nil {
		return err
	}
	kept = kept[:bytes.LastIndexByte(kept, '\n')+1]
	next := string(h) + ".new"
	if err := os.WriteFile(next, slices.Concat([]byte(historyHeader), kept, entry), 0o600); err != nil {
		return err
	}
	return os.Rename(next, string(h))
}

// lastLines returns the lines that begin within the last limit bytes.
func (historyFile) lastLines(f *os.File, limit int64) ([]byte, error) {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.NewSectionReader(f, max(size-limit, 0), limit))
	_, text, _ = bytes.Cut(text, []byte("\n")) // the header, or the end of a line
	return text, err
}

// open returns the file locked, if it is empty or of our version.
func (h historyFile) open(flags int) (*os.File, error) {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		f, err := os.OpenFile(string(h), flags|unix.O_NONBLOCK, 0o600)
		if err != nil {
			return nil, err
		}
		// Another shell may hold the lock, or have replaced the file under it.
		if errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) || !h.is(f) {
			f.Close()
			continue
		}
		header := make([]byte, len(historyHeader))
		if n, err := f.ReadAt(header, 0); string(header) != historyHeader && (n > 0 || !errors.Is(err, io.EOF)) {
			f.Close()
			return nil, fmt.Errorf("%s is not in a format that this version knows; move it away to start afresh", h)
		}
		return f, nil
	}
	return nil, fmt.Errorf("another process keeps %s locked", h)
}

func (h historyFile) is(f *os.File) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(string(h))
	return err == nil && os.SameFile(opened, named)
}
