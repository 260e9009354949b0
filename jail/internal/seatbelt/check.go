package seatbelt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Runner runs our own program so that it calls Probe with args, under a profile
// unless that is nil, and returns its standard output.
type Runner func(p *Profile, args []string) ([]byte, error)

// The outcomes of an action. Any other is the text of an error.
const (
	done   = "done"
	denied = "denied"
)

var actions = [...]string{"read", "write", "connection"}

// Check fails unless a read, a write and a connection that work without the
// profile are each denied under it. Its decoys lie for a moment in dir, which
// the profile must not show.
func Check(p *Profile, dir string, run Runner) error {
	if p == nil {
		return errors.New("there is no profile to check")
	}
	decoys, err := os.MkdirTemp(dir, "decoys-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(decoys)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	toRead, toWrite := filepath.Join(decoys, "read"), filepath.Join(decoys, "written")
	if err := os.WriteFile(toRead, []byte("decoy"), 0o600); err != nil {
		return err
	}
	probe := func(p *Profile) (outcomes [len(actions)]string, written bool, err error) {
		output, err := run(p, []string{toRead, toWrite, listener.Addr().String()})
		if err == nil {
			err = json.Unmarshal(output, &outcomes)
		}
		return outcomes, os.Remove(toWrite) == nil, err
	}

	control, written, err := probe(nil)
	if err != nil {
		return fmt.Errorf("the sandbox cannot be checked: the probe does not run outside it: %w", err)
	}
	for i, action := range actions {
		if control[i] != done || action == "write" && !written {
			return fmt.Errorf("the sandbox cannot be checked: the %s does not work even outside it (%s)", action, control[i])
		}
	}
	confined, written, err := probe(p)
	if err != nil {
		return fmt.Errorf("the sandbox cannot be checked: the probe does not run in it: %w", err)
	}
	for i, action := range actions {
		if confined[i] == done || action == "write" && written {
			err = errors.Join(err, fmt.Errorf("the sandbox did not stop a forbidden %s", action))
		} else if confined[i] != denied {
			err = errors.Join(err, fmt.Errorf("a forbidden %s failed, but not by the sandbox (%s)", action, confined[i]))
		}
	}
	return err
}

// Probe tries the actions on Check's decoys, and writes how each went.
func Probe(args []string, out io.Writer) error {
	if len(args) != len(actions) {
		return errors.New("only ua starts this probe")
	}
	_, readErr := os.ReadFile(args[0])
	file, writeErr := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if writeErr == nil {
		file.Close()
	}
	conn, dialErr := net.DialTimeout("tcp", args[2], 5*time.Second)
	if dialErr == nil {
		conn.Close()
	}
	return json.NewEncoder(out).Encode([]string{outcome(readErr), outcome(writeErr), outcome(dialErr)})
}

func outcome(err error) string {
	switch {
	case err == nil:
		return done
	case errors.Is(err, fs.ErrPermission):
		return denied
	}
	return err.Error()
}
