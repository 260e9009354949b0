package auditlog

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/datafile"
)

// shortestKey keeps a password from being taken for a key.
const shortestKey = 32

// keyFileHead holds the version of the files that ua makes.
const keyFileHead = "# ua audit keys, version 1. The first signs; keep the others for as long as their lines.\n"

// ParseKeys reads keys that commas or white space part, less the lines that begin with #.
func ParseKeys(text string) (keys []audit.Key, err error) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, key := range strings.FieldsFunc(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			if len(key) < shortestKey || strings.ContainsFunc(key, func(r rune) bool { return r < '!' || r > '~' }) {
				return nil, fmt.Errorf("a key must be %d or more visible ASCII characters; `openssl rand -hex 32` makes one", shortestKey)
			}
			keys = append(keys, audit.Key(key))
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no key; `openssl rand -hex 32` makes one")
	}
	return keys, nil
}

func readKeys(path string) ([]audit.Key, error) {
	text, err := datafile.ReadText(path)
	if err != nil {
		return nil, err
	}
	keys, err := ParseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return keys, nil
}

func (s Settings) keyFile() string {
	return cmp.Or(s.Integrity.KeyFile, filepath.Join(s.DataDir, "audit.key"))
}

// Source says where the keys are.
func (s Settings) Source() string {
	i := s.Integrity
	return map[string]string{
		"file": "the file " + s.keyFile(), "env": "the variable " + i.KeyEnv, "vault": "Vault, at " + i.Vault.Mount + "/" + i.Vault.Path,
		"aws_kms": "AWS KMS, under " + i.AWS.KeyID, "gcp_kms": "Google Cloud KMS, under " + i.GCP.KeyName, "azure_keyvault": "Azure Key Vault, as " + i.Azure.SecretName,
	}[i.KeySource]
}

// Verify checks the log, or the one that c names, with every key that the config names, and makes none.
func (s Settings) Verify(c audit.Check) (_ audit.Report, err error) {
	s.Path = cmp.Or(c.Path, s.Path)
	ownKey := s.Integrity.KeySource == "file" && s.Integrity.KeyFile == ""
	if c.Path = s.Path; s.hasBegun() || !ownKey || exists(s.keyFile()) {
		c.Keys, err = s.keys(false)
	}
	if err != nil {
		return audit.Report{}, err
	}
	report, err := audit.Verify(c)
	if ownKey && len(c.Keys) > 0 && report.Chained == 0 && report.Unchained > 0 && len(report.Faults) == 0 {
		report.Faults = []audit.Fault{{File: c.Path, Line: 1, Kind: "anchor", Why: "the log has no chain, though ua has made a key: it was stripped, or replaced by an older one"}}
	}
	return report, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s Settings) hasBegun() bool { return exists(s.Path + audit.AnchorSuffix) }

// keys makes the first one if it may, unless there is a chain whose key has been lost.
func (s Settings) keys(mayMake bool) (keys []audit.Key, err error) {
	switch i := s.Integrity; i.KeySource {
	case "file":
		if keys, err = readKeys(s.keyFile()); !errors.Is(err, fs.ErrNotExist) {
			break
		} else if mayMake && i.KeyFile == "" && !s.hasBegun() {
			keys, err = s.addKey(false)
		} else if keys, err = readKeys(s.keyFile()); err != nil { // another process may just have begun
			err = errors.New("it is missing. Put it back, or make a new one with `ua log rotate-key`")
		}
	case "env":
		keys, err = ParseKeys(os.Getenv(i.KeyEnv))
	default:
		keys, err = s.fromHolder(Request{Settings: s, Begin: mayMake && !s.hasBegun()})
	}
	for _, path := range s.Integrity.OldKeyFiles {
		old, failure := readKeys(path)
		keys, err = append(keys, old...), cmp.Or(err, failure)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	return keys, nil
}

func (s Settings) explain(err error) error {
	return fmt.Errorf("nothing runs without the audit log's key, from %s (audit.integrity): %w", s.Source(), err)
}

// addKey puts a new one first in the file. Unless told to add to others, it takes those of a process that was quicker.
func (s Settings) addKey(toOthers bool) (keys []audit.Key, err error) {
	path := s.keyFile()
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	err = datafile.Exclusively(filepath.Dir(path), func() error {
		if keys, err = readKeys(path); err == nil && !toOthers || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		old, _ := datafile.ReadText(path)
		text := keyFileHead + rand.Text() + rand.Text() + "\n" + strings.TrimPrefix(old, keyFileHead)
		keys, _ = ParseKeys(text)
		return datafile.ReplaceDurably(path, []byte(text))
	})
	return keys, err
}

// Rotate makes a new key where ua makes them, and else takes up the one that the source now has. It logs that.
func (s Settings) Rotate() (id string, made bool, err error) {
	var keys []audit.Key
	switch source := s.Integrity.KeySource; source {
	case "file":
		keys, err = s.addKey(true)
		made = true
	case "env":
		keys, err = ParseKeys(os.Getenv(s.Integrity.KeyEnv))
	default:
		keys, err = s.fromHolder(Request{Settings: s, Renew: true})
		made = strings.HasSuffix(source, "_kms")
	}
	if err != nil {
		return "", false, s.explain(err)
	}
	log, err := s.Open(nil)
	if err != nil {
		return "", false, err
	}
	return keys[0].ID(), made, errors.Join(log.Write(audit.Event{Type: audit.Chain, Kind: "key", Reason: "the key is now " + keys[0].ID() + ", from " + s.Source()}), log.Close())
}
