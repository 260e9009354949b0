package dialect

import (
	"mvdan.cc/sh/v3/syntax"
)

// test turns [[ ]] into a list of its primaries, because the interpreter's
// expands both sides of && and ||, and compares numbers without arithmetic.
func (r rewriter) test(x syntax.TestExpr) *syntax.Stmt {
	switch x := reassociate(x).(type) {
	case *syntax.ParenTest:
		return r.test(x.X)
	case *syntax.UnaryTest:
		if x.Op == syntax.TsNot {
			return block(r.test(x.X), hook(Not))
		}
		return hookOn(Condition, word(text(x.Op.String())), r.field(x.X))
	case *syntax.BinaryTest:
		return r.binaryTest(x)
	}
	return hookOn(Condition, word(text("-n")), r.field(x))
}

func (r rewriter) binaryTest(x *syntax.BinaryTest) *syntax.Stmt {
	switch x.Op {
	case syntax.AndTest:
		return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.AndStmt, X: r.test(x.X), Y: r.test(x.Y)}}
	case syntax.OrTest:
		return &syntax.Stmt{Cmd: &syntax.BinaryCmd{Op: syntax.OrStmt, X: r.test(x.X), Y: r.test(x.Y)}}
	case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
		r.words(x)
		return &syntax.Stmt{Cmd: &syntax.TestClause{X: x}}
	case syntax.TsReMatch:
		return hookOn(Match, append([]*syntax.Word{r.field(x.X)}, r.pieces(x.Y.(*syntax.Word))...)...)
	}
	if op, ok := comparison(x.Op); ok {
		return &syntax.Stmt{Cmd: &syntax.ArithmCmd{X: &syntax.BinaryArithm{Op: op, X: r.field(x.X), Y: r.field(x.Y)}}}
	}
	return hookOn(Condition, word(text(x.Op.String())), r.field(x.X), r.field(x.Y))
}

// reassociate gives ! and && their precedence. The parser reads a && b || c as
// a && (b || c), and ! a && b as !(a && b).
func reassociate(x syntax.TestExpr) syntax.TestExpr {
	switch x := x.(type) {
	case *syntax.UnaryTest:
		if b, ok := reassociate(x.X).(*syntax.BinaryTest); ok && x.Op == syntax.TsNot && (b.Op == syntax.AndTest || b.Op == syntax.OrTest) {
			return &syntax.BinaryTest{Op: b.Op, X: &syntax.UnaryTest{Op: x.Op, X: b.X}, Y: b.Y}
		}
	case *syntax.BinaryTest:
		if x.Op != syntax.AndTest {
			break
		}
		if b, ok := reassociate(x.Y).(*syntax.BinaryTest); ok && b.Op == syntax.OrTest {
			return &syntax.BinaryTest{Op: b.Op, X: &syntax.BinaryTest{Op: x.Op, X: x.X, Y: b.X}, Y: b.Y}
		}
	}
	return x
}

func comparison(op syntax.BinTestOperator) (syntax.BinAritOperator, bool) {
	arithmetic, ok := map[syntax.BinTestOperator]syntax.BinAritOperator{
		syntax.TsEql: syntax.Eql, syntax.TsNeq: syntax.Neq, syntax.TsLss: syntax.Lss,
		syntax.TsLeq: syntax.Leq, syntax.TsGtr: syntax.Gtr, syntax.TsGeq: syntax.Geq,
	}[op]
	return arithmetic, ok
}

func isComparison(op syntax.BinTestOperator) bool {
	_, ok := comparison(op)
	return ok
}
