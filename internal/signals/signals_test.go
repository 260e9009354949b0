package signals

import (
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestDecide(t *testing.T) {
	rule := func(action Action, targets ...Target) []Rule {
		return []Rule{{Signals: []syscall.Signal{unix.SIGKILL}, Targets: targets, Action: action}}
	}
	for _, test := range []struct {
		name   string
		policy Policy
		signal syscall.Signal
		target Target
		byKill bool
		want   Action
	}{
		{"its own", Policy{}, unix.SIGKILL, Descendants, false, Allow},
		{"a job", Policy{}, unix.SIGKILL, Session, false, Deny},
		{"a job, by kill", Policy{}, unix.SIGKILL, Session, true, Allow},
		{"is it there", Policy{Rules: []Rule{{Action: Deny}}}, 0, Session, false, Allow},
		{"the shell", Policy{Rules: rule(Allow, System)}, unix.SIGKILL, System, true, Deny},
		{"the host", Policy{Rules: rule(Redirect, External), Floor: rule(Audit)}, unix.SIGKILL, External, true, Deny},
		{"jobs opened", Policy{Rules: rule(Allow, Session)}, unix.SIGKILL, Session, false, Allow},
		{"jobs not opened in passing", Policy{Rules: rule(Redirect)}, unix.SIGKILL, Session, false, Deny},
		{"nor by a redirect", Policy{Rules: rule(Redirect, Session)}, unix.SIGKILL, Session, false, Deny},
		{"which applies to kill", Policy{Rules: rule(Redirect, Session)}, unix.SIGKILL, Session, true, Redirect},
		{"nor by a floor", Policy{Project: rule(Audit, Session)}, unix.SIGKILL, Session, false, Deny},
		{"children are descendants", Policy{Rules: rule(Deny, Descendants)}, unix.SIGKILL, Children, false, Deny},
		{"but not the reverse", Policy{Rules: rule(Deny, Children)}, unix.SIGKILL, Descendants, false, Allow},
		{"another signal", Policy{Rules: rule(Deny)}, unix.SIGTERM, Self, false, Allow},
		{"first match", Policy{Rules: append(rule(Audit), rule(Deny)...)}, unix.SIGKILL, Self, false, Audit},
		{"floor", Policy{Rules: rule(Allow), Floor: rule(Redirect)}, unix.SIGKILL, Children, true, Redirect},
		{"above the floor", Policy{Rules: rule(Deny), Floor: rule(Redirect)}, unix.SIGKILL, Children, true, Deny},
	} {
		if got := test.policy.Decide(test.signal, test.target, test.byKill).Action; got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
