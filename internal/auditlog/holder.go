package auditlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/socketdir"
)

// Each command is a process of its own. So a holder keeps a remote source's
// keys in memory, and hands them out on a socket in ua's data, which jails hide.

// fetchPatience bounds the wait for a source.
const fetchPatience = 20 * time.Second

// Request is a holder's settings.
type Request struct {
	Settings
	Renew bool // with a new data key, where there are such
	Begin bool // with the first, if there is none
}

type holderSays struct {
	Keys  []audit.Key
	Error string
}

func (s Settings) holderName() string {
	return datafile.Name(fmt.Sprint(s.Integrity, os.Getenv("VAULT_ADDR"), os.Getenv("VAULT_NAMESPACE")))
}

func hear(from io.Reader) ([]audit.Key, error) {
	var m holderSays
	if err := json.NewDecoder(from).Decode(&m); err != nil {
		return nil, fmt.Errorf("ua-companion has not answered, and may be of another version: %w", err)
	} else if m.Error != "" {
		return nil, errors.New(m.Error)
	}
	return m.Keys, nil
}

// fromHolder starts one if there is none, or to renew.
func (s Settings) fromHolder(r Request) (keys []audit.Key, err error) {
	dir, err := socketdir.Open(filepath.Join(s.DataDir, "keys"), true)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	ask := func() bool {
		if conn, err := dir.Connect(s.holderName()); err == nil {
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(2 * time.Second)) // a new one replaces one that hangs
			keys, _ = hear(conn)
		}
		return len(keys) > 0
	}
	if !r.Renew && ask() {
		return keys, nil
	}
	// Those who waited for a holder that has failed do not try one after the other.
	queued := time.Now()
	err = dir.Locked(func() error {
		if !r.Renew && ask() {
			return nil
		} else if time.Since(queued) > fetchPatience {
			return errors.New("it does not answer")
		}
		keys, err = s.startHolder(dir, r)
		return err
	})
	return keys, err
}

// startHolder replaces a running one only once the new one has keys.
func (s Settings) startHolder(dir socketdir.Dir, r Request) ([]audit.Key, error) {
	cmd, err := companion.Background("keys", r, s.Workspace)
	if err != nil {
		return nil, err
	}
	const fresh = "new"
	dir.Remove(fresh)
	l, err := dir.Listen(fresh)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	socket, err := l.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	cmd.ExtraFiles = []*os.File{socket}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	defer func() { go func() { _ = cmd.Wait() }() }() // it has said all
	keys, err := hear(out)
	if err == nil {
		err = dir.Rename(fresh, s.holderName())
	}
	return keys, err
}

// Hold is the holder. It fetches the keys anew each cache_secs, and ends once that fails or nobody has asked meanwhile.
func Hold(fetch func(context.Context, Request) ([]audit.Key, error)) error {
	var r Request
	if err := companion.Settings(&r); err != nil {
		return err
	}
	socket := os.NewFile(3, "socket")
	l, err := net.FileListener(socket)
	if socket.Close(); err != nil {
		return err
	}
	var held atomic.Pointer[holderSays]
	refresh := func() error {
		ctx, cancel := context.WithTimeout(context.Background(), fetchPatience)
		defer cancel()
		keys, err := fetch(ctx, r)
		if r.Renew, r.Begin = false, false; err == nil {
			held.Store(&holderSays{Keys: keys})
		}
		return err
	}
	if err := refresh(); err != nil {
		return json.NewEncoder(os.Stdout).Encode(holderSays{Error: err.Error()})
	} else if err := json.NewEncoder(os.Stdout).Encode(held.Load()); err != nil {
		return err
	}
	var asked atomic.Bool
	go func() {
		defer l.Close()
		for range time.Tick(time.Duration(r.Integrity.CacheSecs) * time.Second) {
			if !asked.Swap(false) || refresh() != nil {
				return
			}
		}
	}()
	for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
		asked.Store(true)
		_, _ = json.NewEncoder(conn).Encode(held.Load()), conn.Close() // its client starts another
	}
	return nil
}
