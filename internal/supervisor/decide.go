package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// decide is the second judgement: of one command or redirection, expanded, as
// it is about to run.
func (r *run) decide(request wire.Request) (reply wire.Order, grant []*os.File) {
	var no *refusal
	switch request.Op {
	case wire.MayEval:
		no = r.screen(request)
	case wire.MayRead:
		r.noteReading([]string{"<", request.Path}, request.Dir)
		r.mayOpen(request, jail.Grant{}, &reply)
	default:
		grant, no = r.permit(request, &reply)
	}
	if no == nil {
		return reply, grant
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if reply.Skipped, reply.Refused = no.skips, !no.skips; no.skips {
		r.outcome.skipped = true
	} else if r.outcome.refusal == nil {
		r.outcome.refusal = no
	}
	// The model loop reports a refusal itself, unless it has moved on.
	if no.message != "" && (!r.byModel() || no.skips || r.ended) {
		reply.Message = remark(no.message)
	}
	return reply, nil
}

// screen holds text that turned up while running to the deny list. Its other
// commands are judged as they come, so a branch not taken asks nothing.
func (r *run) screen(request wire.Request) *refusal {
	v, err := guard.JudgeScript(request.Text, r.w.s.facts(place{request.Dir, request.Path, request.Functions}))
	if err != nil || v.Class != guard.Denied {
		return nil // the interpreter reports the syntax error
	}
	return r.block(request.Text, v)
}

func (r *run) permit(request wire.Request, reply *wire.Order) (grant []*os.File, no *refusal) {
	s := r.w.s
	named := append(slices.Clip(request.Args[min(1, len(request.Args)):]), strings.Fields(request.Text)...)
	if err := cmp.Or(s.logFailure(), s.beforeCommand(request.Dir, named)); err != nil {
		return nil, failure(err)
	}
	c, v, err := r.judgeCommand(request)
	if err != nil {
		return nil, r.refuse("refused", c.text, err.Error())
	}
	if no := r.block(c.text, v); no != nil {
		return nil, no
	}
	s.locate(v)
	parts := r.parts(v)
	if no := r.preview(c, parts, request.Args); no != nil {
		return nil, no
	}
	if reply.Outside = request.Op == wire.MayRun && len(v.Commands) > 0 && v.Commands[0].Outside; reply.Outside {
		planned, err := s.planOuting(request)
		if err != nil {
			return nil, r.refuse("refused", c.text, err.Error()+".")
		}
		c.outing.Store(planned)
	}
	if r.chore {
		if c.toBash == "" && v.Action != guard.Run {
			return nil, r.refuse("refused", c.text, "a tool's own script may only read. Run it as a command.")
		}
		v.Class, c.class, parts = guard.ReadOnly, guard.ReadOnly, nil
	} else if s.server != nil && r.w.caller == nil {
		if reply.Outside {
			return nil, r.refuse("refused", c.text, "a rule would run it outside the jail, which an MCP server never is. Start it without ua, or change that rule.")
		} else if no := r.confirm(c, v, slices.DeleteFunc(parts, func(p approval.Part) bool { return !p.ByPolicy })); no != nil {
			return nil, no
		}
		v, c.class, parts = guard.Verdict{Class: s.server.class()}, s.server.class(), nil
		c.text, c.drives = "mcp "+s.server.name, true
	} else if no := r.confirm(c, v, parts); no != nil {
		return nil, no
	}
	if c.toBash != "" && !r.chore {
		e := c.event(audit.HandOver)
		e.Reason, request.Args = c.toBash, strings.Fields(request.Text)
		if err := s.record(e); err != nil {
			return nil, failure(err)
		}
	}
	// A nested shell is held by its caller's grant and gets no other.
	if r.w.caller != nil {
		c.root().expected.add(c.program)
	} else if !reply.Outside {
		c.grant = grantFor(v.Class, parts)
		c.grant.Files, c.grant.Secrets = append(c.grant.Files, s.openedFiles()...), s.secretsFor(request.Args)
		grant, err = s.jail().Grant(c.grant)
	}
	if err == nil && !reply.Outside {
		reply.Outfit, err = r.equip(c, v, request)
	}
	if err == nil && !reply.Outside && r.w.caller == nil && request.Op != wire.MayWrite {
		c.excludeSecrets(&reply.Outfit)
		c.noteNames(request.Args, v)
	}
	for _, p := range v.Commands {
		c.targets = append(c.targets, p.Targets...)
		if p.Action == guard.Ask {
			c.askedRules = append(c.askedRules, p.Rule)
		}
	}
	c.undoable = !slices.Contains(r.ledger.Allow, guard.Write) && slices.ContainsFunc(parts, func(p approval.Part) bool { return p.Undoable })
	if reply.Screened = s.jail().Screens(); request.Op == wire.MayWrite {
		r.mayOpen(request, c.grant, reply)
	}
	c.kills = endsProcesses(v)
	reply.AllSignals = c.kills || !s.Config.Signals.IsEmpty()
	c.beginning = beginningOf(request.Args)
	c.started = time.Now()
	if err == nil {
		c.beginWriting()
		var redirected string
		if request.Op == wire.MayWrite {
			redirected = request.Path
		}
		if err = c.beginRecording(v, request.Args, redirected); err == nil {
			err = r.w.track(request.ID, c)
		}
		if reply.Journal = c.changes() != nil; err != nil {
			c.endWriting()
		} else if s.server != nil && r.w.caller == nil {
			s.server.begin(c, request.Args)
		}
	}
	if err != nil {
		return nil, failure(err)
	}
	r.mu.Lock()
	r.outcome.network = r.outcome.network || v.Class == guard.Network
	r.mu.Unlock()
	r.noteReading(request.Args, request.Dir)
	if v.Class == guard.ReadOnly {
		reply.Withhold = s.searchPaths()
	}
	return grant, nil
}

// mayOpen stands in for the mounts that a jail lacks. A nested shell's files are opened under its caller's filter.
func (r *run) mayOpen(request wire.Request, g jail.Grant, reply *wire.Order) {
	if r.w.caller == nil {
		path, errno := r.w.s.jail().MayOpen(request.Path, g, request.Op == wire.MayWrite || request.Truncate)
		reply.Path, reply.Errno = path, int(errno)
	}
}

// noteReading keeps a script's output from the model once it names a private
// file. Where the jail hides those, the model may as well see it fail.
func (r *run) noteReading(args []string, dir string) {
	s := r.w.s
	if r.byModel() && !s.jail().Layers().Namespaces && secrets.NamesPrivateFile(args, dir, s.Config.Home) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.outcome.private = true
	}
}

func (r *run) judgeCommand(request wire.Request) (*command, guard.Verdict, error) {
	s := r.w.s
	c := &command{run: r, id: request.ID, dir: request.Dir, env: request.Env}
	f := r.w.facts(place{dir: request.Dir, path: cmp.Or(environ.Get(request.Env, "PATH"), environ.Get(s.env, "PATH"))})
	var v guard.Verdict
	switch request.Op {
	case wire.MayHandOver:
		return r.judgeHandOver(c, request)
	case wire.MayWrite:
		path, _, _ := f.Stat(request.Path)
		r.mu.Lock()
		loses := request.Truncate && !r.fresh[path] // the script may overwrite what it has made
		r.mu.Unlock()
		c.program = ">>"
		if request.Truncate {
			c.program = ">"
		}
		c.text, v = c.program+" "+join([]string{request.Path}), guard.JudgeWrite(request.Path, loses, f)
	default:
		args := request.Args
		if len(args) == 0 {
			args = []string{""}
		}
		path := request.Path
		if name := r.standsFor(request); name != "" {
			path, args = "", append([]string{name}, args[1:]...)
		}
		c.text, c.program = join(args), cmp.Or(request.Path, args[0])
		v = guard.JudgeCommand(path, args, request.Env, f)
		if v.Action != guard.Block && !slices.ContainsFunc(v.Commands, func(p guard.Command) bool { return p.Outside }) {
			v = withInterpreter(v, s.judgeInterpreter(path, args, f))
		}
	}
	if c.class = v.Class; len(v.Commands) > 0 {
		c.name = v.Commands[0].Program
	}
	return c, v, nil
}

// confirm asks about a command that goes beyond what was approved.
func (r *run) confirm(c *command, v guard.Verdict, parts []approval.Part) *refusal {
	pending := func() ([]approval.Part, *refusal) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.ledger.During(parts), r.outcome.refusal
	}
	if open, _ := pending(); len(open) == 0 {
		return nil
	}
	// The answer to another stage of the pipeline may settle this one.
	s := r.w.s
	s.asker.turn.Lock()
	defer s.asker.turn.Unlock()
	open, earlier := pending()
	if len(open) == 0 {
		return nil
	} else if earlier != nil {
		return &refusal{status: earlier.status}
	}
	if r.pause != nil {
		defer r.pause()()
	}
	q := question.Question{Items: []question.Item{{Script: c.text, Verdict: v, Notes: append(s.notes(open, c.toBash, c.dir), c.outingNotes()...)}}, Dir: c.dir, Single: true, Lasting: r.w.offersAlways(open)}
	answer := r.w.ask(r.w.alive, q, terms{open: open, within: r.script, env: c.env})
	r.mu.Lock()
	stepping := r.ledger.Stepping || r.ledger.Mode == approval.Step
	if answer.Answer == question.Always {
		r.ledger.Standing.Add(open)
		answer.Answer = question.Yes
	}
	if answer.Answer == question.Yes {
		// The user has now seen that the script overwrites files that it does not name.
		for i := range open {
			open[i].Targets = nil
		}
		r.ledger.Approve(open)
	}
	r.mu.Unlock()
	if answer.Answer == question.Yes {
		return r.approve(c.text, v, cmp.Or(answer.method, "user"))
	}
	no := r.deny(c.text, v, open, answer)
	if no.skips = stepping && answer.Answer == question.Skip; !no.skips {
		r.mu.Lock()
		r.outcome.refusal = no
		r.mu.Unlock()
	}
	return no
}

// grantFor is the one place where a class becomes what the kernel enforces.
func grantFor(class guard.Class, parts []approval.Part) jail.Grant {
	g := jail.Grant{Access: jail.Write}
	switch class {
	case guard.ReadOnly:
		g.Access = jail.Read
	case guard.BuildTest:
		g.Access = jail.Build
	}
	for _, p := range parts {
		g.Files = append(g.Files, p.Protected...)
	}
	return g
}

// searchPaths names the user's variables that would let a program that only
// reads load code from elsewhere.
func (s *Session) searchPaths() (names []string) {
	for _, variable := range s.env {
		if name, _, _ := strings.Cut(variable, "="); secrets.IsSearchPath(name) {
			names = append(names, name)
		}
	}
	return names
}

// join writes arguments as a shell would read them back.
func join(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		var err error
		if words[i], err = syntax.Quote(arg, syntax.LangBash); err != nil {
			words[i] = fmt.Sprintf("%q", arg)
		}
	}
	return strings.Join(words, " ")
}
