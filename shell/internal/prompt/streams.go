package prompt

import (
	"io"
	"os"
	"strings"
	_ "unsafe" // for go:linkname
)

// The library keeps its two streams in variables that it does not export. Left
// to itself it reads past the end of a line, cannot be cancelled, blocks for
// ever on a stray cursor report, and draws on standard output.
var (
	//go:linkname libraryInput github.com/reeflective/readline/internal/core.Stdin
	libraryInput io.ReadCloser
	//go:linkname libraryOutput github.com/reeflective/readline/internal/term.renderOut
	libraryOutput io.Writer
)

// keyFeed is the library's input.
type keyFeed func() (string, error)

func (next keyFeed) Read(p []byte) (int, error) {
	code, err := next()
	return copy(p, code), err
}

func (keyFeed) Close() error { return nil }

// screen is the library's output, which comes in whole frames.
type screen struct{ *strings.Replacer }

func newScreen() screen {
	return screen{strings.NewReplacer(
		// Unless it may ask where the cursor is, the library counts on a row
		// below the line. Index makes one at the foot of the screen.
		esc+"[1B", esc+"D",
		// The cursor's shape is the user's.
		esc+"[0 q", "", esc+"[1 q", "",
	)}
}

func (s screen) Write(p []byte) (int, error) {
	_, err := os.Stderr.WriteString(s.Replace(string(p)))
	return len(p), err
}
