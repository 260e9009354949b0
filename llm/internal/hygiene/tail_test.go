package hygiene

import (
	"strings"
	"testing"
)

func TestTailLeavesNoPartOfASecret(t *testing.T) {
	secret := "begin" + strings.Repeat("s", 1000) + "end"
	cleaner := NewCleaner(func(text string) (string, []string) { return strings.ReplaceAll(text, secret, "-"), nil })
	var tail Tail
	for range 1000 {
		tail.Add([]byte(secret + "\r\n"))
	}
	tail.Add([]byte(strings.Repeat("filler\n", 20000) + secret + "\n\x1b[1mlast\n"))
	if got := tail.Text(cleaner, 3, 1<<20, &Findings{}); got != "filler\n-\nlast\n" {
		t.Errorf("got %.100q", got)
	}
	for range 1000 {
		tail.Add([]byte(secret))
	}
	if got := tail.Text(cleaner, 100, 1<<20, &Findings{}); strings.Contains(got, "send") || len(tail.text) > 1<<19 {
		t.Errorf("kept %d bytes, and gave %.100q", len(tail.text), got)
	}
}
