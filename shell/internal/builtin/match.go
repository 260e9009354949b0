package builtin

import (
	"errors"
	"regexp/syntax"
	"slices"
)

// Match is [[ text =~ pattern ]].
func Match(c *Call, text, pattern string) error {
	wide := UTF8(c.Vars)
	t := translator{rest: pattern, wide: wide, unicode: wide && !IsASCII(text)}
	translated := t.alternatives()
	if _, ok := errors.AsType[Unsupported](t.err); ok {
		return t.err
	} else if t.err != nil {
		return c.Fail(2, "invalid regular expression: %v", t.err)
	}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if err != nil {
		return Unsupported("a regular expression with over 1000 repetitions")
	}
	m := matcher{text: text, wide: wide, marks: make([]int, 2*tree.MaxCap()+2)}
	if m.program, err = syntax.Compile(tree.Simplify()); err != nil {
		return Unsupported("this regular expression")
	}
	groups := m.find()
	// Bash replaces the variable whatever it was.
	p := place{name: "BASH_REMATCH"}
	p.Variable = array{values: groups}.in(p.Variable)
	if err := c.store(p); err != nil {
		return err
	}
	return status(groups != nil)
}

// matcher finds the leftmost-longest match by backtracking that visits no state
// twice. Package regexp knows neither bytes, nor \<, nor words beyond ASCII.
type matcher struct {
	program *syntax.Prog
	text    string
	wide    bool
	visited []uint64 // a bit for each instruction at each offset
	marks   []int    // the start and end of each group
	best    []int
	stack   []step
}

// step is a branch to try later or, if undo is set, a mark to restore on the way back.
type step struct {
	undo   bool
	index  uint32 // of the instruction or the mark
	offset int
}

// find returns the match and its groups, or nil.
func (m *matcher) find() (groups []string) {
	m.visited = make([]uint64, len(m.program.Inst)*(len(m.text)+1)/64+1)
	for start := 0; m.best == nil; {
		m.marks[0] = start
		m.stack = append(m.stack, step{index: uint32(m.program.Start), offset: start})
		for len(m.stack) > 0 {
			s := m.stack[len(m.stack)-1]
			m.stack = m.stack[:len(m.stack)-1]
			if s.undo {
				m.marks[s.index] = s.offset
			} else {
				m.follow(s.index, s.offset)
			}
		}
		if start == len(m.text) {
			break
		}
		_, size := firstChar(m.text[start:], m.wide)
		start += size
	}
	for pair := range slices.Chunk(m.best, 2) {
		groups = append(groups, m.text[pair[0]:max(pair[0], pair[1])])
	}
	return groups
}

// follow runs one branch until it fails or matches.
func (m *matcher) follow(pc uint32, at int) {
	for {
		state := at*len(m.program.Inst) + int(pc)
		if m.visited[state/64]&(1<<(state%64)) != 0 {
			return
		}
		m.visited[state/64] |= 1 << (state % 64)
		inst := &m.program.Inst[pc]
		switch inst.Op {
		case syntax.InstNop:
		case syntax.InstFail:
			return
		case syntax.InstAlt, syntax.InstAltMatch:
			m.stack = append(m.stack, step{index: inst.Arg, offset: at})
		case syntax.InstCapture:
			m.stack = append(m.stack, step{undo: true, index: inst.Arg, offset: m.marks[inst.Arg]})
			m.marks[inst.Arg] = at
		case syntax.InstEmptyWidth:
			if !m.holds(syntax.EmptyOp(inst.Arg), at) {
				return
			}
		case syntax.InstMatch:
			if m.best == nil || at > m.best[1] {
				m.marks[1] = at
				m.best = slices.Clone(m.marks)
			}
			return
		default:
			if at == len(m.text) {
				return
			}
			// In UTF-8, a byte that is no character matches only itself.
			r, size := firstChar(m.text[at:], m.wide)
			if !inst.MatchRune(r) || m.wide && isStray(r) && inst.Op != syntax.InstRune1 {
				return
			}
			at += size
		}
		pc = inst.Out
	}
}

func (m *matcher) holds(anchor syntax.EmptyOp, at int) bool {
	switch anchor {
	case syntax.EmptyBeginText:
		return at == 0
	case syntax.EmptyEndText:
		return at == len(m.text)
	}
	previous := at - 1
	for m.wide && previous > max(0, at-4) && m.text[previous]&0xC0 == 0x80 {
		previous--
	}
	before, after := m.isWord(previous), m.isWord(at)
	switch anchor {
	case syntax.EmptyBeginLine:
		return !before && after
	case syntax.EmptyEndLine:
		return before && !after
	case syntax.EmptyWordBoundary:
		return before != after
	}
	return before == after
}

func (m *matcher) isWord(at int) bool {
	if at < 0 || at == len(m.text) {
		return false
	}
	r, _ := firstChar(m.text[at:], m.wide)
	return r == '_' || isAlnum(r)
}
