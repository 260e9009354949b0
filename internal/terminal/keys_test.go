package terminal

import (
	"testing"
	"time"
)

func TestOnlyTypedCharactersAreKeys(t *testing.T) {
	for _, c := range []struct {
		name   string
		bursts []string // a second apart
		want   string
	}{
		{"text", []string{"yé”\r"}, "yé”\r"},
		{"arrows and function keys", []string{"\x1b[A\x1bOq\x1b[[E\x1b[15~a"}, "a"},
		{"replies", []string{"\x1b[0n\x1b[?2026;2$y\x1bP>|yes\x1b\\\x1b]lyes\aa"}, "a"},
		{"8-bit replies", []string{"\x9b0n\u009b2$ya"}, "a"},
		{"slow reply", []string{"\x1b", "[?1;2$", "ya"}, "a"},
		{"mouse", []string{"\x1b[M yy\x1b[<0;1;1Ma"}, "a"},
		{"paste", []string{"\x1b[200~y\x03\x1b[A", "yes\r\x1b[201~a"}, "a"},
		{"alt", []string{"\x1bya"}, "a"},
		{"escape, then a key", []string{"\x1b", "y"}, "y"},
		{"alt-], long ago", []string{"\x1b]", "", "", "y"}, "y"},
		{"way out of a paste", []string{"\x1b[200~", "\x03"}, "\x03"},
		{"way out of a string", []string{"\x1bP\x03"}, "\x03"},
	} {
		var d keyDecoder
		var got string
		var gap time.Duration
		for _, burst := range c.bursts {
			gap += time.Second
			for _, b := range []byte(burst) {
				if key, ok := d.next(b, gap); ok && key.Typed != 0 {
					got += string(key.Typed)
				}
				gap = 0
			}
		}
		if got != c.want {
			t.Errorf("%s: typed %q, want %q", c.name, got, c.want)
		}
	}
}
