package audit

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTypesAreThoseDeclaredAndDocumented(t *testing.T) {
	for _, source := range []struct{ path, from, to, name string }{
		{"event.go", "const (", "\n)", `= "(\w+)"`},
		{"../docs/audit.md", "| `type` | Written when |", "\n\n", "(?m)^\\| `(\\w+)`(?:, `(\\w+)`)?"},
	} {
		text, err := os.ReadFile(source.path)
		if err != nil {
			t.Fatal(err)
		}
		_, list, _ := strings.Cut(string(text), source.from)
		list, _, _ = strings.Cut(list, source.to)
		var names []string
		for _, match := range regexp.MustCompile(source.name).FindAllStringSubmatch(list, -1) {
			names = append(names, strings.Fields(strings.Join(match[1:], " "))...)
		}
		slices.Sort(names)
		if types := slices.Sorted(slices.Values(Types())); !slices.Equal(names, types) {
			t.Errorf("%s has\n%v, and Types\n%v", source.path, names, types)
		}
	}
}
