package builtin

import (
	"math"
	"strings"
)

func mapfile(c *Call) error {
	options, operands, err := c.options("td:n:s:O:u:C:c:")
	if err != nil {
		return err
	}
	var count, skip int
	delimiter, trim, origin := byte('\n'), false, -1
	for _, o := range options {
		switch o.letter {
		case 't':
			trim = true
		case 'd':
			delimiter = (o.value + "\x00")[0]
		case 'n':
			count, err = c.amount(o.value, 0, "line count")
		case 's':
			skip, err = c.amount(o.value, 0, "line count")
		case 'O':
			origin, err = c.amount(o.value, 0, "array origin")
		case 'c':
			_, err = c.amount(o.value, 1, "callback quantum")
		case 'u':
			err = c.checkDescriptor(o.value)
		case 'C':
			err = Unsupported(c.Args[0] + " -C")
		}
		if err != nil {
			return err
		}
	}
	name := "MAPFILE"
	if len(operands) > 0 {
		name = operands[0]
	}
	if name == "" {
		return c.Fail(2, "empty array variable name")
	}
	p, err := c.writableArray(name)
	if err != nil {
		return err
	}

	in := c.input()
	defer in.release()
	in.greedy = count == 0
	var lines []string
	for more := true; more && (count == 0 || len(lines) < count); {
		var line string
		if line, more = in.until(delimiter); line == "" {
			break
		}
		if trim && more {
			line = line[:len(line)-1]
		}
		if skip > 0 {
			skip--
		} else {
			lines = append(lines, beforeNUL(line))
		}
	}
	if err := c.Ctx.Err(); err != nil {
		return err
	}
	result := array{values: lines}
	if origin >= 0 {
		result = arrayOf(p.Variable).with(origin, lines)
	}
	p.Variable = result.in(p.Variable)
	return c.store(p)
}

func (c *Call) amount(text string, least int64, what string) (int, error) {
	n, ok := integer(text)
	if !ok || n < least || n > math.MaxUint32 {
		return 0, c.Fail(1, "%s: invalid %s", text, what)
	}
	return int(n), nil
}

// until reads through a delimiter. As in bash, an error is only the end of the input.
func (in *input) until(delimiter byte) (text string, found bool) {
	var out strings.Builder
	for !found {
		b, err := in.next()
		if err != nil {
			break
		}
		out.WriteByte(b)
		found = b == delimiter
	}
	return out.String(), found
}
