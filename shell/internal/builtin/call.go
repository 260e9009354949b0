// Package builtin has the builtins that the interpreter lacks or gets wrong,
// as bash 5.2 has them. Each gives bash's output, variables and status, or
// fails with Unsupported before it has changed anything.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/fspath"
)

// Func is a builtin. Its error is nil, an interp.ExitStatus, Unsupported, or
// one that Call.Print or the context gave it.
type Func func(c *Call) error

// Call is one run of a builtin.
type Call struct {
	Ctx            context.Context
	Args           []string // the name first
	Stdin          *os.File // nil if it is closed; programs share it, so read no more than is used
	Stdout, Stderr io.Writer
	Dir            string   // the shell's, which is not the process's
	Params         []string // $1 and on
	// Granted are directories that the shell sees read-only, but writes under a grant.
	Granted []string
	// Vars are the shell's variables. A name that begins with NUL is ua's own:
	// no script can spell it, and subshells get a copy as of any other.
	Vars expand.WriteEnviron
	// Option tells whether an option of `set -o` is on.
	Option func(name string) bool
	// Function returns the text of a shell function's definition, or "".
	Function func(name string) string
	// Alias returns an alias's text.
	Alias func(name string) (string, bool)
	// Chdir sets the shell's directory, PWD and OLDPWD to a clean absolute path.
	Chdir func(dir string) error
	// Missed, if set, is told of an absolute path that is missing or has no rights.
	Missed func(path string)
	// OnBrokenPipe returns the error that ends the shell, or nil if SIGPIPE is trapped.
	OnBrokenPipe func() error
}

// Unsupported names a construct that ua cannot run as bash would.
type Unsupported string

func (u Unsupported) Error() string { return string(u) }

// Fail prints a message behind the builtin's name, and returns the status.
func (c *Call) Fail(status int, format string, args ...any) error {
	fmt.Fprintf(c.Stderr, "ua: %s: %s\n", c.Args[0], fmt.Sprintf(format, args...))
	return interp.ExitStatus(status)
}

func (c *Call) miss(name string) {
	if c.Missed != nil && name != "" {
		c.Missed(fspath.Join(c.Dir, name))
	}
}

// Print writes to standard output. On a broken pipe bash dies of SIGPIPE, which
// is all that ends `while :; do echo; done | head`.
func (c *Call) Print(text string) error {
	_, err := io.WriteString(c.Stdout, text)
	if err == nil {
		return nil
	}
	if errors.Is(err, unix.EPIPE) {
		if end := c.OnBrokenPipe(); end != nil {
			return end
		}
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = errno
	}
	return c.Fail(1, "write error: %s", Describe(err))
}

// Describe words an errno or a signal as the C library does.
func Describe(cause any) string {
	text := fmt.Sprint(cause)
	return strings.ToUpper(text[:1]) + text[1:]
}
