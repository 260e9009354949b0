package builtin

import "strings"

func echo(c *Call) error {
	args, end, escapes := c.Args[1:], "\n", false
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		for _, letter := range args[0][1:] {
			if letter == 'n' {
				end = ""
			} else {
				escapes = letter == 'e'
			}
		}
		args = args[1:]
	}
	text := strings.Join(args, " ")
	if escapes {
		var stopped bool
		if text, stopped = unescape(text, echoEscapes, UTF8(c.Vars)); stopped {
			end = ""
		}
	}
	if text += end; text == "" {
		return nil
	}
	return c.Print(text)
}
