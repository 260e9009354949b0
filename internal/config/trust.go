package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/unixagent/ua/internal/datafile"
)

const trustVersion = 1

// Trust is the user's word for the exact contents of one workspace's file.
type Trust struct {
	Version   int       `json:"v"`
	Workspace string    `json:"workspace"`
	SHA256    string    `json:"sha256"`
	Time      time.Time `json:"ts"`
}

func (d *document) sum() string { return fmt.Sprintf("%x", sha256.Sum256(d.data)) }

func (c *Config) trustDir() string { return filepath.Join(c.DataDir, "trust") }

func (c *Config) trustPath(workspace string) string {
	return filepath.Join(c.trustDir(), datafile.Name(workspace)+".json")
}

func (c *Config) trustRecord(path string) (t Trust, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return t, err
	}
	if json.Unmarshal(data, &t) != nil || t.Version != trustVersion {
		return Trust{}, fmt.Errorf("%s is damaged, or from a later ua: remove it, and run `ua trust` again", path)
	}
	return t, nil
}

// Trust accepts a workspace's file as it is now. It returns the text that it
// has accepted, and names the settings that needed it.
func (c *Config) Trust(workspace string) (text string, widened []string, err error) {
	d, err := readProject(workspace)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("there is no %s to trust", filepath.Join(workspace, ProjectFile))
	} else if err != nil {
		return "", nil, err
	}
	if _, widened, err = c.lay(d, false); err != nil {
		return "", nil, err
	}
	record, err := json.Marshal(Trust{trustVersion, workspace, d.sum(), time.Now().UTC()})
	if err != nil {
		return "", nil, err
	}
	return d.text, widened, datafile.Replace(c.trustPath(workspace), append(record, '\n'))
}

// Distrust takes Trust back.
func (c *Config) Distrust(workspace string) error {
	err := os.Remove(c.trustPath(workspace))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is not trusted; `ua trust --list` shows what is", workspace)
	}
	return err
}

// Trusted lists what the user has trusted.
func (c *Config) Trusted() (all []Trust, failures error) {
	entries, err := os.ReadDir(c.trustDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	failures = err
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		t, err := c.trustRecord(filepath.Join(c.trustDir(), entry.Name()))
		if failures = errors.Join(failures, err); err == nil {
			all = append(all, t)
		}
	}
	slices.SortFunc(all, func(a, b Trust) int { return cmp.Compare(a.Workspace, b.Workspace) })
	return all, failures
}

// Holds tells whether the file still has the contents that were trusted.
func (t Trust) Holds() bool {
	d, err := readProject(t.Workspace)
	return err == nil && d.sum() == t.SHA256
}
