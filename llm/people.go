package llm

import (
	"fmt"
	"io"
	"strings"

	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/llm/internal/hygiene"
)

// forPeople indents all output, so that it cannot pass for a line of ua's.
type forPeople struct {
	stdout, stderr io.Writer
	stripper       hygiene.Stripper
	midLine        io.Writer // the stream whose last line is unfinished
}

func (r *forPeople) text(piece string) {
	r.write(r.stdout, "", string(r.stripper.Next([]byte(piece))))
}

func (r *forPeople) output(piece string) { r.write(r.stderr, "  ", piece) }

func (r *forPeople) write(stream io.Writer, indent, piece string) {
	var text strings.Builder
	for line := range strings.Lines(piece) {
		if r.midLine == nil {
			text.WriteString(indent)
		}
		text.WriteString(line)
		if r.midLine = stream; strings.HasSuffix(line, "\n") {
			r.midLine = nil
		}
	}
	_, _ = io.WriteString(stream, text.String())
}

func (r *forPeople) event(e event) {
	if r.midLine != nil {
		fmt.Fprintln(r.midLine)
	}
	r.midLine, r.stripper = nil, hygiene.Stripper{}

	say := func(format string, args ...any) {
		fmt.Fprintln(r.stderr, "ua: "+terminal.Escape(fmt.Sprintf(format, args...)))
	}
	switch e.Type {
	case "command":
		fmt.Fprintln(r.stderr, "$ "+strings.ReplaceAll(e.Command, "\n", "\n> "))
	case "output":
		for _, note := range e.Notes {
			say("%s", note)
		}
		if *e.Status != 0 {
			say("exit status %d", *e.Status)
		}
	case "refused", "skipped":
		if e.Command == "" {
			say("%s a tool call: %s", e.Type, e.Message)
		} else {
			say("%s `%s`: %s", e.Type, e.Command, e.Message)
		}
	case "secret_filtered":
		say("kept a secret from the model (%s)", e.Kind)
	case "injection_detected":
		say("kept a possible prompt injection from the model: %q", e.Message)
	case "retry":
		say("%s; trying again in %.1f s", e.Message, float64(e.WaitMS)/1000)
	case "notice":
		say("%s", e.Message)
	case "result":
		if e.Outcome != "done" && e.Outcome != "error" {
			say("%s", e.Message)
		}
	}
}
