// Package environ reads and edits lists of NAME=value.
package environ

import (
	"slices"
	"strings"
)

// Get returns a variable's value, or "" if the list has none.
func Get(env []string, name string) string {
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// Set returns a copy of env in which name has this value.
func Set(env []string, name, value string) []string {
	rest := slices.DeleteFunc(slices.Clone(env), func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	return append(rest, name+"="+value)
}
