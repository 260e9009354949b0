// Package gitconfig reads a repository's settings without running git in it.
// It trusts none of them, and fails on text that git might read another way.
package gitconfig

import (
	"errors"
	"slices"
	"strings"
)

// Setting is one line of a config. Section and Name are in lower case.
type Setting struct{ Section, Subsection, Name, Value string }

// Key returns the setting's name as git spells it.
func (s Setting) Key() string {
	if s.Subsection == "" {
		return s.Section + "." + s.Name
	}
	return s.Section + "." + s.Subsection + "." + s.Name
}

// Config is settings in the order in which git reads them.
type Config []Setting

// Get returns the last value of a key.
func (c Config) Get(key string) (value string) {
	for _, s := range c {
		if s.Key() == key {
			value = s.Value
		}
	}
	return value
}

// IsTrue reads a key as git reads a truth value.
func (c Config) IsTrue(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(c.Get(key)))
}

// FromListing reads what `git config --list -z` prints.
func FromListing(listing string) (c Config) {
	for entry := range strings.SplitSeq(listing, "\x00") {
		key, value, hasValue := strings.Cut(entry, "\n")
		if first, last := strings.Index(key, "."), strings.LastIndex(key, "."); first > 0 {
			s := Setting{Section: key[:first], Subsection: strings.TrimSuffix(key[first+1:last+1], "."), Name: key[last+1:], Value: value}
			if !hasValue {
				s.Value = "true"
			}
			c = append(c, s)
		}
	}
	return c
}

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"
	blanks  = " \t"
)

var errSyntax = errors.New("it has a line that ua cannot read")

// Parse reads one file, and does not follow its includes.
func Parse(text string) (c Config, err error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	if strings.ContainsAny(text, "\x00\r\v\f") {
		return nil, errSyntax
	}
	var at Setting
	for text = strings.TrimLeft(text, blanks+"\n"); text != "" && err == nil; text = strings.TrimLeft(text, blanks+"\n") {
		switch text[0] {
		case '#', ';':
			_, text, _ = strings.Cut(text, "\n")
		case '[':
			at, text, err = parseHeading(text[1:])
		default:
			at.Name, text = cutRun(text, letters)
			at.Name, at.Value = strings.ToLower(at.Name), "true"
			if text = strings.TrimLeft(text, blanks); strings.HasPrefix(text, "=") {
				at.Value, text, err = parseValue(text[1:])
			} else if text != "" && text[0] != '\n' {
				err = errSyntax
			}
			if c = append(c, at); at.Section == "" || at.Name == "" {
				err = errSyntax
			}
		}
	}
	return c, err
}

func cutRun(text, characters string) (run, rest string) {
	rest = strings.TrimLeft(text, characters)
	return text[:len(text)-len(rest)], rest
}

func parseHeading(text string) (s Setting, rest string, err error) {
	name, text := cutRun(text, letters+".")
	s.Section, s.Subsection, _ = strings.Cut(strings.ToLower(name), ".")
	if rest, ok := strings.CutPrefix(text, "]"); ok && !strings.HasSuffix(name, ".") {
		return s, rest, nil
	}
	gap, text := cutRun(text, blanks)
	if gap == "" || !strings.HasPrefix(text, `"`) || strings.Contains(name, ".") {
		return s, "", errSyntax
	}
	var sub strings.Builder
	for i := 1; i+1 < len(text) && text[i] != '\n'; i++ {
		if text[i] == '"' {
			if s.Subsection = sub.String(); text[i+1] != ']' || s.Subsection == "" {
				break
			}
			return s, text[i+2:], nil
		} else if text[i] == '\\' && text[i+1] != '\n' {
			i++
		}
		sub.WriteByte(text[i])
	}
	return s, "", errSyntax
}

func parseValue(text string) (value, rest string, err error) {
	var b strings.Builder
	quoted, spaces := false, 0
	for ; text != "" && text[0] != '\n'; text = text[1:] {
		c := text[0]
		switch {
		case !quoted && (c == '#' || c == ';'):
			_, rest, _ = strings.Cut(text, "\n")
			return b.String(), rest, nil
		case !quoted && (c == ' ' || c == '\t'):
			spaces += min(b.Len(), 1)
			continue
		}
		b.WriteString(strings.Repeat(" ", spaces))
		switch spaces = 0; {
		case c == '"':
			quoted = !quoted
		case c != '\\':
			b.WriteByte(c)
		case len(text) < 2 || !strings.Contains("\ntbn\\\"", text[1:2]):
			return "", "", errSyntax
		default:
			text = text[1:]
			b.WriteString(map[byte]string{'t': "\t", 'b': "\b", 'n': "\n", '\\': `\`, '"': `"`}[text[0]])
		}
	}
	if quoted {
		return "", "", errSyntax
	}
	return b.String(), text, nil
}
