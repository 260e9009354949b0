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
			// Versions differ on where a label ends, so take the earliest.
			rest = strings.TrimLeft(rest, " \t")
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return !strings.ContainsRune("; \t\n}", r) })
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
			const longest = 512
			end := bracketEnd(text[i:min(i+longest, len(text))])
			if regexp = end >= 0; regexp {
				i += end
			}
		}
	}
	return ""
}

// bracketEnd returns the offset of the "]" that closes a set such as
// "[^][:alpha:]]", or -1.
func bracketEnd(set string) int {
	i := 1
	if strings.HasPrefix(set[i:], "^") {
		i++
	}
	for first := i; i < len(set); i++ {
		if set[i] == ']' && i > first {
			return i
		}
		if set[i] == '[' && i+1 < len(set) && strings.Contains(":.=", set[i+1:i+2]) {
			end := strings.Index(set[i+2:], set[i+1:i+2]+"]")
			if end < 0 {
				return -1
			}
			i += end + 3
		}
	}
	return -1
}
