package supervisor

import (
	"strings"

	"github.com/unixagent/ua/internal/wire"
)

// drive runs one script, or the lines that the user types, and returns the
// shell's last report.
func (w *worker) drive(kind wire.ShellKind, script string) wire.Request {
	switch {
	case kind == wire.OneScript:
		report, no := w.runCall(script)
		if report.Op == 0 {
			return w.order(wire.Order{Kind: wire.Quit, Status: no.status, Message: remark(no.message)})
		}
		return report
	case kind == wire.Interactive && w.caller == nil && !w.s.served:
		return newConsole(w).serve()
	}
	for next := (wire.Order{Kind: wire.Prompt}); ; {
		report := w.order(next)
		if report.Op != wire.Line {
			return report
		}
		if next, report = w.runLine(kind, report.Text, w.source, next.Status); report.Op == wire.Exited {
			return report
		}
	}
}

// runScript judges a script and runs it. The report has no Op if none of it ran.
func (w *worker) runScript(script, source string) (wire.Request, *refusal) {
	p := w.propose([]string{script}, source, 0)[0]
	if p.refusal != nil {
		return wire.Request{Status: p.refusal.status}, p.refusal
	}
	report, o := p.run.execute()
	return report, o.refusal
}

// runLine runs a line of a shell that goes on, and returns the order to follow
// it, unless the report is that the shell has exited.
func (w *worker) runLine(kind wire.ShellKind, line, source string, lastStatus int) (next wire.Order, report wire.Request) {
	if strings.TrimSpace(line) == "" {
		return wire.Order{Kind: wire.Prompt, Status: lastStatus}, report
	}
	report, no := w.runScript(line, source)
	next = wire.Order{Kind: wire.Prompt, Status: report.Status}
	if report.Op == 0 {
		next.Message = remark(no.message)
	} else if report.Op != wire.Done {
		report.Op = wire.Exited
	}
	if no != nil && (kind != wire.Interactive || no.status == StatusFailed) {
		next.Kind, next.Status = wire.Quit, no.status
	}
	return next, report
}
