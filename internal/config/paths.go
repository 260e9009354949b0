package config

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
)

// locate fills in the directories and the default paths.
func (c *Config) locate(explicitPath string) (err error) {
	if c.Home, err = homeDir(); err != nil {
		return err
	}
	c.ConfigDir = xdgDir("XDG_CONFIG_HOME", c.Home, ".config")
	c.DataDir = xdgDir("XDG_DATA_HOME", c.Home, ".local/share")
	c.Audit.Path = filepath.Join(c.DataDir, "audit.jsonl")
	c.File = filepath.Join(c.ConfigDir, "config.toml")
	if explicitPath != "" {
		// A shell leaves the tilde of --config=~/x alone.
		c.File, err = filepath.Abs(ExpandHome(explicitPath, c.Home))
	}
	return err
}

func homeDir() (string, error) {
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Clean(home), nil
	}
	// Not user.Current, which may answer from the same unusable variable.
	u, err := user.LookupId(strconv.Itoa(os.Getuid()))
	if err != nil || !filepath.IsAbs(u.HomeDir) {
		return "", fmt.Errorf("user %d has no home directory in /etc/passwd: set HOME to an absolute path", os.Getuid())
	}
	return filepath.Clean(u.HomeDir), nil
}

// xdgDir ignores a relative value, as the XDG specification demands. One would
// also let the workspace supply the config.
func xdgDir(variable, home, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "unixagent")
	}
	return filepath.Join(home, fallback, "unixagent")
}

// ExpandPath returns the clean absolute form of a configured path. A leading ~
// or $HOME is the home directory. A leading $CWD is the workspace, and a
// relative path starts there too.
func ExpandPath(path, home, workspace string) string {
	switch first, rest, _ := strings.Cut(path, "/"); {
	case isHome(first):
		return filepath.Join(home, rest)
	case isWorkspace(first):
		return filepath.Join(workspace, rest)
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(workspace, path)
}

// ExpandHome replaces a leading ~ or $HOME.
func ExpandHome(path, home string) string {
	if first, rest, _ := strings.Cut(path, "/"); isHome(first) {
		return filepath.Join(home, rest)
	}
	return path
}

func isHome(s string) bool      { return s == "~" || s == "$HOME" || s == "${HOME}" }
func isWorkspace(s string) bool { return s == "$CWD" || s == "${CWD}" }

// checkPath refuses what a shell would expand and ExpandPath does not. Taken
// literally, such a path in denied_paths would hide nothing.
func checkPath(path string) error {
	err := checkExpansion(path)
	if err == nil && strings.ContainsAny(path, "*?") {
		return fmt.Errorf("%q is a pattern: name a file or a directory", path)
	}
	return err
}

func checkExpansion(path string) error {
	first, rest, _ := strings.Cut(path, "/")
	if !isHome(first) && !isWorkspace(first) {
		rest = path
	}
	switch {
	case path == "":
		return errors.New("a path cannot be empty")
	case strings.TrimSpace(path) != path || strings.ContainsRune(path, 0):
		return fmt.Errorf("%q has white space at an end or a NUL in it", path)
	case strings.Contains(rest, "$") || rest == path && path[0] == '~':
		return fmt.Errorf("%q cannot be expanded: only a leading ~, $HOME or $CWD can", path)
	}
	return nil
}
