package llm

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/llm/internal/chat"
	"github.com/unixagent/ua/llm/internal/hygiene"
)

// event is a line of --json, as docs/exec.md describes it.
type event struct {
	Version   int         `json:"version"`
	Type      string      `json:"type"`
	Iteration int         `json:"iteration,omitempty"`
	Provider  string      `json:"provider,omitempty"`
	Model     string      `json:"model,omitempty"`
	Commands  []string    `json:"commands,omitempty"`
	Command   string      `json:"command,omitempty"`
	Text      string      `json:"text,omitempty"`
	Notes     []string    `json:"notes,omitempty"`
	Kind      string      `json:"kind,omitempty"`
	Status    *int        `json:"status,omitempty"`
	Outcome   string      `json:"outcome,omitempty"`
	Message   string      `json:"message,omitempty"`
	WaitMS    int64       `json:"wait_ms,omitempty"`
	Usage     *chat.Usage `json:"usage,omitempty"`
}

// reporter shows a task's progress. Text and output arrive piece by piece, and
// again whole in the event that follows. The loop makes one call at a time.
type reporter interface {
	text(piece string)
	output(piece string)
	event(event)
}

func newReporter(t Task, stop func(error)) reporter {
	stdout := stopOnError{t.Stdout, stop}
	if !t.JSON {
		return &forPeople{stdout: stdout, stderr: t.Stderr}
	}
	encoder := json.NewEncoder(stdout)
	encoder.SetEscapeHTML(false)
	return forPrograms{encoder}
}

// emit reports e, redacted.
func (l *loop) emit(e event) {
	redact := func(text string) string { return l.cleaner.Redact(text, new(hygiene.Findings)) }
	// Stripping would hide a part of what runs, so a command keeps it, escaped.
	command := func(text string) string {
		text, _ = l.task.Redactor.Redact(text)
		if hygiene.Strip(text) != text {
			return terminal.Escape(text)
		}
		return text
	}
	e.Version, e.Iteration = 1, l.iteration
	e.Model, e.Text, e.Message, e.Notes = hygiene.Strip(e.Model), redact(e.Text), redact(e.Message), each(e.Notes, redact)
	e.Command, e.Commands = command(e.Command), each(e.Commands, command)
	l.report.event(e)
}

func each(texts []string, change func(string) string) (changed []string) {
	for _, text := range texts {
		changed = append(changed, change(text))
	}
	return changed
}

// stopOnError ends the loop once nobody can see what it does.
type stopOnError struct {
	io.Writer
	stop func(error)
}

func (w stopOnError) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.stop(fmt.Errorf("writing to standard output: %w", err))
	}
	return n, err
}

// forPrograms waits for whole events, because a piece may end inside a secret.
type forPrograms struct{ encoder *json.Encoder }

func (forPrograms) text(string)     {}
func (forPrograms) output(string)   {}
func (r forPrograms) event(e event) { _ = r.encoder.Encode(e) }
