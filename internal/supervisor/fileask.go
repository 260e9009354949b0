package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/inbox"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// fileQuestion is what one answer settles for an actor.
type fileQuestion struct{ rule, path string }

// takeFloor waits until no question is open, and lets a signal withdraw the next.
// Whoever has the turn may be looking at a directory that a file rule's question keeps
// locked. So those take only the floor, under which nothing looks at the jail's files.
func (a *asker) takeFloor(ctx context.Context) (_ context.Context, yield func()) {
	a.floor.Lock()
	ctx, withdraw := context.WithCancel(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.withdraw = withdraw
	return ctx, func() {
		withdraw()
		a.floor.Unlock()
	}
}

func (a *actor) ask(call jail.FileCall) bool {
	key := fileQuestion{call.Source, call.Path}
	a.mu.Lock()
	yes, known := a.answers[key]
	a.mu.Unlock()
	if known {
		return yes
	}
	ctx, yield := a.s.asker.takeFloor(a.alive)
	defer yield()
	a.mu.Lock()
	yes, known = a.answers[key]
	silenced := a.quit || a.refusals >= maxViolations
	a.mu.Unlock()
	if known {
		return yes
	} else if silenced || a.run != nil && a.run.chore {
		return a.refuse(call.Ruling, "the policy asks first, and no more is asked for this command", fileRuleRemedy)
	}
	answer := a.put(ctx, call)
	method, why := a.s.whyNot(answer)
	yes = answer.Answer == question.Yes
	a.mu.Lock()
	if a.answers == nil {
		a.answers = map[fileQuestion]bool{}
	}
	a.answers[key], a.quit = yes, !yes && method != "user" && method != "server" && method != "no_terminal"
	a.mu.Unlock()
	if yes {
		e := a.line(audit.File, call.Ruling, "allowed")
		e.Method = cmp.Or(answer.method, "user")
		return a.s.record(e) == nil
	}
	remedy := fileRuleRemedy
	if answer.id != "" {
		remedy = fmt.Sprintf("Ask the user to run `ua approve %s` in a terminal, and then retry this exact command.", answer.id)
	}
	return a.refuse(call.Ruling, "the policy asks first, and "+why, remedy)
}

// put finds the answer as for a command.
func (a *actor) put(ctx context.Context, call jail.FileCall) (r response) {
	s := a.s
	if a.run != nil && a.run.pause != nil {
		defer a.run.pause()()
	}
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	go withdrawIfKilled(ctx, withdraw, call)
	query, in := a.query(call.Ruling), inbox.In(s.Config.DataDir)
	r = s.findAnswer(ctx, in, query.Question, query)
	if r.Answer == question.Yes && a.run != nil && a.run.w.setup.Kind == wire.OneScript {
		s.asker.files = append(s.asker.files, query.Key)
	}
	return r
}

// withdrawIfKilled frees a process that the kernel keeps until the server answers.
func withdrawIfKilled(ctx context.Context, withdraw func(), call jail.FileCall) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for !call.Killed() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
	withdraw()
}

func (a *actor) query(r filerule.Ruling) inbox.Query {
	s, text := a.s, cmp.Or(a.event.Command, a.name)
	class := guard.Write
	switch r.Op {
	case filerule.Read:
		class = guard.ReadOnly
	case filerule.Delete, filerule.Chmod:
		class = guard.Destructive
	}
	v := guard.Verdict{Class: class, Action: guard.Ask, Reason: fmt.Sprintf("is about to %s (rule %s)", deed(r), r.Source)}
	q := question.Question{
		Items: []question.Item{{Script: text, Verdict: v, Notes: []string{"the answer holds for all that this rule asks about this file, while this runs"}}},
		Dir:   a.event.Dir, Single: true, Timeout: time.Duration(s.Config.Approval.TimeoutSecs) * time.Second,
	}
	command, _ := s.redactor.Redact(text + ": " + deed(r))
	return inbox.Query{
		Key: inbox.KeyOf(s.workspace, a.event.Dir, text, r.Source, r.Path, r.Op.String()), Source: a.event.Source, Workspace: s.workspace,
		Run: inbox.RunOf(cmp.Or(s.asker.agent, os.Getppid())), Question: q, Command: command, Earlier: s.asker.files,
	}
}
