// Package datafile names, locks and replaces the small files in ua's data.
package datafile

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Name returns the name under which something is kept for a path.
func Name(path string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(path))) }

// Replace gives readers the old file or the new one. It does not wait for the
// disk, which would take longer than a command.
func Replace(path string, data []byte) error {
	next := filepath.Join(filepath.Dir(path), "next-"+rand.Text())
	err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(next, data, 0o600))
	if err == nil {
		err = os.Rename(next, path)
	}
	if err != nil {
		_ = os.Remove(next) // the first error is the one to report
	}
	return err
}
