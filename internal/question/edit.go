package question

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/unixagent/ua/internal/terminal"
)

const (
	// The editor holds one line, so these marks stand in.
	newlineMark = "↵"
	tabMark     = "⇥"

	// editorLimit is the length at which x/term starts to drop keys unannounced.
	editorLimit = 4096

	ctrlO = 0x0f
)

// edit lets the user change each script in turn. It returns nil if the editor
// can hold none of them.
func (s session) edit() ([]string, error) {
	scripts := make([]string, len(s.Items))
	offered := false
	for i, item := range s.Items {
		scripts[i] = item.Script
		name, prompt := "the script", "edit> "
		if len(s.Items) > 1 {
			name, prompt = fmt.Sprintf("script %d", i+1), fmt.Sprintf("edit %d> ", i+1)
		}
		line, obstacle := toLine(item.Script)
		if obstacle != "" {
			s.print("ua: " + name + " cannot be edited here: " + obstacle + "\n")
			continue
		}
		if !offered {
			s.print("Enter accepts, Ctrl-O adds a line break (" + newlineMark + "), Ctrl-C quits.\n")
			offered = true
		}
		editor := lineEditor{dialog: s.dialog, pending: line, takesPastes: true}
		line, err := editor.read(prompt)
		if err != nil {
			return nil, err
		}
		if editor.overflowed {
			s.print("ua: " + name + " is unchanged: the edit grew too long\n")
			continue
		}
		scripts[i] = strings.NewReplacer(newlineMark, "\n", tabMark, "\t").Replace(line)
	}
	if !offered {
		return nil, nil
	}
	return scripts, nil
}

// toLine returns script as the editor holds it, or why it cannot.
func toLine(script string) (line, obstacle string) {
	line = strings.NewReplacer("\n", newlineMark, "\t", tabMark).Replace(script)
	switch {
	case utf8.RuneCountInString(line) >= editorLimit:
		return "", "it is too long"
	case terminal.Escape(line) != line || strings.ContainsAny(script, newlineMark+tabMark+string(utf8.RuneError)):
		return "", "it has characters that the editor would change"
	}
	return line, ""
}

// lineEditor feeds x/term's editor with the keys that it knows and no others.
type lineEditor struct {
	dialog      *terminal.Dialog
	pending     string // input to come before the next key
	takesPastes bool
	afterCR     bool // the last pasted character was a CR
	overflowed  bool // a key was dropped
}

func (e *lineEditor) read(prompt string) (string, error) {
	editor := term.NewTerminal(e, prompt)
	if err := editor.SetSize(e.dialog.Size()); err != nil {
		return "", err
	}
	editor.AutoCompleteCallback = func(line string, _ int, key rune) (string, int, bool) {
		e.overflowed = e.overflowed || key >= ' ' && utf8.RuneCountInString(line) >= editorLimit
		return "", 0, false
	}
	line, err := editor.ReadLine()
	if err != nil {
		return "", err
	}
	e.dialog.Discard("\n")
	return line, nil
}

func (e *lineEditor) Write(p []byte) (int, error) { return e.dialog.Write(p) }

func (e *lineEditor) Read(p []byte) (int, error) {
	for e.pending == "" {
		key, err := e.dialog.ReadKey()
		if err != nil {
			return 0, err
		}
		e.pending = e.translate(key)
	}
	n := copy(p, e.pending)
	e.pending = e.pending[n:]
	return n, nil
}

func (e *lineEditor) translate(key terminal.Key) string {
	afterCR := e.afterCR
	e.afterCR = key.Pasted == '\r'
	switch {
	case key.Sequence != "":
		return editingKey(key.Sequence)
	case key.Typed == ctrlO:
		return newlineMark
	case key.Typed == '\t':
		return tabMark
	case key.Typed != 0 && key.Typed < utf8.RuneSelf:
		return string(key.Typed)
	case key.Typed != 0:
		return terminal.Escape(string(key.Typed))
	case !e.takesPastes || key.Pasted == 0 || key.Pasted == '\n' && afterCR:
		return ""
	case key.Pasted == '\r' || key.Pasted == '\n':
		return newlineMark
	case key.Pasted == '\t':
		return tabMark
	}
	return terminal.Escape(string(key.Pasted))
}

// editingKey gives x/term's spelling of a key that terminals spell in several ways.
func editingKey(sequence string) string {
	switch sequence[1:] {
	case "[C", "OC":
		return "\x1b[C"
	case "[D", "OD":
		return "\x1b[D"
	case "[H", "OH", "[1~", "[7~":
		return "\x1b[H"
	case "[F", "OF", "[4~", "[8~":
		return "\x1b[F"
	case "[3~":
		return "\x1b[3~"
	case "[1;3C", "[1;5C", "f":
		return "\x1b[1;3C"
	case "[1;3D", "[1;5D", "b":
		return "\x1b[1;3D"
	}
	return ""
}
