package guard

import (
	"path"
	"slices"
	"strings"
)

// firstMatch errs on the safe side: a rule that restricts a command matches
// its other spellings too, and one that permits it matches only the plain one.
func (c *call) firstMatch(rules []Rule) *Rule {
	for i := range rules {
		r := &rules[i]
		restricts := !r.Outside && (r.Action == Ask || r.Action == Block || r.Class != nil && *r.Class > c.Class)
		// For `python -m pip`, c.args are pip's.
		if !c.isProgram(r, restricts) || restricts && !mayHave(c.argv[1:], r.Args) && !mayHave(c.args, r.Args) || !restricts && !beginsWith(c.argv[1:], r.Args) {
			continue
		}
		if !r.Outside || c.mayLeave() {
			return r
		}
		c.Reason += "; it stays in the jail, as the outside rule at " + r.Source + " is only for an installed program that the shell itself starts"
	}
	return nil
}

func (c *call) isProgram(r *Rule, restricts bool) bool {
	matches := func(name string) bool {
		ok, _ := path.Match(r.Program, name)
		return name != "" && (ok || name == r.Program)
	}
	switch tree, isTree := strings.CutSuffix(r.Program, "/**"); {
	case c.builtin: // "*" is meant for programs, not for cd
		return r.Program == c.Program
	case isTree:
		return c.file != "" && (liesUnder(tree, c.resolved) || restricts && liesUnder(tree, c.file))
	case strings.Contains(r.Program, "/"):
		return matches(c.file) || matches(c.resolved)
	case restricts:
		return matches(c.Program) || !strings.ContainsAny(r.Program, "*?[") && slices.ContainsFunc(
			[]string{c.Program, c.name, path.Base(c.resolved)}, func(name string) bool { return matches(canonical(name)) || isVersionOf(r.Program, name) })
	case c.local && r.Class != nil && *r.Class == ReadOnly: // anyone can choose a file's name
		return false
	}
	return matches(c.Program) && (r.Program == "*" || !c.isImpostor())
}

// isVersionOf reports whether name is program, with or without an ending such as ".12" or "-1.5".
func isVersionOf(program, name string) bool {
	version, ok := strings.CutPrefix(name, program)
	return ok && (version == "" || hasPrefixIn(". -", version) && strings.Trim(version, "0123456789.-") == "")
}

// isImpostor reports whether a file of the agent's has the name of an installed program.
func (c *call) isImpostor() bool {
	if !c.local || c.inToolDirectory() {
		return false
	}
	return slices.ContainsFunc([]string{c.j.lookPath(c.Program), "/usr/bin/" + c.Program}, func(file string) bool {
		if file == "" || c.j.isLocal(file) {
			return false
		}
		_, _, exists := c.j.stat(file)
		return exists
	})
}

func liesUnder(pattern, file string) bool {
	for dir := path.Dir(file); len(dir) > 1; dir = path.Dir(dir) {
		if ok, _ := path.Match(pattern, dir); ok {
			return true
		}
	}
	return pattern == ""
}

// isArgument matches a word or a glob, whose * also matches a slash.
func isArgument(want, arg string) bool {
	flat := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	ok, _ := path.Match(flat(want), flat(arg))
	return ok || want == arg
}

func isOptionWord(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// beginsWith reports whether the wanted words come in order, with nothing but options before and between them.
func beginsWith(args, wanted []string) bool {
	for _, want := range wanted {
		i := slices.IndexFunc(args, func(arg string) bool { return isArgument(want, arg) || !isOptionWord(arg) })
		if i < 0 || !isArgument(want, args[i]) {
			return false
		}
		// In `kubectl -n get delete`, "get" is the option's value.
		if i > 0 && !isOptionWord(want) && !strings.Contains(args[i-1], "=") && slices.ContainsFunc(args[i+1:], func(arg string) bool { return !isOptionWord(arg) }) {
			return false
		}
		args = args[i+1:]
	}
	return true
}

// mayHave reports whether the wanted operands come in order, and the wanted options anywhere.
func mayHave(args, wanted []string) bool {
	var rest []string // with --name=value as two words
	for _, arg := range args {
		rest = append(rest, arg)
		if _, value, joined := strings.Cut(arg, "="); joined && isOptionWord(arg) {
			rest = append(rest, value)
		}
	}
	for _, want := range wanted {
		if isOptionWord(want) {
			if !mayHaveOption(args, want) {
				return false
			}
			continue
		}
		i := slices.IndexFunc(rest, func(arg string) bool { return isArgument(want, arg) })
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}

func mayHaveOption(args []string, want string) bool {
	name, value, valued := strings.Cut(want, "=")
	long, bare := strings.HasPrefix(name, "--"), strings.TrimLeft(name, "-")
	var letters string
	for i, arg := range args {
		if !isOptionWord(arg) {
			continue
		}
		given, givenValue, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			givenValue = args[i+1]
		}
		// Go's flags take one hyphen or two, and getopt takes abbreviations.
		same := isArgument(name, given) || len(bare) > 1 && strings.TrimLeft(given, "-") == bare || long && len(given) > 2 && strings.HasPrefix(name, given)
		if same && (!valued || isArgument(value, givenValue)) {
			return true
		}
		if arg[1] != '-' {
			letters += given[1:]
		}
	}
	const longestCluster = 3 // a longer word is the name of one option, as in -auto-approve
	return !long && !valued && len(bare) <= longestCluster && strings.Trim(bare, letters) == ""
}
