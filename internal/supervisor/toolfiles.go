package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/unixagent/ua/internal/agent"
	"github.com/unixagent/ua/internal/datafile"
)

// A tool keeps state and MCP servers in one file that lies in the home itself
// and that it replaces by rename. No mount can allow that. So it gets a copy,
// and each version that passes the check is merged into the user's file.

// copyIn gives the tool its copies.
func (t *toolRun) copyIn() error {
	for _, path := range t.plan.Mixed {
		if t.jail.Shows(path) {
			continue
		}
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		copied := t.jail.Locate(path)
		dir, err := t.jail.Files().OpenRoot(filepath.Dir(copied))
		if err == nil {
			err = errors.Join(dir.WriteFile(filepath.Base(copied), []byte(t.plan.WithStandIns(string(text))), 0o600), dir.Close())
		}
		if err != nil {
			return fmt.Errorf("copying %s into the tool's jail: %w", path, err)
		}
	}
	return nil
}

func (t *toolRun) check(path string, before, after []byte) error {
	err := t.plan.Check(path, before, after)
	if err != nil {
		t.refuse("write", path, err.Error(), "Change that yourself outside ua.")
	}
	return err
}

func (t *toolRun) copyOut(path string, before, after []byte) {
	if t.jail.Shows(path) {
		return
	}
	t.copying.Lock()
	defer t.copying.Unlock()
	if err := mergeInto(path, before, after); err != nil {
		t.tellOnce(fmt.Sprintf("what %s writes to %s is not kept: %v", t.plan.Name, path, err))
	}
}

func mergeInto(path string, before, after []byte) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	current, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	merged, err := agent.Merge(before, after, current)
	if err != nil {
		return err
	}
	return datafile.ReplaceDurably(path, merged)
}
