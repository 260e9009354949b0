package secrets

import "testing"

func TestShortenLeavesNoPartOfASecret(t *testing.T) {
	for text, want := range map[string]string{
		"short enough":                     "short enough",
		"curl https://me:pa,ssword@a.test": "curl …",
		`{"a":"b","token":"0123,456789"}`:  `{"a":"b",…`,
		"one\n0123456789012345678901234":   "one\n…",
		"01234567890123456789012345":       "…",
	} {
		if got := Shorten(text, 24); got != want {
			t.Errorf("Shorten(%q) is %q, want %q", text, got, want)
		}
	}
}
