package inline

import (
	"slices"
	"strings"
)

// Awk reads an awk program.
func Awk(program string) (e Effects) {
	var (
		printing bool   // within a print statement, where ">" redirects
		parens   int    // open since that statement began
		operand  bool   // after a value, where "/" divides
		literal  string // the token before, if it was a string
		header   = -1   // parens at the start of the condition being read
	)
	const short = 64
	if len(program) < short {
		dense := strings.Join(strings.Fields(program), "")
		e.RunsInput = slices.Contains([]string{`{system($0)}`, `{print|"sh"}`, `{print|"bash"}`, `{print$0|"sh"}`}, dense)
	}
	for program != "" {
		c, rest, previous := program[0], program[1:], literal
		wasOperand := operand
		operand, literal = false, ""
		switch {
		case c == ' ' || c == '\t':
			operand, literal = wasOperand, previous
		case c == '\\' && rest != "":
			rest, operand = rest[1:], wasOperand
		case c == '"':
			literal, rest = awkString(program)
			if operand = true; strings.HasPrefix(literal, "/inet") {
				e.Files = append(e.Files, literal) // gawk connects for reading too
			}
		case c == '/' && !wasOperand:
			rest, operand = afterPattern(rest, '/', true), true
		case c == '#':
			_, rest, _ = strings.Cut(rest, "\n")
			printing = false
		case c == ',' || c == '&' || c == '?' || c == ':': // the statement goes on in the next line
			rest = strings.TrimLeft(rest, " \t\n")
		case c == ';' || c == '\n' || c == '}':
			printing = false
		case c == '(':
			parens++
		case c == ')':
			parens--
			if operand = parens != header; !operand {
				header = -1
			}
		case c == ']':
			operand = true
		case (c == '+' || c == '-') && rest != "" && rest[0] == c:
			rest, operand = rest[1:], wasOperand
		case c == '@':
			e.Opaque = true // @load, @include and indirect calls
		case c == '>' && printing && parens == 0 && !strings.HasPrefix(rest, "="):
			rest = strings.TrimPrefix(rest, ">")
			e.add(&e.Files, rest)
		case c == '|' && strings.HasPrefix(rest, "|"):
			rest = strings.TrimLeft(rest[1:], " \t\n")
		case c == '|' && printing:
			e.Opaque = true
			e.add(&e.Commands, strings.TrimPrefix(rest, "&"))
		case c == '|':
			if e.Opaque = true; previous != "" {
				e.Commands = append(e.Commands, previous)
			}
		case isWordByte(c):
			end := 1
			for end < len(program) && isWordByte(program[end]) {
				end++
			}
			switch rest, operand = program[end:], true; program[:end] {
			case "print", "printf":
				printing, parens, operand = true, 0, false
			case "if", "while", "for":
				header = parens
			case "return", "else", "do", "case", "exit":
				operand = false
			case "system":
				e.Opaque = true
				e.add(&e.Commands, strings.TrimLeft(rest, " \t("))
			}
		}
		program = rest
	}
	return e
}

// add records the expression that text begins with, if it is one string.
func (e *Effects) add(list *[]string, text string) {
	if text = strings.TrimLeft(text, " \t"); strings.HasPrefix(text, `"`) {
		value, rest := awkString(text)
		if rest = strings.TrimLeft(rest, " \t"); rest == "" || strings.Contains(";\n})", rest[:1]) {
			*list = append(*list, value)
			return
		}
	}
	e.Opaque = true
}

func awkString(text string) (value, rest string) {
	rest = afterPattern(text[1:], '"', false)
	value = strings.TrimSuffix(text[1:len(text)-len(rest)], `"`)
	return strings.ReplaceAll(value, `\"`, `"`), rest
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}
