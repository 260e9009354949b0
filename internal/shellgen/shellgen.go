// Package shellgen makes short bash scripts from a grammar, for tests that
// compare two shells. A script run in an empty directory always ends, touches
// only that directory, and gives the same standard output and status each
// time. No diagnostic reaches standard output, since shells word them differently.
package shellgen

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// A Script is shell text in which the statements that can be dropped are marked.
type Script struct{ marked string }

const (
	begin = "\x01"
	end   = "\x02"

	// A script prints its words through this, so that their boundaries are seen.
	prelude = `show() { printf '<%s>' "$@"; echo; }` + "\n"

	maxDepth = 2
)

// Generate returns the script for a seed.
func Generate(seed uint64) Script {
	g := generator{random: rand.New(rand.NewPCG(seed, 0)), rules: grammar(), ids: new(int), allowed: topShell}
	for f := feature(1); f < exotic; f <<= 1 {
		if g.random.IntN(10) < 3 {
			g.allowed |= f
		}
	}
	var lines []string
	for _, r := range g.rules["setup"] {
		if g.allows(r) {
			lines = append(lines, g.expand(g.pick(r.texts)))
		}
	}
	count := 3 + g.random.IntN(3)
	// One exotic construct sends a whole script to bash, so few scripts get one.
	exoticAt := g.random.IntN(count * 7)
	for i := range count {
		if i == exoticAt {
			lines = append(lines, g.with(exotic, 0).symbol("exotic"))
		} else {
			lines = append(lines, g.symbol("statement"))
		}
	}
	if g.allowed&redirections != 0 {
		lines = append(lines, `status=$?; head -n 99 o1 o2 2>/dev/null || :; exit $status`)
	}
	return Script{prelude + begin + strings.Join(lines, "\n"+end+begin) + "\n" + end}
}

// String returns the text to run.
func (s Script) String() string {
	return strings.NewReplacer(begin, "", end, "").Replace(s.marked)
}

// Shrink drops statements, nested ones too, for as long as the script still fails.
func (s Script) Shrink(fails func(Script) bool) Script {
	for before := ""; before != s.marked; {
		before = s.marked
		// Backwards, so that a definition is tried after its uses have gone.
		for _, atTop := range []bool{true, false} {
			for i := len(s.marked) - 1; i >= 0; i-- {
				head := s.marked[:i]
				if s.marked[i] != begin[0] || atTop != (strings.Count(head, begin) == strings.Count(head, end)) {
					continue
				}
				if smaller := s.without(i); fails(smaller) {
					s = smaller
				}
			}
		}
	}
	return s
}

// without drops the statement whose mark is at an offset.
func (s Script) without(offset int) Script {
	head, tail := s.marked[:offset], s.marked[offset+1:]
	for open := 1; open > 0; tail = tail[1:] {
		switch tail[:1] {
		case begin:
			open++
		case end:
			open--
		}
	}
	if !strings.HasSuffix(head, end) && !strings.HasPrefix(tail, begin) {
		head += ":; " // a block cannot be empty
	}
	return Script{head + tail}
}

// A generator stands at one place in a script. It is copied to go deeper.
type generator struct {
	random  *rand.Rand
	rules   map[string][]rule
	ids     *int
	allowed feature
	depth   int
}

func (g generator) with(on, off feature) generator {
	g.allowed = g.allowed&^off | on
	return g
}

func (g generator) deeper() generator {
	g.depth++
	return g
}

func (g generator) allows(r rule) bool {
	allowed := g.allowed
	if g.depth < maxDepth {
		allowed |= nests
	}
	return r.needs&^allowed == 0
}

func (g generator) pick(texts []string) string { return texts[g.random.IntN(len(texts))] }

// expand replaces each ‹symbol› in a rule's text. Every ‹id› in one text is the
// same number, which no other text gets.
func (g generator) expand(text string) string {
	if strings.Contains(text, "‹id›") {
		*g.ids++
		text = strings.ReplaceAll(text, "‹id›", strconv.Itoa(*g.ids))
	}
	before, rest, found := strings.Cut(text, "‹")
	if !found {
		return text
	}
	name, after, _ := strings.Cut(rest, "›")
	return before + g.symbol(name) + g.expand(after)
}

func (g generator) symbol(name string) string {
	switch name {
	case "block":
		return g.block()
	case "loop body":
		return g.with(inLoop, 0).block()
	case "function body":
		return g.with(inFunction, topShell|functions).block()
	case "caller body":
		return g.with(inFunction, topShell).block()
	case "subshell":
		return g.with(0, inLoop|topShell).block()
	case "substitution":
		// Bash 5.2 mangles some here-documents inside $( ).
		return g.deeper().with(0, inLoop|topShell|hereDocuments).block()
	case "quoted block":
		return "'" + strings.ReplaceAll(g.block(), "'", `'\''`) + "'"
	case "inner word":
		return g.deeper().symbol("word")
	case "inner number":
		return g.deeper().symbol("number")
	case "inner condition":
		return g.deeper().symbol("condition")
	}
	var chosen rule
	total := 0
	for _, r := range g.rules[name] {
		if g.allows(r) {
			if total += r.weight; g.random.IntN(total) < r.weight {
				chosen = r
			}
		}
	}
	if total == 0 {
		panic("shellgen: no rule for " + name)
	}
	return g.expand(g.pick(chosen.texts))
}

// block returns one or two statements, each with its terminator.
func (g generator) block() string {
	var b strings.Builder
	for range 1 + g.random.IntN(2) {
		text, terminator := g.deeper().symbol("statement"), "; "
		if strings.HasSuffix(text, "EOF") {
			terminator = "\n"
		}
		b.WriteString(begin + text + terminator + end)
	}
	return b.String()
}
