package audit

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func redactWords(text string) (string, []string) {
	var kinds []string
	for _, word := range []string{"hunter2", "opensesame"} {
		if strings.Contains(text, word) {
			text = strings.ReplaceAll(text, word, "[REDACTED]")
			kinds = append(kinds, "kind-"+word[:1])
		}
	}
	return text, kinds
}

func filtered(t *testing.T, path string) (list []string) {
	events, _ := read(t, path)
	for _, e := range events {
		if e.Type == SecretFiltered {
			list = append(list, e.Kind+" in "+e.Command)
		}
	}
	return list
}

// A field that is added to Event fails here until it is redacted or listed.
func TestEveryTextFieldIsRedacted(t *testing.T) {
	var e Event
	for field, value := range reflect.ValueOf(&e).Elem().Fields() {
		if slices.Contains([]string{"Type", "RiskLevel", "RiskLevels"}, field.Name) {
			continue
		}
		switch value.Interface().(type) {
		case string:
			value.SetString("hunter2")
		case []string:
			value.Set(reflect.ValueOf([]string{"hunter2"}))
		}
	}
	path := tempLog(t)
	must(t, open(t, Options{Path: path, Redact: redactWords}).Write(e))
	if text := contents(t, path); strings.Contains(text, "hunter2") || !strings.Contains(text, "[REDACTED]") {
		t.Errorf("log holds\n%s", text)
	}
	if e.Commands[0] != "hunter2" {
		t.Error("Write changed the caller's commands")
	}
}

func TestSecretIsReportedOncePerKindAndCommand(t *testing.T) {
	path := tempLog(t)
	l := open(t, Options{Path: path, Redact: redactWords})
	for _, command := range []string{"a hunter2 opensesame", "clean", "b hunter2"} {
		for _, eventType := range []string{Proposed, Approved, Executed} {
			must(t, l.Write(Event{Type: eventType, Command: command, Commands: []string{command}}))
		}
	}
	want := []string{"kind-h in a [REDACTED] [REDACTED]", "kind-o in a [REDACTED] [REDACTED]", "kind-h in b [REDACTED]"}
	if got := filtered(t, path); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecretIsReportedAfterAFailedWrite(t *testing.T) {
	path := tempLog(t)
	l := open(t, Options{Path: path, Redact: redactWords})
	must(t, os.Remove(path))
	must(t, os.Mkdir(path, 0o700))
	if l.Write(Event{Type: Proposed, Command: "hunter2"}) == nil {
		t.Fatal("wrote to a directory")
	}
	must(t, os.Remove(path))
	write(t, l, "hunter2")
	if got := filtered(t, path); len(got) != 1 {
		t.Errorf("reported %q", got)
	}
}
