// Package allowance keeps what `ua allow` has opened in each workspace.
package allowance

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/unixagent/ua/internal/datafile"
)

// The kinds of Allowance.
const (
	Read  = "read"
	Write = "write"
	Host  = "host"
	Port  = "port"
	Class = "class"
)

// Undoable is the Class of the writes that `ua undo` can take back.
const Undoable = "undoable"

// Allowance is one thing that the user has opened.
type Allowance struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
	// For is how the commands begin that may read a secret. Empty, all may.
	For string `json:"for,omitempty"`
}

// List is a workspace's allowances.
type List []Allowance

// Of returns the values of one kind that hold for every command.
func (l List) Of(kind string) (values []string) {
	for _, a := range l {
		if a.Kind == kind && a.For == "" {
			values = append(values, a.Value)
		}
	}
	return values
}

const version = 1

type record struct {
	Version   int    `json:"v"`
	Workspace string `json:"workspace"`
	Allowed   List   `json:"allowed"`
}

// Store is one workspace's file in ua's data.
type Store struct{ path, workspace string }

// StoreOf does not touch the disk.
func StoreOf(dataDir, workspace string) Store {
	return Store{filepath.Join(dataDir, "allowed", datafile.Name(workspace)+".json"), workspace}
}

// Load returns the allowances as they are now.
func (s Store) Load() (List, error) {
	data, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	var r record
	if err == nil && (json.Unmarshal(data, &r) != nil || r.Version != version) {
		err = fmt.Errorf("%s is damaged, or from a later ua: remove it, and run `ua allow` again", s.path)
	}
	return r.Allowed, err
}

// Add remembers an allowance.
func (s Store) Add(a Allowance) error {
	return s.change(func(l List) (List, error) {
		return append(slices.DeleteFunc(l, func(other Allowance) bool { return other == a }), a), nil
	})
}

// WasOffered tells whether the user has had the offer of Undoable.
func (s Store) WasOffered() bool {
	_, err := os.Stat(s.path + ".offered")
	return err == nil
}

// SettleOffer remembers their answer.
func (s Store) SettleOffer(accepted bool) error {
	if accepted {
		if err := s.Add(Allowance{Kind: Class, Value: Undoable}); err != nil {
			return err
		}
	}
	return datafile.Replace(s.path+".offered", nil)
}

// Revoke forgets one. With no For it forgets those for any command.
func (s Store) Revoke(a Allowance) error {
	return s.change(func(l List) (List, error) {
		rest := slices.DeleteFunc(l, func(other Allowance) bool { return other == a || Allowance{Kind: other.Kind, Value: other.Value} == a })
		if len(rest) == len(l) {
			return nil, fmt.Errorf("%s %s is not allowed in %s; `ua allow` lists what is", a.Kind, a.Value, s.workspace)
		}
		return rest, nil
	})
}

func (s Store) change(edit func(List) (List, error)) error {
	return datafile.Exclusively(filepath.Dir(s.path), func() error {
		l, err := s.Load()
		if err == nil {
			l, err = edit(l)
		}
		if err != nil {
			return err
		}
		data, err := json.Marshal(record{version, s.workspace, l})
		if err != nil {
			return err
		}
		return datafile.Replace(s.path, append(data, '\n'))
	})
}
