package supervisor

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/wire"
)

// statusTimedOut is that of timeout(1).
const statusTimedOut = 124

// stopGrace is how long a shell has to stop a script before it is killed.
const stopGrace = 5 * time.Second

func (s *Session) commandLimit() limit {
	return limit{"time", "sandbox.command_timeout_secs", s.Config.Sandbox.Limits.CommandSecs, "s", "one command line", jobHint}
}

func (s *Session) sessionLimit() limit {
	return limit{"overall time", "sandbox.session_timeout_secs", s.Config.Sandbox.Limits.SessionSecs, "s", "the session", "Nothing more runs in it. "}
}

func (l limit) duration() time.Duration { return time.Duration(l.value) * time.Second }

// lifetime ends when the session's time has run out. The first call starts the clock.
func (s *Session) lifetime() context.Context {
	s.limited.starting.Do(func() {
		s.limited.lifetime = context.Background()
		if l := s.sessionLimit(); l.value != 0 {
			var end context.CancelCauseFunc
			s.limited.lifetime, end = context.WithCancelCause(s.limited.lifetime)
			time.AfterFunc(l.duration(), func() { end(l) })
		}
	})
	return s.limited.lifetime
}

// orderWithinLimits has the shell run the script, and stops it when its time is up.
func (r *run) orderWithinLimits(order wire.Order) wire.Request {
	w, s := r.w, r.w.s
	if w.caller != nil { // it is a part of that command
		r.pause = w.caller.run.pause
		return w.order(order)
	}
	if !r.chore {
		s.tellOfJobs()
	}
	if s.lifetime().Err() != nil {
		line := s.sessionLimit().report(s, r.verdictEvent(audit.Violation, r.script, r.verdict), "refused "+quote(r.script))
		return w.dismiss(remark(line))
	}
	ctx, expire := context.WithCancelCause(s.lifetime())
	defer expire(nil)
	r.bound.expire = expire
	if l := s.commandLimit(); l.value != 0 {
		clock := &countdown{timer: time.AfterFunc(l.duration(), func() { expire(l) }), due: time.Now().Add(l.duration()), also: r.pause}
		defer clock.hold()
		r.pause = clock.pause
	}
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() { r.interrupt(done) })
	shell := r.meter()
	shell.Foreground(true)
	report := w.order(order)
	shell.Foreground(false)
	close(done)
	if r.leaveForeground(); stop() && s.lifetime().Err() == nil {
		return report
	}
	<-ctx.Done()
	l, _ := errors.AsType[limit](context.Cause(ctx))
	r.stopped(l)
	if s.lifetime().Err() != nil && report.Op == wire.Done {
		report = w.dismiss("")
	}
	report.Status, report.Signal = statusTimedOut, 0
	return report
}

// dismiss ends a shell whose session is over.
func (w *worker) dismiss(message string) wire.Request {
	defer time.AfterFunc(stopGrace, func() { w.conn.Close() }).Stop() // its EXIT trap may never end
	return w.order(wire.Order{Kind: wire.Quit, Status: statusTimedOut, Message: message})
}

// interrupt stops the script as Ctrl-C would, and gives its shell up unless done comes in time.
func (r *run) interrupt(done <-chan struct{}) {
	r.w.s.asker.cancel()
	_ = r.w.conn.Send(wire.Order{Kind: wire.Interrupt, ID: r.id}) // the shell may have ended
	select {
	case <-done:
	case <-time.After(stopGrace):
		r.w.conn.Close()
	}
}

// stopped names the limit that has stopped the script, and ends what that has
// started, but for the jobs of a session that goes on.
func (r *run) stopped(l limit) {
	s := r.w.s
	var killing sync.WaitGroup
	for a, inJob := range r.leaveForeground() {
		if !inJob || s.lifetime().Err() != nil {
			killing.Go(a.Kill)
		}
	}
	killing.Wait()
	say(s.remarks, l.report(s, r.verdictEvent(audit.Violation, r.script, r.verdict), "stopped "+quote(r.script)))
}

// noteModelTimeout does the same if the model loop has stopped the script for one of its own limits, which it names in cause.
func (r *run) noteModelTimeout(cause error) {
	s := r.w.s
	for _, l := range []limit{
		{name: "time", key: "llm.command_timeout_secs", value: s.Config.LLM.CommandTimeoutSecs, unit: "s", scope: "a model's command", hint: jobHint},
		{name: "overall time", key: "llm.plan_timeout_secs", value: s.Config.LLM.PlanTimeoutSecs, unit: "s", scope: "an instruction"},
	} {
		if strings.Contains(cause.Error(), l.key) {
			r.stopped(l)
		}
	}
}

// countdown is a timer that stands still while the user is asked.
type countdown struct {
	also func() (resume func()) // pauses another

	mu     sync.Mutex
	timer  *time.Timer
	due    time.Time
	left   time.Duration
	pauses int
}

func (c *countdown) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.timer.Stop()
		c.left = time.Until(c.due)
	}
}

func (c *countdown) pause() (resume func()) {
	other := func() {}
	if c.hold(); c.also != nil {
		other = c.also()
	}
	return func() {
		other()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pauses--; c.pauses == 0 {
			c.due = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
	}
}
