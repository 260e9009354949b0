package supervisor

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/jail"
)

const fileRuleRemedy = stop + "tell the user, who can change that rule, or put an allow rule above it."

// actor is whose calls on the served workspace are judged: a command, a
// script's interpreter, or an agent tool. It remembers what was settled for it.
type actor struct {
	s     *Session
	event audit.Event // says who it is
	name  string      // in a message
	alive context.Context
	tell  func(message string)
	run   *run // nil but for a command or an interpreter

	mu       sync.Mutex
	noted    map[filerule.Ruling]bool
	refusals int
	answers  map[fileQuestion]bool
	quit     bool // nothing more is asked
}

func (c *command) actor() *actor {
	w := c.run.w
	return &actor{s: w.s, event: c.event(""), name: quote(c.text), alive: w.alive, run: c.run, tell: func(message string) { c.tell(message, false) }}
}

func (c *command) fileJudge() jail.FileJudge {
	actor := sync.OnceValue(c.actor)
	return func(call jail.FileCall) bool { return actor().judge(call) }
}

// fileJudge is for the interpreter's redirections, globs and builtins. Each script counts as one command.
func (w *worker) fileJudge() jail.FileJudge {
	var mu sync.Mutex
	var current *actor
	return func(call jail.FileCall) bool {
		mu.Lock()
		if r := w.metered.run.Load(); current == nil || current.run != r {
			current = (&command{run: r, text: r.script, class: r.verdict.Class}).actor()
		}
		a := current
		mu.Unlock()
		return a.judge(call)
	}
}

// fileJudge takes a tool's calls for one command until they pause.
func (t *toolRun) fileJudge() jail.FileJudge {
	const pause = 2 * time.Second
	// With no terminal, which is the tool's.
	s := &Session{Options: t.s.Options, common: t.s.common, dir: t.s.dir, workspace: t.s.workspace}
	s.remarks, s.asker.agent, s.asker.summon = t.s.remarks, os.Getpid(), t.summon
	var mu sync.Mutex
	var current *actor
	var last time.Time
	var open int
	return func(call jail.FileCall) bool {
		mu.Lock()
		if open++; open == 1 && time.Since(last) > pause {
			// The tool has the screen and shows its own error, so ours waits for the summary.
			current = &actor{s: s, event: audit.Event{Source: t.plan.Name, Program: t.plan.Name}, name: t.plan.Name, alive: context.Background(), tell: func(string) {}}
		}
		a := current
		mu.Unlock()
		defer func() {
			mu.Lock()
			defer mu.Unlock()
			open, last = open-1, time.Now()
		}()
		return a.judge(call)
	}
}

// strayJudge is for the processes that belong to no command, as one that has shed its tag. Nobody is asked for them.
func (s *Session) strayJudge() jail.FileJudge {
	a := &actor{s: s, name: "a process", tell: func(string) {}}
	return func(call jail.FileCall) bool {
		if call.Action == filerule.Ask {
			return a.refuse(call.Ruling, "the policy asks first, and ua cannot tell whose process it is", fileRuleRemedy)
		}
		return a.judge(call)
	}
}

func (a *actor) judge(call jail.FileCall) bool {
	switch {
	case call.Holds != "":
		call.Source = string(jail.WorkspaceSecret)
		return a.refuse(call.Ruling, "it holds the hidden "+call.Holds+", which cannot move while the workspace is served through FUSE", stop+"ask the user to move it outside ua.")
	case call.Action == filerule.Deny:
		return a.refuse(call.Ruling, "the policy denies it", fileRuleRemedy)
	case call.Action == filerule.Ask:
		return a.ask(call)
	}
	// Under the lock, so that no second call goes ahead of the line.
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.isNews(call.Ruling) {
		return a.s.record(a.line(audit.File, call.Ruling, "allowed")) == nil
	}
	return a.s.logFailure() == nil
}

// isNews needs the lock.
func (a *actor) isNews(r filerule.Ruling) bool {
	const remembered = 1 << 16
	if a.noted[r] {
		return false
	} else if a.noted == nil || len(a.noted) == remembered {
		a.noted = map[filerule.Ruling]bool{}
	}
	a.noted[r] = true
	return true
}

func (a *actor) line(kind string, r filerule.Ruling, verdict string) audit.Event {
	e := a.event
	e.Type, e.Kind, e.Path, e.Rule, e.Verdict, e.Reason = kind, r.Op.String(), r.Path, r.Source, verdict, deed(r)
	return e
}

// deed completes "let it".
func deed(r filerule.Ruling) string {
	if r.Via != "" {
		return fmt.Sprintf("%s %s under the name %s", r.Op, r.Path, r.Via)
	}
	return r.Op.String() + " " + r.Path
}

// refuse logs and explains, and returns false.
func (a *actor) refuse(r filerule.Ruling, why, remedy string) bool {
	a.mu.Lock()
	news := a.refusals < maxViolations && a.isNews(r)
	if news {
		a.refusals++
	}
	count := a.refusals
	a.mu.Unlock()
	if !news {
		return false
	}
	e := a.line(audit.Violation, r, "refused")
	e.Reason, e.Remedy = fmt.Sprintf("refused to let %s %s: %s", a.name, deed(r), why), remedy
	if _ = a.s.record(e); count <= maxExplained { // it is refused either way
		a.tell(fmt.Sprintf("%s (rule %s). %s", e.Reason, r.Source, remedy))
	}
	return false
}

// servedAsOnHost stands in for os.SameFile, since FUSE has a device of its own.
func (s *Session) servedAsOnHost(path string, onHost os.FileInfo) bool {
	resolved, _, _ := s.jail().Files().Stat(path)
	info, err := os.Lstat(resolved)
	return err == nil && s.jail().Serves(resolved) && os.SameFile(info, onHost)
}
