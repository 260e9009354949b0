package terminal

import "testing"

func TestEscape(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"", ""},
		{`grep -E '\bfoo' "a b"`, `grep -E '\bfoo' "a b"`},
		{"caf\u00e9 日本語 שלום 🙂 e\u0301 \ufffd", "caf\u00e9 日本語 שלום 🙂 e\u0301 \ufffd"},
		{"a\nb\rc\td", `a\nb\rc\td`},
		{"\x1b[2J\x00\x7f\b", `\x1b[2J\x00\x7f\x08`},
		{"\u009b\u0085", `\u009b\u0085`},
		{"\x9b\xff\xe2\x80", `\x9b\xff\xe2\x80`},
		{"\u202eabc\u2066\u200f\u061c", `\u202eabc\u2066\u200f\u061c`},
		{"\u200b\u200d\ufeff\u00ad\u2028", `\u200b\u200d\ufeff\u00ad\u2028`},
		{"a\u00a0b\u3000", `a\u00a0b\u3000`},
		{"\u3164\u115f\u2800\ufe0f\u034f", `\u3164\u115f\u2800\ufe0f\u034f`},
		{"\U000e0041\U000e0100", `\U000e0041\U000e0100`},
	} {
		if got := Escape(c.in); got != c.want {
			t.Errorf("Escape(%q) = %q, want %q", c.in, got, c.want)
		}
	}
}
