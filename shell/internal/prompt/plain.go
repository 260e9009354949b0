package prompt

import (
	"fmt"
	"os"
)

// readPlain reads a line that the kernel edits, or that comes down a pipe.
func readPlain(in *input, v View, continued bool) (string, error) {
	fmt.Fprint(os.Stderr, label(v, continued, false))
	var line []byte
	for {
		c, err := in.next(forever)
		if err != nil {
			fmt.Fprintln(os.Stderr)
			return string(line), err
		}
		if c == '\n' {
			return string(line), nil
		}
		line = append(line, c)
	}
}
