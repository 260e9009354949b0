package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/signals"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// endsProcesses tells a command that may signal the jobs of its jail.
func endsProcesses(v guard.Verdict) bool {
	return slices.ContainsFunc(v.Commands, func(c guard.Command) bool {
		return c.Rule == "kill" || slices.Contains([]string{"kill", "pkill", "killall"}, c.Program)
	})
}

// judgeSignal applies the policy to a signal of the command's.
func (c *command) judgeSignal(d jail.Delivery) (syscall.Signal, bool) {
	s := c.run.w.s
	rule := s.Config.Signals.Decide(d.Signal, d.Target, c.kills)
	why, builtIn := signalRefusals[rule.Source]
	// `kill 0` means all that the command may reach, and a probe sends nothing.
	if rule.Action == signals.Allow || builtIn && (d.InPassing || d.Signal == 0) {
		return d.Signal, rule.Action == signals.Allow
	}
	what := fmt.Sprintf("%s to %s", signals.Name(d.Signal), d.Name)
	if d.ID != 0 {
		what += fmt.Sprintf(" (process %d)", d.ID)
	}
	e := c.event(audit.Signal)
	e.Signal, e.Target, e.Rule, e.Verdict, e.Reason = signals.Name(d.Signal), string(d.Target), rule.Source, "allowed", what
	switch rule.Action {
	case signals.Deny:
		if !builtIn {
			why = "the policy denies it (rule %s). To allow it, change that rule."
		}
		if c.violations.Add(1) <= maxViolations {
			e.Type, e.Kind, e.Verdict = audit.Violation, "signal", "refused"
			_ = s.record(e) // it is refused either way
			c.tell(fmt.Sprintf("refused to let %s send %s: "+why, quote(c.text), what, rule.Source), false)
		}
		return 0, false
	case signals.Redirect:
		d.Signal, e.Verdict, e.Reason = rule.To, "redirected", what+", sent as "+signals.Name(rule.To)
	}
	return d.Signal, s.record(e) == nil
}

// signalRefusals explain the built-in rules, whose name they take as an argument.
var signalRefusals = map[string]string{
	"signal-session":  `that is another command's (rule %s). Use kill, or allow it with a [[signal]] rule for target = "session" in policy.toml.`,
	"signal-system":   "that is ua's own (rule %s). No setting allows it; `ua jobs stop` ends a job with its shell.",
	"signal-external": "that is outside the jail (rule %s). No setting allows it.",
}

// signalForShell serves the shell's own kill. It judges a signal to the shell
// or one of its jobs, which the shell then sends, and sends any other itself.
func (r *run) signalForShell(request wire.Request) (reply wire.Order) {
	signal := syscall.Signal(request.Signal)
	c := &command{run: r, id: request.ID, text: join(request.Args), program: "kill", dir: request.Dir, class: guard.Destructive, kills: true}
	var err error
	if target := signals.Target(request.Why); target != signals.Self && target != signals.Children {
		err = r.w.s.jail().SignalFor(request.Process, signal, c.judgeSignal)
	} else if sent, allowed := c.judgeSignal(jail.Delivery{Signal: signal, Target: target, Name: request.Text}); allowed {
		reply.Signal = int(sent)
	} else {
		err = unix.EPERM
	}
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		reply.Status = int(errno)
	}
	return reply
}
