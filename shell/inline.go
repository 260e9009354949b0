package shell

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"

	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// inlineHook does what a rewritten word asks, and leaves the result in a variable.
func (f *frame) inlineHook(call string) error {
	args := strings.Split(strings.TrimPrefix(call, dialect.Mark), dialect.Mark)
	value, args := "", append([]string{dialect.Mark + args[0]}, args[1:]...)
	switch args[0] {
	case dialect.Split:
		// IFS may have changed by means that the finder cannot see.
		if args[1] == "true" && dialect.IsOddIFS(f.vars.get("IFS")) {
			return builtin.Unsupported(dialect.OddIFS)
		}
		f.vars.put(globVariable, args[2])
		return nil
	case dialect.Arguments:
		f.vars.putList(dialect.Arguments, append([]string{f.vars.get(dialect.Zero)}, f.r.Params...))
		return nil
	case dialect.Operand:
		set := args[2] != "" || !dialect.IsUsed(args[4])
		return f.vars.Set(dialect.StandIn+args[1], expand.Variable{Set: set, Kind: expand.String, Str: args[3]})
	case dialect.Subscript:
		value = f.subscript(args[1], args[2])
	case dialect.JobID:
		if f.vars.get(lastJobVariable) == "" {
			return f.vars.Set(dialect.Value, expand.Variable{})
		}
		var err error
		if value, err = f.lastJobID(); err != nil {
			return err
		}
	case dialect.Constant:
		value = args[1]
	case dialect.Length:
		value = strconv.Itoa(len(f.boundaries(args[1])) - 1)
	case dialect.Slice:
		var ok bool
		if value, ok = slice(args[1], f.boundaries(args[1]), args[2:]); !ok {
			return builtin.Unsupported("a substring that ends before it begins")
		}
	case dialect.TrimSuffix:
		value = trimShortestSuffix(args[1], joinPieces(args[2:], func(text string) string { return pattern.QuoteMeta(text, 0) }))
	case dialect.Quote:
		if args[1] != "" {
			value = builtin.Quote(args[2], builtin.UTF8(f.vars))
		}
	}
	f.vars.put(dialect.Value, value)
	return nil
}

func (f *frame) subscript(name, index string) string {
	array := f.vars.Get(name)
	end := len(array.List)
	if n := len(array.Indexes); n > 0 {
		end = array.Indexes[n-1] + 1
	}
	if array.Kind == expand.Associative || number(index) >= -end {
		return index
	}
	_ = f.fail(1, "%s: bad array subscript", name) // bash goes on with nothing
	return strconv.Itoa(math.MaxInt)
}

// boundaries returns where each character of text begins in the shell's locale, and its end.
func (f *frame) boundaries(text string) []int {
	offsets, wide := make([]int, 0, len(text)+1), builtin.UTF8(f.vars)
	for i, size := 0, 1; i < len(text); i += size {
		if offsets = append(offsets, i); wide {
			_, size = utf8.DecodeRuneInString(text[i:])
		}
	}
	return append(offsets, len(text))
}

func slice(text string, boundaries []int, args []string) (string, bool) {
	length, from := len(boundaries)-1, number(args[0])
	if from < 0 {
		from += length
	}
	if from < 0 || from > length {
		return "", true
	}
	to := length
	if len(args) > 1 {
		if count := number(args[1]); count < 0 {
			to += count
		} else {
			to = from + min(count, length-from)
		}
	}
	if to < from {
		return "", text == ""
	}
	return text[boundaries[from]:boundaries[to]], true
}

func trimShortestSuffix(text, glob string) string {
	expr, err := pattern.Regexp(glob, 0)
	if err != nil {
		return strings.TrimSuffix(text, glob)
	}
	suffix, err := regexp.Compile("^(?s:.*)(" + expr + ")$")
	if err != nil {
		return strings.TrimSuffix(text, glob)
	}
	if at := suffix.FindStringSubmatchIndex(text); at != nil {
		return text[:at[2]]
	}
	return text
}
