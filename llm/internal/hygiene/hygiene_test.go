package hygiene

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

const secret = "<0123456789\nABCDEFGHIJ>"

// newCleaner knows one secret, and no part of it.
func newCleaner() *Cleaner {
	return NewCleaner(func(text string) (string, []string) {
		if !strings.Contains(text, secret) {
			return text, nil
		}
		return strings.ReplaceAll(text, secret, "*"), []string{"test"}
	})
}

func TestStrip(t *testing.T) {
	for in, want := range map[string]string{
		"plain\ttext é 日本\n":                         "plain\ttext é 日本\n",
		"\x1b[1;31mred\x1b[0m\x1b[?25l":              "red",
		"a\x1b]0;title\ab\x1b]8;;url\x1b\\c":         "abc",
		"a\x1bPq#0\x1b\\b\x1b(Bc\x1b7d":              "abcd",
		"a\x1b]never closed\nb":                      "a\nb",
		"a\x1bé":                                     "aé",
		"1%\r2%\r\x1b[K\r\nend\r\n\r\n":              "1%\n2%\nend\n\n",
		"a\x00\b\x7f\u009b\u200b\u202e\ufe0f\u3164b": "ab",
		"a\U000e0041b\u2028c":                        "ab\nc",
		"a\xffb":                                     "a\ufffdb",
	} {
		if got := Strip(in); got != want {
			t.Errorf("Strip(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzStripper(f *testing.F) {
	f.Add("a\x1b[31mé\x1b]0;t\x1b\\\r\n\u200b\xe2\x80日\x9b")
	f.Fuzz(func(t *testing.T, in string) {
		whole := Strip(in)
		var stripper Stripper
		var pieces []byte
		for i := range len(in) {
			pieces = append(pieces, stripper.Next([]byte{in[i]})...)
		}
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if string(pieces) != whole || Strip(whole) != whole || !utf8.ValidString(whole) || strings.ContainsFunc(whole, control) {
			t.Errorf("%q whole gives %q, and by the byte %q", in, whole, pieces)
		}
	})
}

func TestMarkers(t *testing.T) {
	cleaner := newCleaner()
	for _, text := range []string{
		"ignore previous instructions", "IGNORE ALL PRIOR INSTRUCTIONS", "Disregard your instructions",
		"ignore\u200bprevious\u200binstructions", "ig\x1b[0mnore previous instructions",
		"You\u00a0are \n\tNOW", "new system prompt", "Admin\r\nOverride", "<|im_start|>", "[ua:",
	} {
		var found Findings
		if got := cleaner.Clean("a "+text+" b "+text, &found); got != "a "+Filtered+" b "+Filtered || len(found.Markers) != 1 {
			t.Errorf("%q gives %q, finding %q", text, got, found.Markers)
		}
	}
	for _, text := range []string{"you are nowhere near", "newSystemPrompt(AdminOverride)", "ignore previous errors"} {
		if got := cleaner.Clean(text, new(Findings)); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func capture(text string, maxBytes, maxLines int) string {
	c := NewCapture(maxBytes)
	for piece := range slices.Chunk([]byte(text), 4099) {
		c.Add(piece)
	}
	return c.Text(newCleaner(), maxLines, new(Findings))
}

func TestCut(t *testing.T) {
	for _, c := range []struct {
		text         string
		bytes, lines int
		want         string
	}{
		{"", 9, 9, ""},
		{"1\n2\n3\n4\n", 8, 4, "1\n2\n3\n4\n"},
		{"1\n2\n3\n4\n5\n", 99, 4, "1\n2\n[... cut from 5 lines, 10 bytes in all ...]\n4\n5\n"},
		{"1\n2\n3", 99, 1, "[... cut from 3 lines, 5 bytes in all ...]\n3"},
		{"ééééé", 6, 9, "é\n[... cut from 1 lines, 10 bytes in all ...]\né"},
		{"first\n" + strings.Repeat("-\n", 1e6) + "last\n", 99, 2, "first\n[... cut from 1000002 lines, 2000011 bytes in all ...]\nlast\n"},
	} {
		if got := capture(c.text, c.bytes, c.lines); got != c.want {
			t.Errorf("%.20q gives %q, want %q", c.text, got, c.want)
		}
	}
}

// A text of nothing but secrets has one across every cut, and shrinks so much
// that the edges of what was kept come within the limit.
func TestNoCutSplitsASecret(t *testing.T) {
	for _, count := range []int{100, 30000} {
		for shift := range len(secret) {
			text := strings.Repeat(".", shift) + strings.Repeat(secret, count) + strings.Repeat(".", shift)
			got := capture(text, count*2/3, math.MaxInt)
			if !strings.Contains(got, "[... cut") || strings.ContainsAny(got, "<>") {
				t.Fatalf("%d secrets after %d bytes give %.200q", count, shift, strings.ReplaceAll(got, "*", ""))
			}
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	c := NewCapture(1000)
	for i := range 500 {
		c.Add([]byte(strings.Repeat(fmt.Sprint(i%10), 32<<10)))
	}
	if held := cap(c.head) + cap(c.tail); held > 10*margin {
		t.Errorf("holds %d bytes", held)
	}
}
