// Package auditlog opens the audit log as the config says: with the chain's
// keys from their source, and with a shipper if there is a collector. Whatever
// needs a vendor's library or the network runs in the companion.
package auditlog

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/datafile"
)

// Settings are all that it takes to write a log.
type Settings struct {
	config.Audit
	DataDir   string
	Workspace string // from which no program may be run
}

// Of returns a config's.
func Of(c *config.Config) Settings { return Settings{Audit: c.Audit, DataDir: c.DataDir} }

// Open starts a session, or says why nothing may run.
func (s Settings) Open(redact func(string) (string, []string)) (*audit.Log, error) {
	o := audit.Options{Path: s.Path, RetainDays: s.RetainDays, Redact: redact, Keys: func() ([]audit.Key, error) { return s.keys(true) }}
	if s.Export != (config.Export{}) {
		if _, err := companion.Find(); err != nil {
			return nil, fmt.Errorf("cannot export the audit log: %w", err)
		}
		var checked atomic.Int64 // a shipper that was there then has seen a line, and stays far longer
		o.Written = func() {
			if now := time.Now().Unix(); checked.Swap(now) != now {
				s.ensureShipper()
			}
		}
	}
	return audit.Open(o)
}

// lockDir is what the shipper holds.
func (s Settings) lockDir() string {
	return filepath.Join(s.DataDir, "export", datafile.Name(fmt.Sprint(s.Path, s.Export)))
}

// HoldShipper fails if a shipper runs.
func (s Settings) HoldShipper() (*os.File, error) {
	_ = os.MkdirAll(s.lockDir(), 0o700) // opening it fails then
	dir, err := os.Open(s.lockDir())
	if err != nil {
		return nil, err
	} else if err := datafile.Lock(dir, unix.LOCK_EX|unix.LOCK_NB); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// ensureShipper hands its lock on to a new one. A failure leaves the lines for the next.
func (s Settings) ensureShipper() {
	held, err := s.HoldShipper()
	if err != nil {
		return
	}
	defer held.Close()
	if cmd, err := companion.Background("ship", s, s.Workspace); err == nil {
		if cmd.ExtraFiles = []*os.File{held}; cmd.Start() == nil {
			go func() { _ = cmd.Wait() }() // it keeps its errors with its cursors
		}
	}
}
