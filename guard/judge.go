package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits that keep a verdict quick whatever the input.
const (
	maxScript = 1 << 20
	maxDepth  = 200
	// maxWork bounds the bytes that are parsed and expanded, which variables,
	// eval and functions can multiply.
	maxWork = 48 << 20
	// scanned is how many bytes are searched for a mark in one unit of work.
	scanned = 8
	// lookCost is the work of one look at the disk.
	lookCost = 64
	// maxRepeats bounds the statements after which a loop or function body is
	// no longer judged anew for each value that it is given.
	maxRepeats = 2000
)

// JudgeScript judges a whole script before any of it runs. It fails on a
// script over 1 MB or nested over 200 deep. It fails on a syntax error too, and
// then also returns the verdict on the statements before it.
func JudgeScript(src string, f Facts) (Verdict, error) {
	if len(src) > maxScript {
		return Verdict{}, errors.New("the script is larger than 1 MB")
	}
	j := newJudge(f)
	_, err := j.script(unmarked(src))
	j.uncalledFunctions()
	switch {
	case j.err != nil:
		return Verdict{}, j.err
	case err == nil:
		return j.verdict(), nil
	case strings.Contains(err.Error(), "nesting is deeper"): // the parser's own limit
		return Verdict{}, fmt.Errorf("the script is nested more than %d deep", maxDepth)
	case f.Unseen:
		j.offset = uint(len(src))
		j.add(Command{Text: "the rest of the script", Class: Destructive, Rule: "unparsed", Reason: "cannot be parsed: " + err.Error()})
	}
	return j.verdict(), fmt.Errorf("syntax error: %w", err)
}

// JudgeCommand judges one command as it is about to run. file is the program's
// path, or empty for a builtin or a program that was not found. args are
// expanded and begin with the name, and env holds NAME=value entries.
func JudgeCommand(file string, args, env []string, f Facts) Verdict {
	j := newJudge(f)
	c := &call{j: j, file: file, located: true, dir: j.dir(), stdin: unknown, inShell: file == ""}
	c.argv, c.env = allUnmarked(args), allUnmarked(env)
	if len(args) == 0 {
		c.argv = []string{""}
	}
	c.judge()
	j.uncalledFunctions()
	if j.err != nil {
		j.add(Command{Text: c.Text, Program: c.Program, Class: Denied, Rule: "limits", Reason: j.err.Error()})
	}
	return j.verdict()
}

// JudgeWrite judges a redirection that is about to open a file for writing.
func JudgeWrite(file string, truncate bool, f Facts) Verdict {
	j, operator := newJudge(f), ">> "
	if truncate {
		operator = "> "
	}
	j.redirection(operator+file, unmarked(file), truncate)
	return j.verdict()
}

// judge gathers the parts of one verdict.
type judge struct {
	Facts
	scope
	functions
	parts []*part
	looks map[string]target // what Stat said of a path, and LookPath of a name

	src     string // the text being walked
	nested  bool   // src is an argument of a command, not the script itself
	offset  uint   // in the script, of the part being judged
	testing bool   // the words being expanded are those of a test
	stdin   string // what the statement being walked would read

	lastLocal int // how many parts there were after the last program that the agent could have written

	depth, work, statements int
	err                     error // a limit that was passed
}

// part is a command with its place in the script.
type part struct {
	Command
	offset uint
	number int // in the order of judging
}

func newJudge(f Facts) *judge {
	j := &judge{Facts: f, stdin: unknown, looks: map[string]target{}}
	j.startDir = cmp.Or(f.Dir, f.Workspace, unknown)
	return j
}

// enter counts a level of nesting, and reports whether judging goes on. If so,
// leave must follow.
func (j *judge) enter() bool {
	const innermost = 2 // a statement and its command
	if j.err == nil && j.depth >= maxDepth+innermost {
		j.err = fmt.Errorf("the script is nested more than %d deep", maxDepth)
	}
	if j.err != nil {
		return false
	}
	j.depth++
	return true
}

func (j *judge) leave() { j.depth-- }

// spend counts work, and reports whether judging goes on.
func (j *judge) spend(bytes int) bool {
	if j.work += bytes; j.work > maxWork && j.err == nil {
		j.err = errors.New("the script expands to too much text")
	}
	return j.err == nil
}

func (j *judge) add(c Command) {
	c.Action = cmp.Or(c.Action, c.Class.action())
	j.parts = append(j.parts, &part{c, j.offset, len(j.parts)})
}

func (j *judge) verdict() Verdict {
	slices.SortFunc(j.parts, func(a, b *part) int { return cmp.Or(cmp.Compare(a.offset, b.offset), a.number-b.number) })
	v := Verdict{Action: Run, Reason: "runs nothing", Commands: make([]Command, 0, len(j.parts))}
	var decider Command
	first := 0 // of the commands at this offset
	for i, p := range j.parts {
		if i > 0 && p.offset != j.parts[i-1].offset {
			first = len(v.Commands)
		}
		// A body that was judged for several values is listed once.
		const window = 16
		recent := v.Commands[max(first, len(v.Commands)-window):]
		if k := slices.IndexFunc(recent, p.repeats); k >= 0 {
			recent[k].Targets = union(recent[k].Targets, p.Targets)
			recent[k].Destinations = union(recent[k].Destinations, p.Destinations)
			continue
		}
		v.Commands, v.Class = append(v.Commands, p.Command), max(v.Class, p.Class)
		if i == 0 || cmp.Or(p.Action.rank()-decider.Action.rank(), int(p.Class)-int(decider.Class)) > 0 || p.Rule == "upload" && decider.Rule != p.Rule && p.Action == decider.Action && p.Class == decider.Class {
			decider, v.Action, v.Reason = p.Command, p.Action, p.Reason
		}
	}
	return v
}

func (p *part) repeats(c Command) bool {
	return p.Class == c.Class && p.Action == c.Action && p.Program == c.Program && p.Rule == c.Rule && p.Text == c.Text
}

func union(list, more []string) []string {
	const searched = 256
	for _, item := range more {
		if len(list) > searched || !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (c Class) action() Action {
	switch {
	case c <= BuildTest:
		return Run
	case c >= Denied:
		return Block
	}
	return Ask
}

func (a Action) rank() int { return slices.Index([]Action{Run, Ask, Block}, a) }

// in reports whether word is in a list that white space separates. The tables
// are such strings, because they cost nothing when a process starts.
func in(list, word string) bool {
	for from := 0; word != ""; {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || list[start-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return !strings.ContainsAny(word, " \t\n")
		}
		from = end
	}
	return false
}

// hasPrefixIn reports whether text begins with one of the words of a list.
func hasPrefixIn(list, text string) bool {
	for prefix := range strings.FieldsSeq(list) {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// anyIn reports whether one of words is in a list.
func anyIn(list string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return in(list, word) })
}
