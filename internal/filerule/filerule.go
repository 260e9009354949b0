// Package filerule decides what the [[file]] rules say about an operation on a
// path. It is pure. Paths are clean and absolute, and their links are resolved.
package filerule

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// Op is a set of operations.
type Op uint8

// The operations, in the order of OpNames.
const (
	Read Op = 1 << iota
	Write
	Create
	Delete
	Rename
	Chmod

	Changes = Write | Create | Delete | Rename | Chmod
	All     = Read | Changes
)

// OpNames are as a policy spells them.
var OpNames = []string{"read", "write", "create", "delete", "rename", "chmod"}

// Each yields the operations of a set one by one.
func (o Op) Each() iter.Seq[Op] {
	return func(yield func(Op) bool) {
		for op := Read; op <= Chmod; op <<= 1 {
			if o&op != 0 && !yield(op) {
				return
			}
		}
	}
}

func (o Op) String() string {
	var names []string
	for op := range o.Each() {
		names = append(names, OpNames[bits.TrailingZeros8(uint8(op))])
	}
	return strings.Join(names, ", ")
}

// Action is what a rule does.
type Action uint8

// The actions, mildest first and in the order of ActionNames.
const (
	Allow Action = iota
	Audit
	Ask
	Deny
)

// ActionNames are as a policy spells them.
var ActionNames = []string{"allow", "audit", "ask", "deny"}

func (a Action) String() string { return ActionNames[a] }

// Rule is one [[file]] table.
type Rule struct {
	Patterns []Pattern
	Ops      Op
	Action   Action
	Source   string // file:line
}

// Policy has one list of rules for each file. In a list the first match wins,
// and among lists the strictest, so that none can lower another.
type Policy [][]Rule

// Restricting yields the rules that do more than allow.
func (p Policy) Restricting() iter.Seq[Rule] {
	return func(yield func(Rule) bool) {
		for _, list := range p {
			for _, r := range list {
				if r.Action != Allow && !yield(r) {
					return
				}
			}
		}
	}
}

// Ruling is what a policy says of one operation on one path.
type Ruling struct {
	Op     Op
	Path   string
	Action Action
	Source string
	// Via is the other name, if the operation is one that a rename or a link would make possible.
	Via string
}

// Decide rules on a single operation.
func (p Policy) Decide(op Op, path string) Ruling {
	return p.decide(op, path, func(_ Rule, pattern Pattern) bool { return pattern.Covers(path) })
}

func (p Policy) decide(op Op, path string, matches func(Rule, Pattern) bool) Ruling {
	ruling := Ruling{Op: op, Path: path}
	for _, list := range p {
		i := slices.IndexFunc(list, func(r Rule) bool {
			return r.Ops&op != 0 && slices.ContainsFunc(r.Patterns, func(pattern Pattern) bool { return matches(r, pattern) })
		})
		if i >= 0 && list[i].Action > ruling.Action {
			ruling.Action, ruling.Source = list[i].Action, list[i].Source
		}
	}
	return ruling
}

// Objections returns the rulings on some operations that are not Allow.
func (p Policy) Objections(ops Op, path string) (rulings []Ruling) {
	for op := range ops.Each() {
		if r := p.Decide(op, path); r.Action != Allow {
			rulings = append(rulings, r)
		}
	}
	return rulings
}

// Escapes returns the rulings that a file would leave behind under a new name.
func (p Policy) Escapes(ops Op, from, to string) (rulings []Ruling) {
	for _, r := range p.Objections(ops, from) {
		if r.Via = to; p.Decide(r.Op, to).Action < r.Action {
			rulings = append(rulings, r)
		}
	}
	return rulings
}

// LinkObjections is for a symbolic link that arrives at a path. In the place of
// a directory that a pattern names, it would supply all the files below.
func (p Policy) LinkObjections(path string) (rulings []Ruling) {
	for op := range (Create | Write).Each() {
		r := p.decide(op, path, func(r Rule, pattern Pattern) bool {
			return pattern.Covers(path) || r.Action != Allow && pattern.passes(path)
		})
		if r.Action != Allow {
			rulings = append(rulings, r)
		}
	}
	return rulings
}
