package builtin

import (
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/interp"
)

// reading is what read's options ask for.
type reading struct {
	raw, silent bool
	exact       bool // -N: no delimiter and no splitting
	delimiter   byte
	limit       int           // in characters; negative if there is none
	timeout     time.Duration // negative if there is none
	prompt      string
	array       *string
	names       []string
}

func read(c *Call) error {
	r, err := c.readOptions()
	if err != nil {
		return err
	}
	if r.timeout == 0 {
		return status(c.hasInput())
	}
	if len(r.names) > 0 && !validTarget(r.names[0]) {
		return c.badName(1, r.names[0])
	}
	in := c.input()
	if r.timeout > 0 {
		in.deadline = time.Now().Add(r.timeout)
	}
	defer r.prepareTerminal(c)()
	l := line{wide: UTF8(c.Vars)}
	err = r.scan(in, &l)
	in.release()
	var errno unix.Errno
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		err = interp.ExitStatus(1)
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = interp.ExitStatus(128 + unix.SIGALRM)
	case errors.As(err, &errno):
		return c.Fail(1, "read error: 0: %s", Describe(errno))
	default:
		return err
	}
	return cmp.Or(r.assign(c, &l), err)
}

func (c *Call) readOptions() (r reading, err error) {
	r = reading{delimiter: '\n', limit: -1, timeout: -1}
	options, names, err := c.options("ersa:d:i:n:N:p:t:u:")
	if err != nil {
		return r, err
	}
	r.names = names
	if timeout, ok := seconds(c.Vars.Get("TMOUT").String()); ok && timeout > 0 {
		r.timeout = timeout
	}
	for _, o := range options {
		switch o.letter {
		case 'r':
			r.raw = true
		case 's':
			r.silent = true
		case 'a':
			r.array = &o.value
		case 'd':
			r.delimiter = (o.value + "\x00")[0]
		case 'p':
			r.prompt = o.value
		case 'n', 'N':
			n, ok := integer(o.value)
			if !ok || n < 0 || n > math.MaxInt32 {
				return r, c.Fail(1, "%s: invalid number", o.value)
			}
			r.limit, r.exact = int(n), r.exact || o.letter == 'N'
		case 't':
			var ok bool
			if r.timeout, ok = seconds(o.value); !ok {
				return r, c.Fail(1, "%s: invalid timeout specification", o.value)
			}
		case 'u':
			if err := c.checkDescriptor(o.value); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}

func seconds(text string) (time.Duration, bool) {
	text, negative := cutSign(text)
	n, err := strconv.ParseFloat("0"+text, 64)
	if err != nil || strings.Trim(text, digits+".") != "" || negative && n > 0 {
		return 0, false
	}
	return time.Duration(math.Round(min(n, math.MaxInt32)*1e6)) * time.Microsecond, true
}

// prepareTerminal prompts and sets the modes that the options need, if the input
// is a terminal.
func (r *reading) prepareTerminal(c *Call) (restore func()) {
	restore = func() {}
	byCharacter := r.limit > 0 || r.delimiter != '\n'
	if !byCharacter && !r.silent && r.prompt == "" {
		return restore
	}
	saved, err := terminalModes(c.Stdin)
	if err != nil {
		return restore
	}
	modes := *saved
	if r.silent {
		modes.Lflag &^= unix.ECHO | unix.ECHOK | unix.ECHONL
	}
	if byCharacter {
		modes.Lflag &^= unix.ICANON
		modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	}
	if modes != *saved {
		setTerminalModes(c.Stdin, &modes)
		restore = func() { setTerminalModes(c.Stdin, saved) }
	}
	_, _ = io.WriteString(c.Stderr, r.prompt)
	return restore
}

// scan reads up to the delimiter or the limit.
func (r *reading) scan(in *input, l *line) error {
	escaped := false
	for count := 0; count != r.limit; {
		b, err := in.next()
		switch {
		case err != nil:
			return err
		case escaped && b == '\n':
			escaped = false
			continue
		case escaped:
		case b == '\\' && !r.raw:
			escaped = true
			continue
		case b == r.delimiter && !r.exact:
			return nil
		case b == 0:
			continue
		}
		start := len(l.text)
		l.add(b, escaped)
		// Only a count needs whole characters, and only it may take a delimiter for part of one.
		for l.wide && r.limit > 0 && !utf8.FullRune(l.text[start:]) {
			if b, err = in.next(); err != nil {
				return err
			}
			l.add(b, escaped)
		}
		escaped = false
		count++
	}
	return nil
}

func (r *reading) assign(c *Call, l *line) error {
	if r.array == nil && len(r.names) == 0 {
		return c.Assign("REPLY", beforeNUL(string(l.text)))
	}
	separators, set := c.variable("IFS")
	if r.exact {
		separators = ""
	} else if !set {
		separators = " \t\n"
	}
	f := l.fields(separators)
	if r.array != nil {
		var values []string
		for !f.done() {
			values = append(values, f.next())
		}
		return c.AssignArray(*r.array, values)
	}
	last := len(r.names) - 1
	for _, name := range r.names[:last] {
		if err := c.Assign(name, f.next()); err != nil {
			return err
		}
	}
	return c.Assign(r.names[last], f.rest())
}
