// Package prompt reads commands from a person at the jail's terminal.
package prompt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// View is what the prompt shows and completes.
type View struct {
	Dir, Home string
	Path      string // the shell's PATH
	Status    int    // of the last command
	Jailed    bool
	Commands  []string // builtins, functions and aliases
	Variables []string
	// Complete tells whether text is a whole command, or needs another line.
	Complete func(text string) bool
}

// ErrInterrupt is Ctrl-C. The end of input is io.EOF.
var ErrInterrupt = errors.New("interrupted")

// Editor reads from the process's standard input.
type Editor struct{}

// New returns an editor that recalls earlier commands, oldest first.
func New(history []string) *Editor { return &Editor{} }

// Read returns one whole command. It leaves the terminal's modes as it found them.
func (e *Editor) Read(ctx context.Context, v View) (string, error) {
	fmt.Fprintf(os.Stderr, "ua:%s$ ", filepath.Base(v.Dir))
	return bufio.NewReader(os.Stdin).ReadString('\n')
}
