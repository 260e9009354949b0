// Package serveapi is what a supervisor and `ua serve` say to each other, and the supervisor's side of that.
package serveapi

import (
	"strings"
	"time"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/terminal"
)

// Question is what a supervisor submits.
type Question struct {
	Items       []Item         `json:"items"`
	Host        string         `json:"host"`
	Source      string         `json:"source"`
	Session     string         `json:"session"`
	Workspace   string         `json:"workspace"`
	Dir         string         `json:"dir"`
	Proof       approval.Proof `json:"proof"` // the least, whatever the server's own policy says
	TimeoutSecs int            `json:"timeout_secs"`
}

// Item is one script.
type Item struct {
	Script   string      `json:"script"`
	Class    guard.Class `json:"class"`
	Reason   string      `json:"reason"`
	Commands []Command   `json:"commands,omitempty"` // those that need the answer
	Notes    []string    `json:"notes,omitempty"`
}

// Command is a part of a script.
type Command struct {
	Command      string      `json:"command"`
	Class        guard.Class `json:"class"`
	Reason       string      `json:"reason"`
	Destinations []string    `json:"destinations,omitempty"`
}

// Classes returns all that a question is about. One script may have several, of which its own is only the highest.
func (q Question) Classes() (classes []guard.Class) {
	for _, item := range q.Items {
		classes = append(classes, item.Class)
		for _, c := range item.Commands {
			classes = append(classes, c.Class)
		}
	}
	return classes
}

// Scripts returns them one below the other.
func (q Question) Scripts() string {
	var scripts []string
	for _, item := range q.Items {
		scripts = append(scripts, item.Script)
	}
	return strings.Join(scripts, "\n")
}

// MakeVisible escapes what has no ink, or would turn the text around. Only a script keeps its lines and tabs.
func (q *Question) MakeVisible() {
	texts := []*string{&q.Host, &q.Source, &q.Session, &q.Workspace, &q.Dir}
	for i := range q.Items {
		item := &q.Items[i]
		item.Script, texts = visibleScript(item.Script), append(texts, &item.Reason)
		for j := range item.Notes {
			texts = append(texts, &item.Notes[j])
		}
		for j := range item.Commands {
			c := &item.Commands[j]
			texts = append(texts, &c.Command, &c.Reason)
			for k := range c.Destinations {
				texts = append(texts, &c.Destinations[k])
			}
		}
	}
	for _, text := range texts {
		*text = terminal.Escape(*text)
	}
}

func visibleScript(script string) string {
	var b strings.Builder
	for end := strings.IndexAny(script, "\n\t"); end >= 0; end = strings.IndexAny(script, "\n\t") {
		b.WriteString(terminal.Escape(script[:end]) + script[end:end+1])
		script = script[end+1:]
	}
	return b.String() + terminal.Escape(script)
}

// The states of a question.
const (
	Waiting   = "waiting"
	Approved  = "approved"
	Denied    = "denied"
	Expired   = "expired"
	Withdrawn = "withdrawn"
)

// Status is what has become of one.
type Status struct {
	ID string `json:"id"`
	// Digest is the SHA-256 of the question as it was submitted.
	Digest   string         `json:"digest"`
	State    string         `json:"state"`
	Expires  time.Time      `json:"expires"`
	Proof    approval.Proof `json:"proof"`              // that it needs, or that was given
	Approver string         `json:"approver,omitempty"` // as key:NAME or oidc:SUBJECT
	Name     string         `json:"approver_name,omitempty"`
}

// Failure is the body of every error.
type Failure struct {
	Error string `json:"error"`
}

// Invocation is what `ua serve` hands to the companion.
type Invocation struct {
	Config, Listen string
	Keys           string // add, list or revoke, for `ua serve keys`
	Name, Role     string
	JSON           bool
}
