package builtin

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

func test(c *Call) error {
	args := c.Args[1:]
	if c.Args[0] == "[" {
		if len(args) == 0 || args[len(args)-1] != "]" {
			return c.Fail(2, "missing `]'")
		}
		args = args[:len(args)-1]
	}
	t := tester{Call: c}
	return t.result(t.counted(args))
}

// Condition evaluates one primary of [[ ]]. Args is {"[[", op, x} for a unary
// operator, or {"[[", op, x, y} for -nt, -ot, -ef, < and >.
func Condition(c *Call) error {
	t, op := tester{Call: c}, c.Args[1]
	if len(c.Args) == 3 {
		return t.result(t.unary(op, c.Args[2]))
	}
	if op != "<" && op != ">" {
		return t.result(t.binary(c.Args[2], op, c.Args[3]))
	}
	var order int
	order, t.err = collate(c.Vars, c.Args[2], c.Args[3])
	return t.result(op == "<" && order < 0 || op == ">" && order > 0)
}

// tester evaluates an expression. After an error its answers mean nothing.
type tester struct {
	*Call
	rest []string // what the grammar has not read yet
	err  error    // the first
}

func (t *tester) result(truth bool) error { return cmp.Or(t.err, status(truth)) }

func (t *tester) fail(format string, args ...any) bool {
	if t.err == nil {
		t.err = t.Fail(2, format, args...)
	}
	return false
}

// counted applies POSIX's rules, by which the number of arguments decides their meaning.
func (t *tester) counted(args []string) bool {
	switch n := len(args); {
	case n == 0:
		return false
	case n == 1:
		return args[0] != ""
	case n == 3 && isBinary(args[1]):
		return t.binary(args[0], args[1], args[2])
	case n == 3 && args[1] == "-a":
		return args[0] != "" && args[2] != ""
	case n == 3 && args[1] == "-o":
		return args[0] != "" || args[2] != ""
	case n <= 4 && args[0] == "!":
		return !t.counted(args[1:])
	case n == 2 && isUnary(args[0]):
		return t.unary(args[0], args[1])
	case n == 2:
		return t.fail("%s: unary operator expected", args[0])
	case n <= 4 && args[0] == "(" && args[n-1] == ")":
		return t.counted(args[1 : n-1])
	case n == 3:
		return t.fail("%s: binary operator expected", args[1])
	}
	t.rest = args
	truth := t.or()
	if len(t.rest) > 0 {
		return t.fail("too many arguments")
	}
	return truth
}

func (t *tester) accept(word string) bool {
	found := len(t.rest) > 0 && t.rest[0] == word
	if found {
		t.rest = t.rest[1:]
	}
	return found
}

func (t *tester) or() bool {
	truth := t.and()
	for t.accept("-o") {
		truth = t.and() || truth
	}
	return truth
}

func (t *tester) and() bool {
	truth := t.term()
	for t.accept("-a") {
		truth = t.term() && truth
	}
	return truth
}

func (t *tester) term() bool {
	switch args := t.rest; {
	case len(args) == 0 || t.err != nil:
		return t.fail("argument expected")
	case t.accept("!"):
		return !t.term()
	case t.accept("("):
		truth := t.or()
		if !t.accept(")") {
			return t.fail("`)' expected")
		}
		return truth
	case len(args) >= 3 && isBinary(args[1]):
		t.rest = args[3:]
		return t.binary(args[0], args[1], args[2])
	case len(args) >= 2 && isUnary(args[0]):
		if _, numeric := integer(args[1]); args[0] == "-t" && !numeric {
			t.rest = args[1:]
			return false
		}
		t.rest = args[2:]
		return t.unary(args[0], args[1])
	default:
		t.rest = args[1:]
		return args[0] != ""
	}
}

func isUnary(op string) bool {
	return len(op) == 2 && op[0] == '-' && has("abcdefghknoprstuvwxzGLNORS", op[1])
}

func isBinary(op string) bool {
	switch op {
	case "=", "==", "!=", "<", ">", "-nt", "-ot", "-ef", "-eq", "-ne", "-lt", "-le", "-gt", "-ge":
		return true
	}
	return false
}

func (t *tester) unary(op, x string) (truth bool) {
	switch op {
	case "-n":
		return x != ""
	case "-z":
		return x == ""
	case "-o":
		return t.Option(x)
	case "-R":
		vr := t.Vars.Get(x)
		return vr.Kind == expand.NameRef && vr.Str != ""
	case "-v":
		truth, t.err = t.isSet(x)
		return truth
	case "-t":
		fd, ok := integer(x)
		return ok && isTerminal(t.stream(fd))
	}
	return t.file(op[1], x)
}

func (t *tester) binary(x, op, y string) bool {
	switch op {
	case "=", "==":
		return x == y
	case "!=":
		return x != y
	case "<":
		return x < y
	case ">":
		return x > y
	case "-nt":
		return t.newer(x, y)
	case "-ot":
		return t.newer(y, x)
	case "-ef":
		return t.sameFile(x, y)
	}
	switch order := cmp.Compare(t.number(x), t.number(y)); {
	case order < 0:
		return strings.Contains("-lt -le -ne", op)
	case order > 0:
		return strings.Contains("-gt -ge -ne", op)
	}
	return strings.Contains("-eq -le -ge", op)
}

func (t *tester) number(text string) int64 {
	n, ok := integer(text)
	if !ok {
		t.fail("%s: integer expression expected", text)
	}
	return n
}
