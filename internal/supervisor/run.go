package supervisor

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/internal/wire"
)

// run is one script, from its verdict until its last job has ended.
type run struct {
	w         *worker
	id        uint64
	iteration int
	source    string
	script    string
	verdict   guard.Verdict
	toBash    string       // the gap for which it was judged as one for bash
	chore     bool         // it is a tool's own: never asked about, and held to the read-only grant
	finished  atomic.Int32 // commands
	recorded  atomic.Int32 // those that have a journal and have not finished
	// pause stops the script's timeout, if it has one, while the user is asked.
	pause func() (resume func())
	bound bound

	watch      *watch // guarded by the grounds
	unwatched  bool   // likewise; the script has ended
	leads      leads
	findObeyed sync.Once
	record     sync.Once
	recorder   atomic.Pointer[undo.Recorder]

	mu      sync.Mutex
	ledger  approval.Ledger
	fresh   map[string]bool // files that did not exist when the script named them
	outcome outcome
	ended   bool // only its jobs still ask
}

// outcome is what happened while a script ran, beside its status.
type outcome struct {
	refusal *refusal
	skipped bool
	network bool
	private bool // a command named a file in ~/.ssh, ~/.gnupg or ~/.aws
}

func (w *worker) newRun(script, source string, iteration int) *run {
	s := w.s
	r := &run{w: w, script: script, source: source, iteration: iteration, fresh: map[string]bool{}}
	r.ledger.Mode, r.ledger.Standing = approval.Mode(s.Config.Approval.Default), &w.standing
	r.ledger.Allow = slices.DeleteFunc(slices.Concat(s.Config.Approval.Allow, s.Allow, s.allowedClasses()), s.needsProof)
	r.ledger.RemoteReads = s.Config.Approval.RemoteReads && !s.needsProof(guard.Network)
	// What its caller could do unasked anyway is not worth a question.
	if w.caller != nil {
		r.ledger.Mode = approval.Auto
		if r.ledger.Allow = append(r.ledger.Allow, w.caller.class); w.caller.class >= guard.BuildTest {
			r.ledger.Allow = append(r.ledger.Allow, guard.Write)
		}
	}
	return r
}

func (r *run) byModel() bool { return r.iteration > 0 }

// noteRefusal keeps the first one that ends the script.
func (r *run) noteRefusal(no *refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcome.refusal = cmp.Or(r.outcome.refusal, no)
}

func (r *run) event(kind string) audit.Event {
	return audit.Event{Type: kind, Iteration: r.iteration, Source: r.source}
}

// verdictEvent describes a script or a command with its parts.
func (r *run) verdictEvent(kind, text string, v guard.Verdict) audit.Event {
	e := r.event(kind)
	e.Command, e.RiskLevel = text, v.Class.String()
	if kind == audit.Proposed {
		for _, c := range v.Commands {
			e.Commands, e.RiskLevels = append(e.Commands, c.Text), append(e.RiskLevels, c.Class.String())
		}
	}
	return e
}

// register lets the worker ask in the script's name.
func (r *run) register() {
	r.w.mu.Lock()
	defer r.w.mu.Unlock()
	r.id = uint64(len(r.w.runs) + 1)
	r.w.runs[r.id] = r
}

// ruled returns the names that policy rules give, any of which may be a builtin's.
func (s *Session) ruled() (names []string) {
	for _, rule := range slices.Concat(s.Config.Rules, s.Config.Project, s.Config.Floor) {
		names = append(names, rule.Program)
	}
	return names
}

// execute runs a registered script and returns the worker's report on it.
func (r *run) execute() (wire.Request, outcome) {
	started := time.Now()
	r.mu.Lock()
	stepped := r.ledger.AsksAll() && !r.chore
	r.mu.Unlock()
	if r.w.caller == nil {
		r.w.s.heard.forget()
	}
	report := r.orderWithinLimits(wire.Order{Kind: wire.Run, ID: r.id, Script: r.script, Stepped: stepped, AllSignals: !r.w.s.Config.Signals.IsEmpty(), Bash: r.w.s.bash(), Ruled: r.w.s.ruled(), Wrap: r.wrap()})
	if r.endWatch(); r.w.caller == nil {
		r.explain()
	}
	r.mu.Lock()
	o := r.outcome
	r.ended = true
	r.mu.Unlock()
	if o.refusal != nil && report.Signal == 0 {
		report.Status = o.refusal.status
	} else if o.skipped && report.Status == 0 {
		report.Status = StatusRefused
	}
	// A script that was one program has its line already.
	if !r.chore && (r.finished.Load() != 1 || len(r.verdict.Commands) != 1) {
		_ = r.w.s.record(withOutcome(r.verdictEvent("", r.script, r.verdict), report.Status, started)) // a failure refuses the next script
	}
	return report, o
}
