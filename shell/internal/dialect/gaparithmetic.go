package dialect

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// arithmetic looks at an operand.
func (f *finder) arithmetic(w *syntax.Word) {
	f.require(!holds[*syntax.SglQuoted](w) && !strings.Contains(w.Lit(), `\`), "quotes in arithmetic")
	if within[*syntax.LetClause](f) {
		f.require(!strings.Contains(f.script.source(w), "BASH") && !strings.Contains(f.script.source(w), "SECONDS"), "one of bash's own variables")
	}
	// Bash puts in the text of $a before it parses, which the rewriter mends only in the plainest cases.
	if is[*syntax.BinaryArithm](f.parent()) || is[*syntax.UnaryArithm](f.parent()) {
		for _, p := range parameters(w) {
			text := p.Dollar.IsValid() && !p.Length && !chooses(p)
			f.require(!text || !f.mayHave(p.Param.Value, isFragment), "a variable that holds part of an expression")
		}
	}
	name := w.Lit()
	b, _ := f.parent().(*syntax.BinaryArithm)
	target := assigns(f.parent()) && (b == nil || b.X == w)
	if p := lone(w); p != nil && !p.Dollar.IsValid() {
		name = p.Param.Value // a[i]
	}
	if !syntax.ValidName(name) {
		return
	}
	if !target || b == nil || b.Op != syntax.Assgn {
		f.evaluates(name)
	}
	if target {
		f.writes(name)
	}
}

// isFragment tells whether a value would not stay one operand among others.
func isFragment(value string) bool {
	return value == "" || strings.ContainsAny(strings.TrimLeft(value, "+-"), "+-*/%<>=&|^?,")
}

// arithmeticName looks at an expression that may be just a variable's name.
func (f *finder) arithmeticName(x syntax.ArithmExpr) {
	if name := literalOf(x); syntax.ValidName(name) {
		f.evaluates(name)
	}
}

// evaluates notes a variable whose value is taken as an expression.
func (f *finder) evaluates(name string) {
	f.require(!in("LINENO _", name), "the variable "+name+" in arithmetic")
	f.mentions(name)
	f.needs(name)
	f.note(mayReadUnset, f.mayHave(name, func(value string) bool { return syntax.ValidName(value) && !strings.Contains(value, placeholder) }))
}

func (f *finder) operation(b *syntax.BinaryArithm) {
	right, isWord := b.Y.(*syntax.Word)
	switch b.Op {
	case syntax.Shl, syntax.Shr, syntax.ShlAssgn, syntax.ShrAssgn:
		// Bash takes the count modulo 64.
		isOutside := func(count string) bool { n, _ := strconv.Atoi(count); return n < 0 || n > 63 }
		outside := isWord && (f.mayBe(right, isOutside) || f.mayHave(right.Lit(), isOutside))
		f.require(!outside && !is[*syntax.UnaryArithm](b.Y), "a shift by less than 0 or more than 63")
	case syntax.Quo, syntax.Rem:
		// The rewritten loop cannot tell a failure from a false condition.
		f.require(!within[*syntax.CStyleLoop](f) || !mayFail(b), "a division that may fail in the head of a loop")
	}
	if p, ok := b.X.(*syntax.Word); ok && assigns(b) && holds[*syntax.ParamExp](p) {
		f.require(!changes(b.Y), "an assignment within one to an array's element")
	}
}

// subscript accepts one that can be evaluated twice, and is read as bash reads it.
func (f *finder) subscript(array string, index syntax.ArithmExpr) {
	if index == nil {
		return
	}
	const form = "this form of subscript"
	f.require(!acts(index) && !holds[*syntax.CmdSubst](index), form)
	w, isWord := index.(*syntax.Word)
	if f.isMap(array) {
		f.require(isWord && !f.mayBe(w, func(key string) bool { return key == "" }), form)
		return
	}
	f.require(!holds[*syntax.SglQuoted](index), "quotes in arithmetic")
	f.arithmeticName(index)
}

// mayBeNegative tells whether an expression has a minus in it or in a visible value.
func (f *finder) mayBeNegative(x syntax.ArithmExpr) bool {
	if x == nil {
		return false
	}
	isNegative := func(value string) bool { n, _ := strconv.Atoi(value); return n < 0 }
	return subtracts(x) || f.mayHave(literalOf(x), isNegative) || f.mayHold(parameters(x), isNegative)
}

// endsTooSoon tells whether a slice of constants would end before it begins in a value.
func endsTooSoon(s *syntax.Slice, value string) bool {
	offset, _ := strconv.Atoi(literalOf(s.Offset))
	minus, ok := s.Length.(*syntax.UnaryArithm)
	if !ok {
		return false
	}
	back, _ := strconv.Atoi(literalOf(minus.X))
	return offset+back > len(value)
}
