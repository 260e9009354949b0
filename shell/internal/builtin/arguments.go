package builtin

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

const (
	digits = "0123456789"
	spaces = " \t\n\v\f\r"
)

type option struct {
	letter byte
	value  string
}

// options splits the arguments into options and operands. In spec, a colon
// follows each letter that takes a value.
func (c *Call) options(spec string) (found []option, operands []string, err error) {
	args := c.Args[1:]
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		cluster := args[0][1:]
		args = args[1:]
		if cluster == "-" {
			break
		}
		if cluster == "-help" {
			return nil, nil, Unsupported(c.Args[0] + " --help")
		}
		for cluster != "" {
			o := option{letter: cluster[0]}
			cluster = cluster[1:]
			known, takesValue := findOption(spec, o.letter)
			switch {
			case !known:
				return nil, nil, c.Fail(2, "-%c: invalid option", o.letter)
			case !takesValue:
			case cluster != "":
				o.value, cluster = cluster, ""
			case len(args) > 0:
				o.value, args = args[0], args[1:]
			default:
				return nil, nil, c.Fail(2, "-%c: option requires an argument", o.letter)
			}
			found = append(found, o)
		}
	}
	return found, args, nil
}

func findOption(spec string, letter byte) (known, takesValue bool) {
	i := strings.IndexByte(spec, letter)
	return i >= 0 && letter != ':', strings.HasPrefix(spec[i+1:], ":")
}

// integer parses a decimal operand, which may have blanks around it.
func integer(text string) (int64, bool) {
	n, err := strconv.ParseInt(strings.TrimRight(strings.TrimLeft(text, spaces), " \t"), 10, 64)
	return n, err == nil
}

// span cuts text after its leading bytes that are in set.
func span(text, set string) (head, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], rest
}

func has(set string, b byte) bool { return strings.IndexByte(set, b) >= 0 }

func status(success bool) error {
	if success {
		return nil
	}
	return interp.ExitStatus(1)
}
