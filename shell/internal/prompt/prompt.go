// Package prompt reads commands from a person at the jail's terminal. It takes
// no byte beyond the end of a command, never waits for the terminal to answer a
// query, and shows names, history and pasted text only escaped.
package prompt

import (
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// View is what the prompt shows and completes.
type View struct {
	Dir, Home string
	Path      string // the shell's PATH
	Status    int    // of the last command
	Jailed    bool
	Commands  []string // builtins, functions and aliases
	Variables []string
	// Getenv returns a variable of the shell's: TERM, NO_COLOR, or one that
	// begins a path to complete. It may be nil.
	Getenv func(name string) string
	// Complete tells whether text is a whole command, or needs another line.
	Complete func(text string) bool
}

func (v View) getenv(name string) string {
	switch {
	case name == "HOME":
		return v.Home
	case v.Getenv == nil:
		return ""
	}
	return v.Getenv(name)
}

// ErrInterrupt is Ctrl-C. The end of input is io.EOF.
var ErrInterrupt = errors.New("interrupted")

// Editor reads from the process's standard input, and draws on its standard
// error. Only one Read may be under way in a process.
type Editor struct {
	history history
	line    *lineEditor
}

// New returns an editor that recalls earlier commands, oldest first.
func New(history []string) *Editor {
	e := &Editor{}
	for _, command := range history {
		e.history.add(command)
	}
	return e
}

// Read returns one whole command. It leaves the terminal's modes as it found
// them. If input ends within a command, that much comes with io.EOF.
func (e *Editor) Read(ctx context.Context, v View) (string, error) {
	in, err := openInput(ctx)
	if err != nil {
		return "", err
	}
	defer in.close()
	read := e.edit
	if !term.IsTerminal(unix.Stdin) || !term.IsTerminal(unix.Stderr) || v.getenv("TERM") == "dumb" {
		read = readPlain
	}
	var text string
	for {
		line, err := read(in, v, text != "")
		if errors.Is(err, io.EOF) {
			return text + line, err
		} else if err != nil {
			return "", err
		}
		if text += line + "\n"; v.Complete == nil || v.Complete(text) {
			if !strings.HasPrefix(text, " ") {
				e.history.add(text)
			}
			return text, nil
		}
	}
}

func (e *Editor) edit(in *input, v View, continued bool) (string, error) {
	if e.line == nil || e.line.spent() {
		e.line = newLineEditor(&e.history)
	}
	return e.line.read(in, v, continued)
}

// History returns the commands that the editor recalls, oldest first.
func (e *Editor) History() []string { return e.history }
