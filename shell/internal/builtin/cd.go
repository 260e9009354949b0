package builtin

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
)

func cd(c *Call) error {
	options, operands, err := c.options("LPe")
	if err != nil {
		return err
	}
	if len(operands) > 1 {
		return c.Fail(1, "too many arguments")
	}
	physical := c.physical(options)
	var target, announce string
	switch {
	case len(operands) == 0 || operands[0] == "-":
		name := "HOME"
		if len(operands) > 0 {
			name = "OLDPWD"
		}
		var set bool
		if target, set = c.variable(name); !set {
			return c.Fail(1, "%s not set", name)
		}
		if len(operands) > 0 {
			announce = target + "\n"
		}
	default:
		target = operands[0]
		if dir, announce := c.searchCDPATH(target, physical); dir != "" {
			return c.enter(dir, announce)
		}
	}
	dir, err := c.destination(target, physical)
	if err != nil {
		c.miss(target)
		return c.Fail(1, "%s: %s", target, Describe(err))
	}
	return c.enter(dir, announce)
}

func pwd(c *Call) error {
	options, _, err := c.options("LP")
	if err != nil {
		return err
	}
	dir := c.Dir
	if c.physical(options) {
		if dir, err = physicalPath(dir); err != nil {
			return c.Fail(1, "error retrieving current directory: %s", Describe(err))
		}
	}
	return c.Print(dir + "\n")
}

func (c *Call) physical(options []option) bool {
	physical := c.Option("physical")
	for _, o := range options {
		if o.letter != 'e' {
			physical = o.letter == 'P'
		}
	}
	return physical
}

func (c *Call) enter(dir, announce string) error {
	if err := c.Chdir(dir); err != nil || announce == "" {
		return err
	}
	return c.Print(announce)
}

func (c *Call) searchCDPATH(target string, physical bool) (dir, announce string) {
	search, _ := c.variable("CDPATH")
	first, _, _ := strings.Cut(target, "/")
	if search == "" || first == "." || first == ".." || strings.HasPrefix(target, "/") {
		return "", ""
	}
	for entry := range strings.SplitSeq(search, ":") {
		path := fspath.Join(cmp.Or(entry, "."), target)
		switch dir, err := c.destination(path, physical); {
		case err != nil:
		case entry == "":
			return dir, ""
		case physical:
			return dir, path + "\n"
		default:
			return dir, dir + "\n"
		}
	}
	return "", ""
}

// destination returns what PWD would be after changing to target.
func (c *Call) destination(target string, physical bool) (string, error) {
	path := fspath.Join(c.Dir, target)
	if dir, ok := c.logicalPath(path); ok && !physical && searchable(dir) == nil {
		return dir, nil
	}
	if target == "" {
		return "", unix.ENOENT
	}
	if err := searchable(path); err != nil {
		return "", err
	}
	return physicalPath(path)
}

func searchable(dir string) error { return unix.Access(dir+"/.", unix.X_OK) }

// logicalPath folds ".." as text, provided that what it removes is a directory,
// or leads to the current one, which can be left after it has been deleted.
func (c *Call) logicalPath(path string) (dir string, ok bool) {
	dir = "/"
	for part := range strings.SplitSeq(path, "/") {
		if part == ".." && !fspath.Within(c.Dir, dir) && searchable(dir) != nil {
			return "", false
		}
		dir = filepath.Join(dir, part)
	}
	return withRootOf(path, dir), true
}

// withRootOf keeps exactly two leading slashes, as POSIX allows them a meaning.
func withRootOf(path, clean string) string {
	if slashes, _ := span(path, "/"); slashes == "//" {
		return "/" + clean
	}
	return clean
}

func physicalPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return withRootOf(path, resolved), err
}
