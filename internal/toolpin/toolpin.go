// Package toolpin remembers how each MCP server has defined its tools. It is
// one file for each server in ua's data, which no jail shows.
package toolpin

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/unixagent/ua/internal/datafile"
)

const formatVersion = 1

// maxFile bounds what a server can make us keep.
const maxFile = 32 << 20

// Definition is one version of a tool.
type Definition struct {
	SHA256 string          `json:"sha256"`
	Seen   time.Time       `json:"seen"`
	JSON   json.RawMessage `json:"definition"`
}

// Define hashes a tool's canonical form (RFC 8785), so that spacing and the order of keys do not count.
func Define(tool []byte) (*Definition, error) {
	canonical := jsontext.Value(bytes.Clone(tool))
	if err := canonical.Canonicalize(jsontext.AllowInvalidUTF8(true), jsontext.CanonicalizeRawInts(false)); err != nil {
		return nil, err
	}
	return &Definition{fmt.Sprintf("%x", sha256.Sum256(canonical)), time.Now().UTC().Truncate(time.Second), json.RawMessage(canonical)}, nil
}

// Pin is what is known of a tool. Either part may be nil.
type Pin struct {
	Trusted *Definition `json:"trusted,omitempty"`
	// Offered is what the server has last given instead.
	Offered *Definition `json:"offered,omitempty"`
}

// Pins are one server's, by tool.
type Pins map[string]Pin

type record struct {
	Version int    `json:"v"`
	Server  string `json:"server"`
	Tools   Pins   `json:"tools"`
}

// Store is one user's.
type Store struct{ dir string }

// In does not touch the disk.
func In(dataDir string) Store { return Store{filepath.Join(dataDir, "pins")} }

func (s Store) pathOf(server string) string { return filepath.Join(s.dir, server+".json") }

// Servers returns the names that have pins, in order.
func (s Store) Servers() (names []string, err error) {
	entries, err := os.ReadDir(s.dir)
	for _, e := range entries {
		if name := e.Name(); filepath.Ext(name) == ".json" {
			names = append(names, name[:len(name)-len(".json")])
		}
	}
	if slices.Sort(names); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return names, err
}

// Load returns none for a server that has not been seen.
func (s Store) Load(server string) (Pins, error) {
	text, err := os.ReadFile(s.pathOf(server))
	if errors.Is(err, fs.ErrNotExist) {
		return Pins{}, nil
	}
	var r record
	if err == nil && (json.Unmarshal(text, &r) != nil || r.Version != formatVersion || r.Tools == nil) {
		err = fmt.Errorf("%s is damaged, or from a later ua; `ua mcp pins reset %s` starts afresh", s.pathOf(server), server)
	}
	return r.Tools, err
}

// Change stores what edit makes of a server's pins, if it says that it has changed them.
func (s Store) Change(server string, edit func(Pins) bool) error {
	return datafile.Exclusively(s.dir, func() error {
		pins, err := s.Load(server)
		if err != nil || !edit(pins) {
			return err
		}
		var text bytes.Buffer
		out := json.NewEncoder(&text)
		out.SetEscapeHTML(false)
		if err := out.Encode(record{formatVersion, server, pins}); err != nil {
			return err
		} else if text.Len() > maxFile {
			return fmt.Errorf("the tools of %s take more than %d MB", server, maxFile>>20)
		}
		return datafile.Replace(s.pathOf(server), text.Bytes())
	})
}

// Forget removes a server's pins, damaged or not.
func (s Store) Forget(server string) error {
	return datafile.Exclusively(s.dir, func() error { return os.Remove(s.pathOf(server)) })
}
