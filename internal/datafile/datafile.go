// Package datafile names, locks and replaces the small files in ua's data.
package datafile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// Update is Replace, unless the file holds that already.
func Update(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	return Replace(path, data)
}

// ReplaceDurably is Replace for what a power cut must not take.
func ReplaceDurably(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), "next-")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	if err = errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	} else if err = os.Rename(next.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// ReadText reads a small file that a person may have saved.
func ReadText(path string) (string, error) {
	const limit = 1 << 20
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), limit+1))
	if len(text) > limit {
		return "", fmt.Errorf("%s is larger than 1 MB", path)
	}
	return string(text), err
}
