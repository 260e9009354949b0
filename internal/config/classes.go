package config

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/unixagent/ua/guard"
)

// ParseClasses parses the classes that --allow or UA_ALLOW approve in advance,
// separated by commas or white space.
func ParseClasses(list string) ([]guard.Class, error) {
	var classes []guard.Class
	for _, name := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		class, err := parseAllowed(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	return classes, nil
}

func parseAllowed(name string) (guard.Class, error) {
	if name == guard.Denied.String() {
		return 0, errors.New(`the class "denied" cannot be allowed: its commands never run`)
	}
	return parseClass(name, guard.Denied-1)
}

func parseClass(name string, highest guard.Class) (guard.Class, error) {
	var names []string
	for class := range highest + 1 {
		if name == class.String() {
			return class, nil
		}
		names = append(names, class.String())
	}
	return 0, checkChoice(name, names)
}
