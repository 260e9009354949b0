// Package guard judges shell text and commands. It is pure: text and facts go
// in and a verdict comes out. It trusts neither, and it enforces nothing: a
// class only chooses the grant that the kernel then holds a command to.
//
// A script is walked in script.go and its words are expanded in words.go. Each
// command then goes through call.go to the rules of its program, which
// programs.go finds, and last to the user's rules in policy.go.
package guard

import (
	"fmt"
	"slices"
	"strings"
)

// Class is the kind of harm that a command can do. A script's label is the
// highest class in it.
type Class uint8

// The classes, lowest first.
const (
	ReadOnly Class = iota
	BuildTest
	Write
	Destructive
	Privileged
	Network
	Denied
)

var classNames = [...]string{"read_only", "build_test", "write", "destructive", "privileged", "network", "denied"}

func (c Class) String() string { return classNames[min(c, Denied)] }

// MarshalText returns the name that config, flags and JSON use.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText parses a class's name.
func (c *Class) UnmarshalText(text []byte) error {
	i := slices.Index(classNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown class %q: the classes are %s", text, strings.Join(classNames[:], ", "))
	}
	*c = Class(i)
	return nil
}
