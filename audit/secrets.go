package audit

import (
	"hash/maphash"
	"slices"
	"strings"
)

// maxReported bounds a long session's memory. Forgetting only repeats a line.
const maxReported = 4096

// A finding is one kind of secret in one command. The command is hashed so
// that the secret is not kept.
type finding struct {
	kind    string
	command uint64
}

// A secretFilter redacts events and reports each finding once.
type secretFilter struct {
	redact   func(string) (string, []string)
	seed     maphash.Seed
	reported map[finding]bool
}

// filter returns e redacted, then a SecretFiltered event for each new finding.
func (s *secretFilter) filter(e Event) ([]Event, []finding) {
	clean, kinds := s.clean(e)
	events := []Event{clean}
	if len(kinds) == 0 {
		return events, nil
	}
	if s.reported == nil {
		s.seed, s.reported = maphash.MakeSeed(), map[finding]bool{}
	}
	command := maphash.String(s.seed, commandText(e))
	var findings []finding
	for _, kind := range kinds {
		f := finding{kind, command}
		if s.reported[f] || slices.Contains(findings, f) {
			continue
		}
		findings = append(findings, f)
		events = append(events, Event{
			Type: SecretFiltered, Kind: kind,
			Iteration: clean.Iteration, Source: clean.Source, Command: commandText(clean),
		})
	}
	return events, findings
}

func (s *secretFilter) clean(e Event) (Event, []string) {
	if s.redact == nil {
		return e, nil
	}
	texts := []*string{&e.Source, &e.Command, &e.Method, &e.Reason, &e.Rule, &e.Remedy, &e.Kind, &e.Program, &e.Dir, &e.Workspace, &e.Host, &e.Address, &e.Verdict, &e.Parent, &e.Signal, &e.Target,
		&e.Path, &e.Model, &e.Field, &e.Server, &e.Tool, &e.SHA256, &e.Question, &e.Approver, &e.ApproverName, &e.AskedBy, &e.Proof}
	e.Commands = slices.Clone(e.Commands) // the caller still has to run them
	for i := range e.Commands {
		texts = append(texts, &e.Commands[i])
	}
	e.Body, _ = s.redact(e.Body) // a gateway reports its own findings
	var kinds []string
	for _, text := range texts {
		if *text != "" {
			var found []string
			*text, found = s.redact(*text)
			kinds = append(kinds, found...)
		}
	}
	return e, kinds
}

// markReported is for findings whose lines have landed.
func (s *secretFilter) markReported(findings []finding) {
	if len(s.reported)+len(findings) > maxReported {
		clear(s.reported)
	}
	for _, f := range findings {
		s.reported[f] = true
	}
}

func commandText(e Event) string {
	if e.Command != "" {
		return e.Command
	}
	return strings.Join(e.Commands, "\n")
}
