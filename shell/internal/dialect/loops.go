package dialect

import (
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

// The interpreter notices a break or a continue only between the statements of
// a loop's own body, and would run the rest of any block within it. It also
// loses a while loop's status, and goes on counting after a return.

func (r rewriter) jump(name string, args []*syntax.Word) *syntax.Stmt {
	levels := 1
	if len(args) > 0 {
		number, _ := constant(args[0])
		levels, _ = strconv.Atoi(number)
	}
	levels = min(levels, len(r.loops))
	target := r.loops[len(r.loops)-levels]
	*r.jumps = append(*r.jumps, target)
	return hook(Jump, target, name, strconv.Itoa(levels))
}

// guard returns what keeps statements from running after one of the jumps that
// were rewritten since there were so many, or nil if none leaves this place.
func (r rewriter) guard(since int) func(...*syntax.Stmt) *syntax.Stmt {
	states := word()
	for _, loop := range r.loops {
		if slices.Contains((*r.jumps)[since:], loop) {
			states.Parts = append(states.Parts, variable(loop))
		}
	}
	if len(states.Parts) == 0 {
		return nil
	}
	return func(stmts ...*syntax.Stmt) *syntax.Stmt { return choose(states, "*"+Jumped+"*", nil, stmts) }
}

func (r rewriter) round(id string, start *syntax.Stmt, body []*syntax.Stmt) []*syntax.Stmt {
	r.loops = append(slices.Clip(r.loops), id)
	return slices.Concat([]*syntax.Stmt{start}, r.list(body), []*syntax.Stmt{hook(RoundEnd, id)})
}

func loop(id string, stmts ...*syntax.Stmt) *syntax.Stmt {
	return block(slices.Concat([]*syntax.Stmt{hook(LoopStart, id)}, stmts, []*syntax.Stmt{hook(LoopEnd, id)})...)
}

func (r rewriter) while(w *syntax.WhileClause) *syntax.Stmt {
	id := r.id(w)
	w.Cond, w.Do = r.inCondition().list(w.Cond), r.round(id, hook(RoundStart, id), w.Do)
	return loop(id, &syntax.Stmt{Cmd: w})
}

func (r rewriter) forLoop(f *syntax.ForClause) *syntax.Stmt {
	id := r.id(f)
	if over, ok := f.Loop.(*syntax.WordIter); ok {
		r.fields(over.Items)
		f.Do = r.round(id, hook(RoundStart, id, over.Name.Value), f.Do)
		over.Name.Value = Item
		return loop(id, &syntax.Stmt{Cmd: f})
	}
	// for ((a; b; c)) becomes: a; while [c, but for the first time]; b; do
	c := f.Loop.(*syntax.CStyleLoop)
	evaluate := func(x syntax.ArithmExpr) *syntax.Stmt {
		if x == nil {
			return SetStatus(0)
		}
		return &syntax.Stmt{Cmd: &syntax.ArithmCmd{X: r.arithmetic(x)}}
	}
	step := choose(word(variable(id)), Started+"*", nil, []*syntax.Stmt{evaluate(c.Post)})
	return loop(id, evaluate(c.Init), &syntax.Stmt{Cmd: &syntax.WhileClause{
		Cond: []*syntax.Stmt{step, evaluate(c.Cond)},
		Do:   r.round(id, block(hook(Recall, id), hook(RoundStart, id)), f.Do),
	}})
}
