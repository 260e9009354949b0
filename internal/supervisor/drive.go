package supervisor

import (
	"strings"

	"github.com/unixagent/ua/internal/wire"
)

// drive runs one script, or the lines that the user types, and returns the
// shell's last report.
func (w *worker) drive(kind wire.ShellKind, script string) wire.Request {
	for message, status := "", 0; ; {
		if kind != wire.OneScript {
			line := w.order(wire.Order{Kind: wire.Prompt, Message: message, Status: status})
			if line.Op != wire.Line {
				return line
			}
			if script, message = line.Text, ""; strings.TrimSpace(script) == "" {
				continue
			}
		}
		p := w.propose([]string{script}, w.source, 0)[0]
		no := p.refusal
		if no == nil {
			report, o := p.run.execute()
			if report.Op != wire.Done || kind == wire.OneScript {
				return report
			}
			if no, status = o.refusal, report.Status; no == nil {
				continue
			}
		} else {
			message, status = remark(no.message), no.status
		}
		if kind != wire.Interactive || no.quits || no.status == StatusFailed {
			return w.order(wire.Order{Kind: wire.Quit, Status: no.status, Message: message})
		}
	}
}
