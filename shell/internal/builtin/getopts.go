package builtin

import (
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// getoptsState holds the string that getopts last gave OPTIND, and the offset of
// the next letter in a cluster such as -abc.
const getoptsState = "\x00getopts"

// cursor is getopts' position: an argument counted from 1, and an offset that is
// 0 between arguments.
type cursor struct{ index, offset int }

func getopts(c *Call) error {
	_, operands, err := c.options("")
	if err != nil {
		return err
	}
	if len(operands) < 2 {
		return c.Fail(2, "usage: getopts optstring name [arg ...]")
	}
	spec, silent := strings.CutPrefix(operands[0], ":")
	name, args := operands[1], operands[2:]
	if len(args) == 0 {
		args = c.Params
	}
	if c.Vars.Get("OPTIND").ReadOnly {
		return Unsupported("getopts with a read-only OPTIND")
	}
	at := c.loadCursor()
	letter, found := at.nextLetter(args)
	result, value, hasValue, complaint := "?", "", false, ""
	if found {
		switch known, takesValue := findOption(spec, letter[0]); {
		case !known:
			complaint = "illegal option"
		case !takesValue:
			result = letter
		case at.index <= len(args):
			result, value, hasValue = letter, args[at.index-1][at.offset:], true
			at = cursor{index: at.index + 1}
		default:
			if complaint = "option requires an argument"; silent {
				result = ":"
			}
		}
	}
	c.saveCursor(at)
	if complaint != "" && silent {
		value, hasValue = letter, true
	} else if complaint != "" && c.Vars.Get("OPTERR").String() != "0" {
		fmt.Fprintf(c.Stderr, "ua: %s -- %s\n", complaint, letter)
	}
	// Bash goes on when OPTARG is read-only.
	if hasValue {
		_ = c.Assign("OPTARG", value)
	} else {
		_ = c.Vars.Set("OPTARG", expand.Variable{Exported: found && complaint == "" && c.Vars.Get("OPTARG").Exported})
	}
	if !syntax.ValidName(name) {
		return c.badName(1, name)
	}
	if c.Assign(name, result) != nil && found {
		return interp.ExitStatus(2)
	}
	return status(found)
}

func (at *cursor) nextLetter(args []string) (letter string, found bool) {
	if at.index > len(args) {
		*at = cursor{index: len(args) + 1}
		return "", false
	}
	arg := args[at.index-1]
	if at.offset == 0 || at.offset >= len(arg) {
		if at.offset = 0; arg == "--" {
			at.index++
		}
		if len(arg) < 2 || arg[0] != '-' || arg == "--" {
			return "", false
		}
		at.offset = 1
	}
	letter = arg[at.offset : at.offset+1]
	if at.offset++; at.offset == len(arg) {
		*at = cursor{index: at.index + 1}
	}
	return letter, true
}

// loadCursor starts afresh at OPTIND if the script has assigned it. OPTIND=1 must
// do that even while it is 1, so the strings are compared by address.
func (c *Call) loadCursor() cursor {
	text, _ := c.variable("OPTIND")
	index, _ := integer(text)
	at := cursor{index: max(int(index), 1)}
	state := c.Vars.Get(getoptsState).List
	if len(state) == 2 && state[0] == text && unsafe.StringData(state[0]) == unsafe.StringData(text) {
		at.offset, _ = strconv.Atoi(state[1])
	}
	return at
}

func (c *Call) saveCursor(at cursor) {
	_ = c.Assign("OPTIND", strings.Clone(strconv.Itoa(at.index)))
	text, _ := c.variable("OPTIND")
	_ = c.Vars.Set(getoptsState, expand.Variable{Set: true, Kind: expand.Indexed, List: []string{text, strconv.Itoa(at.offset)}})
}
