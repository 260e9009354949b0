// Package inline finds what a program given on a command line does beside
// reading and printing. It knows sed and awk by their syntax, and other
// languages only by the calls that they name.
package inline

import "strings"

// Effects is what a sed or awk program does to the world.
type Effects struct {
	Files     []string // that it writes
	Commands  []string // that it hands to a shell
	Opaque    bool     // it writes or runs something that its text does not spell out
	RunsInput bool     // it hands each line of its input to a shell, unchanged
}

// Sed reads a GNU sed script.
func Sed(script string) (e Effects) {
	e.RunsInput = strings.TrimSpace(script) == "e"
	for script != "" {
		command, rest := script[0], script[1:]
		var line string
		switch command {
		case '/':
			rest = afterPattern(rest, '/', true)
		case '\\':
			if rest != "" {
				rest = afterPattern(rest[1:], rest[0], true)
			}
		case 's', 'y':
			if rest == "" {
				break
			}
			rest = afterPattern(afterPattern(rest[1:], rest[0], command == 's'), rest[0], false)
			flags := rest
			rest = strings.TrimLeft(rest, "gpiImMe0123456789")
			e.Opaque = e.Opaque || strings.Contains(flags[:len(flags)-len(rest)], "e")
		case 'w', 'W':
			line, rest, _ = strings.Cut(rest, "\n")
			e.Files = append(e.Files, strings.TrimSpace(line))
		case 'e':
			line, rest, _ = strings.Cut(rest, "\n")
			if e.Opaque = true; strings.TrimSpace(line) != "" {
				e.Commands = append(e.Commands, line)
			}
		case 'a', 'i', 'c':
			rest = afterPattern(rest, '\n', false)
		case '#', 'r', 'R':
			_, rest, _ = strings.Cut(rest, "\n")
		case ':', 'b', 't', 'T':
			rest = rest[strings.IndexAny(rest, ";\n")+1:]
			if len(rest) == len(script)-1 {
				rest = ""
			}
		}
		script = rest
	}
	return e
}

// afterPattern returns what follows the first delimiter that is neither
// escaped nor, in a regular expression, between brackets.
func afterPattern(text string, delimiter byte, regexp bool) string {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == delimiter:
			return text[i+1:]
		case c == '\\':
			i++
		case c == '[' && regexp:
			first := i + 1
			if strings.HasPrefix(text[first:], "^") {
				first++
			}
			const longest = 512
			end := strings.IndexByte(text[min(first+1, len(text)):min(first+longest, len(text))], ']')
			if regexp = end >= 0; regexp {
				i = first + 1 + end
			}
		}
	}
	return ""
}
