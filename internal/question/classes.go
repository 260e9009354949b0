package question

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/terminal"
)

// choices are the answers at a launch. Each includes those before it.
var choices = []struct {
	classes []guard.Class
	text    string
}{
	{nil, "reading, building and testing (read_only, build_test)"},
	{[]guard.Class{guard.Write}, "also changing files, and unknown programs (write)"},
	{[]guard.Class{guard.Write, guard.Destructive}, "also deleting and overwriting (destructive)"},
	{[]guard.Class{guard.Write, guard.Destructive, guard.Network}, "also reaching the network (network)"},
}

// ErrQuit tells that the user wants nothing started.
var ErrQuit = errors.New("nothing was started")

// AskClasses asks which classes may run unasked in a workspace.
func AskClasses(t *terminal.Terminal, workspace string) ([]guard.Class, error) {
	d, err := t.Dialog(context.Background(), 0)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	s := session{dialog: d}
	s.print("ua: what may run unasked in " + strings.ReplaceAll(terminal.Escape(workspace), "\n", " ") + "? All of it runs in the jail.\n")
	const keys = "1234"
	for i, c := range choices {
		s.print("  [" + keys[i:i+1] + "] " + c.text + "\n")
	}
	s.print("The rest waits for `ua approve`. Choose 1 to 4 (Enter is 1), or [q] quit: ")
	for {
		key, err := d.ReadKey()
		if err != nil {
			return nil, err
		}
		switch i := strings.IndexRune(keys, key.Typed); {
		case key.Typed == '\r' || key.Typed == '\n':
			s.print("1\n")
			return nil, nil
		case i >= 0:
			d.Discard("\r\n")
			s.print(keys[i:i+1] + "\n")
			return slices.Clone(choices[i].classes), nil
		case key.Typed == 'q' || key.Typed == ctrlC || key.Typed == ctrlD:
			s.print("quit\n")
			return nil, ErrQuit
		}
	}
}
