// Package getopt splits arguments into options and operands as programs do:
// clusters, attached values, abbreviations and "--". It never fails: an option
// that no list names is taken to have no value.
//
// A list is a string of entries such as "o|output= v|verbose i|in-place?".
// The names of one option are joined by "|", and the first is the one that is
// reported. "=" ends an option that takes a value, and "?" one whose value is
// optional and so must be attached.
package getopt

import (
	"slices"
	"strings"
)

// Style is how a program departs from GNU's getopt_long.
type Style uint8

// The styles, which can be combined.
const (
	GNU     Style = 0
	InOrder Style = 1 << iota // options end at the first operand
	Exact                     // long options cannot be abbreviated
	OneDash                   // "-name" is a long option, as in Go; implies Exact
)

// Option is one option that was given.
type Option struct {
	Name  string // without dashes
	Value string
	List  int // which list names it, or -1
}

// Parsed is a command line without its program.
type Parsed struct {
	Options  []Option
	Operands []string
	Dashes   int // how many operands come before "--", or -1 without it
}

// Parse splits args by the options that the lists name.
func Parse(style Style, args []string, lists ...string) Parsed {
	p := Parsed{Dashes: -1}
	for len(args) > 0 {
		arg := args[0]
		switch {
		case arg == "--":
			p.Dashes, p.Operands = len(p.Operands), append(p.Operands, args[1:]...)
			return p
		case len(arg) < 2 || arg[0] != '-':
			if style&InOrder != 0 {
				p.Operands = slices.Clip(args)
				return p
			}
			p.Operands, args = append(p.Operands, arg), args[1:]
		case arg[1] == '-' || style&OneDash != 0:
			args = p.long(strings.TrimPrefix(arg[1:], "-"), args[1:], style&(Exact|OneDash) == 0, lists)
		default:
			args = p.cluster(arg[1:], args[1:], lists)
		}
	}
	return p
}

func (p *Parsed) long(arg string, rest []string, abbreviated bool, lists []string) []string {
	name, value, attached := strings.Cut(arg, "=")
	o, kind := find(name, false, lists)
	if o.List < 0 && abbreviated {
		o, kind = find(name, true, lists)
	}
	if o.Value = value; kind == '=' && !attached && len(rest) > 0 {
		o.Value, rest = rest[0], rest[1:]
	}
	p.Options = append(p.Options, o)
	return rest
}

func (p *Parsed) cluster(letters string, rest, lists []string) []string {
	for letters != "" {
		o, kind := find(letters[:1], false, lists)
		if letters = letters[1:]; kind != 0 {
			o.Value, letters = letters, ""
			if o.Value == "" && kind == '=' && len(rest) > 0 {
				o.Value, rest = rest[0], rest[1:]
			}
		}
		p.Options = append(p.Options, o)
	}
	return rest
}

// find returns the option with this name or prefix, and its '=' or '?'.
func find(name string, prefix bool, lists []string) (Option, byte) {
	for n, list := range lists {
		for from := 0; name != "" && !strings.ContainsAny(name, " \n\t|?="); {
			i := strings.Index(list[from:], name)
			if i < 0 {
				break
			}
			start, end := from+i, from+i+len(name)
			from = end
			if start > 0 && list[start-1] > ' ' && list[start-1] != '|' ||
				!prefix && end < len(list) && list[end] > ' ' && !strings.Contains("|=?", list[end:end+1]) {
				continue
			}
			entry := list[strings.LastIndexAny(list[:start], " \n\t")+1:]
			if i := strings.IndexAny(entry, " \n\t"); i >= 0 {
				entry = entry[:i]
			}
			var kind byte
			if last := entry[len(entry)-1]; last == '=' || last == '?' {
				kind, entry = last, entry[:len(entry)-1]
			}
			first, _, _ := strings.Cut(entry, "|")
			return Option{Name: first, List: n}, kind
		}
	}
	return Option{Name: name, List: -1}, 0
}

// Has reports whether one of the named options was given.
func (p Parsed) Has(names ...string) bool {
	return slices.ContainsFunc(p.Options, func(o Option) bool { return slices.Contains(names, o.Name) })
}

// From reports whether an option of the list with this index was given.
func (p Parsed) From(list int) bool {
	return slices.ContainsFunc(p.Options, func(o Option) bool { return o.List == list })
}

// Values returns the values of the named options, in order.
func (p Parsed) Values(names ...string) (values []string) {
	for _, o := range p.Options {
		if slices.Contains(names, o.Name) {
			values = append(values, o.Value)
		}
	}
	return values
}

// Value returns the last value of the named option, or "".
func (p Parsed) Value(name string) string {
	for _, o := range slices.Backward(p.Options) {
		if o.Name == name {
			return o.Value
		}
	}
	return ""
}

// Operand returns an operand, or "" if there are too few.
func (p Parsed) Operand(i int) string {
	if i < 0 || i >= len(p.Operands) {
		return ""
	}
	return p.Operands[i]
}

// After returns the operands that follow the first n.
func (p Parsed) After(n int) []string { return p.Operands[min(n, len(p.Operands)):] }
