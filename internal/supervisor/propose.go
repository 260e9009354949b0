package supervisor

import (
	"cmp"
	"slices"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/wire"
)

// proposal is a script that has been judged whole, before anything of it runs.
type proposal struct {
	run     *run
	open    []approval.Part // what still needs an answer
	refusal *refusal
}

// propose judges a batch of scripts and asks about them in one question.
func (w *worker) propose(scripts []string, source string, iteration int) []proposal {
	for method := "user"; ; method = "edited" {
		proposals, unready := make([]proposal, len(scripts)), w.s.beforeScript()
		var asked []*proposal
		var open []approval.Part
		q := question.Question{Dir: w.place.dir}
		for i, script := range scripts {
			p := &proposals[i]
			if *p = w.judge(w.newRun(script, source, iteration)); unready != nil {
				p.refusal = failure(unready)
			} else if p.refusal == nil {
				asked, open = append(asked, p), append(open, p.open...)
				q.Items = append(q.Items, question.Item{Script: script, Verdict: p.run.verdict, Notes: w.s.notes(p.open, p.run.toBash, w.place.dir)})
				q.Lasting = q.Lasting || w.offersAlways(p.open)
			}
		}
		answer := response{Answer: question.Yes}
		if len(open) > 0 {
			w.s.asker.turn.Lock()
			answer = w.ask(w.alive, q, terms{open: open})
			w.s.asker.turn.Unlock()
		}
		if answer.Answer != question.Edit {
			settle(asked, answer, cmp.Or(answer.method, method))
			return proposals
		}
		scripts = slices.Clone(scripts)
		for i := range proposals {
			if j := slices.Index(asked, &proposals[i]); j >= 0 {
				scripts[i] = answer.edited[j]
			}
		}
	}
}

func (w *worker) judge(r *run) proposal {
	p := proposal{run: r}
	var syntaxErr error
	r.verdict, r.toBash, syntaxErr = judgeWhole(r.script, w.setup, w.facts(w.place), w.s.jail().Files(), w.s.bash() != "")
	// With bash at hand the shell finds out whether that is an error at all, and
	// runs the lines before one.
	if r.verdict.Action != "" && w.s.bash() != "" {
		syntaxErr = nil
	}
	e := r.verdictEvent(audit.Proposed, r.script, r.verdict)
	e.Dir, e.Workspace = w.place.dir, w.s.workspace
	if syntaxErr != nil {
		e.RiskLevel = ""
	}
	if err := w.s.record(e); err != nil {
		p.refusal = failure(err)
		return p
	}
	if syntaxErr != nil {
		const status = 2
		p.refusal = &refusal{status: status, message: "cannot parse the script, so nothing of it ran: " + syntaxErr.Error()}
		e = r.event(audit.Failed)
		e.Command, e.Reason, e.ExitCode = r.script, syntaxErr.Error(), new(status)
		_ = w.s.record(e) // nothing runs either way
		return p
	}
	if p.refusal = r.block(r.script, r.verdict); p.refusal == nil {
		w.s.locate(r.verdict)
		p.open = r.ledger.Before(r.parts(r.verdict))
	}
	return p
}

// settle applies one answer to a batch. A no covers all of it, because a later
// script may count on an earlier one. Where nobody could be asked, the scripts
// before the first that needed an answer still run.
func settle(asked []*proposal, answer response, userMethod string) {
	first := slices.IndexFunc(asked, func(p *proposal) bool { return len(p.open) > 0 })
	for i, p := range asked {
		r := p.run
		method := r.methodInAdvance()
		switch {
		case answer.Answer == question.Step:
			r.ledger.Stepping, method = true, "step"
		case answer.Answer == question.Always:
			r.ledger.Standing.Add(p.open)
			r.ledger.Approve(p.open)
			method = "always"
		case answer.Answer == question.Yes && len(p.open) > 0:
			r.ledger.Approve(p.open)
			method = userMethod
		case answer.Answer != question.Yes && (answer.err == nil || i >= first):
			p.refusal = r.deny(r.script, r.verdict, p.open, answer)
			continue
		}
		if p.refusal = r.approve(r.script, r.verdict, method); p.refusal == nil {
			r.register()
		}
	}
}

func (w *worker) offersAlways(open []approval.Part) bool {
	return w.setup.Kind == wire.Interactive && slices.ContainsFunc(open, approval.Part.CanStand)
}

// methodInAdvance says why a script needed no question.
func (r *run) methodInAdvance() string {
	switch {
	case r.ledger.Mode == approval.Step:
		return "step"
	case r.verdict.Action == guard.Run && r.ledger.Mode == approval.Auto:
		return "auto"
	case r.w.caller != nil:
		return "inherited"
	}
	return "allow"
}

func (r *run) approve(text string, v guard.Verdict, method string) *refusal {
	e := r.verdictEvent(audit.Approved, text, v)
	e.Method = method
	if err := r.w.s.record(e); err != nil {
		return failure(err)
	}
	return nil
}
