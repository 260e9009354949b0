package getopt

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const list = "o|output= v|verbose i|in-place? force force-with-lease="
	for _, test := range []struct {
		style      Style
		args, want string
	}{
		{GNU, "-vo a b", "v= o=a | b"},
		{GNU, "-voa", "v= o=a |"},
		{GNU, "a --output b c", "o=b | a c"},
		{GNU, "--out=a --verb", "o=a v= |"},
		{GNU, "-i a -i.bak --in-place b", "i= i=.bak i= | a b"},
		{GNU, "--force a", "force= | a"},
		{GNU, "-o -- - -- -v", "o=-- | - -v"},
		{GNU, "-x --place -o", "x= place= o= |"},
		{Exact, "--out a", "out= | a"},
		{InOrder, "-v a -o b", "v= | a -o b"},
		{OneDash, "-output a --verbose -vo", "o=a v= vo= |"},
	} {
		p := Parse(test.style, strings.Fields(test.args), list)
		var got []string
		for _, o := range p.Options {
			got = append(got, o.Name+"="+o.Value)
		}
		if got := strings.Join(append(append(got, "|"), p.Operands...), " "); got != test.want {
			t.Errorf("%q: got %q, want %q", test.args, got, test.want)
		}
	}
}
