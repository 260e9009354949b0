// Package inbox carries questions from a supervisor that has no terminal to
// `ua approve`, and keeps the approvals that outlast a call. It is two
// directories in ua's data, which every jail hides. Who is waiting and who is
// listening shows in file locks, so a crash leaves nothing stale.
package inbox

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// formatVersion is that of questions and approvals. It changes only when a
// field changes its meaning.
const formatVersion = 1

// Lifetime is how long a refused question can be approved, and how long a yes
// to it then waits for the retry.
const Lifetime = time.Hour

// Tick is how often each side looks for the other.
const Tick = 50 * time.Millisecond

// Inbox is one user's.
type Inbox struct{ questions, approvals string }

// In returns the inbox in ua's data directory.
func In(dataDir string) Inbox {
	return Inbox{filepath.Join(dataDir, "questions"), filepath.Join(dataDir, "approvals")}
}

// Key names all that an approval is bound to.
type Key string

// KeyOf returns the key for these terms.
func KeyOf(terms ...any) Key {
	return Key(fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", terms))))
}

// ID is as much of a key as a user has to see.
func (k Key) ID() string { return string(k[:min(len(k), 12)]) }

// RunOf names the run of a process, and is empty for one that has gone.
func RunOf(pid int) string {
	p, exists := kernel.ProcessOf(pid)
	if !exists || p.Zombie {
		return ""
	}
	return fmt.Sprintf("%d %s %s", pid, p.Start, kernel.BootID())
}

func isRunning(run string) bool {
	var pid int
	_, err := fmt.Sscan(run, &pid)
	return err == nil && RunOf(pid) == run
}

// stage writes a record under a name that no reader looks at. The caller renames it.
func stage(dir string, record any) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(dir, "*.new")
	if err != nil {
		return nil, err
	}
	if err := json.NewEncoder(f).Encode(record); err != nil {
		return nil, errors.Join(err, f.Close(), os.Remove(f.Name()))
	}
	return f, nil
}

// load reads a record. It leaves one of a later version unread.
func load(path string, record any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var head struct{ V int }
	if err := json.Unmarshal(text, &head); err != nil || head.V != formatVersion {
		return fmt.Errorf("%s is damaged, or from a later version of ua; remove it or use that version", path)
	}
	return json.Unmarshal(text, record)
}

func records(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".json" {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths, unlessGone(err)
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// hold marks a file as in use until it is closed.
func hold(f *os.File) error {
	return unix.FcntlFlock(f.Fd(), kernel.SetLock, &unix.Flock_t{Type: unix.F_RDLCK})
}

func isHeld(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(f.Fd(), kernel.GetLock, &lock) == nil && lock.Type != unix.F_UNLCK
}

func (in Inbox) listeners() string { return filepath.Join(in.questions, "listening") }

// Listen makes supervisors wait for an answer, until the file is closed.
func (in Inbox) Listen() (*os.File, error) {
	if err := os.MkdirAll(in.questions, 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(in.listeners(), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return f, hold(f)
}

// Heard tells whether somebody listens.
func (in Inbox) Heard() bool { return isHeld(in.listeners()) }
