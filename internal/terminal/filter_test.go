package terminal

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func filtered(pieces ...string) string {
	f := filter{screen: new(screenModes)}
	var out []byte
	for _, p := range pieces {
		out = f.append(out, []byte(p))
	}
	return string(out)
}

func checkEverySplit(t *testing.T, in, want string) {
	t.Helper()
	for i := range len(in) + 1 {
		if got := filtered(in[:i], in[i:]); got != want {
			t.Errorf("%q then %q gave %q, want %q", in[:i], in[i:], got, want)
			return
		}
	}
	bytewise := make([]string, len(in))
	for i := range bytewise {
		bytewise[i] = in[i : i+1]
	}
	if got := filtered(bytewise...); got != want {
		t.Errorf("%q byte by byte gave %q, want %q", in, got, want)
	}
}

var passed = []string{
	"plain\r\n\t\b\a", "é Û ” 日本語 🙂",
	"\x1b[m", "\x1b[1;38;5;196m", "\x1b[38:2::1:2:3m",
	"\x1b[12;40H", "\x1b[3A", "\x1b7\x1b8\x1bM", "\x1b[2J\x1b[K", "\x1b[2;20r\x1b[3L\x1b[S",
	"\x1b[?1049h", "\x1b[?1006;1000h", "\x1b[?2004l", "\x1b[?25l", "\x1b[?1h\x1b=", "\x1b[4h",
	"\x1b(0lqk\x1b(B", "\x1b[2 q", "\x1b[6n", "\x1b[c", "\x1b[>c", "\x1b[>0c",
}

var dropped = map[string]string{
	"clipboard":           "\x1b]52;c;aGk=\a",
	"clipboard query":     "\x1b]52;c;?\x1b\\",
	"title":               "\x1b]0;é y\a",
	"screen's title":      "\x1bktitle\x1b\\",
	"title report":        "\x1b[21t",
	"resize":              "\x1b[8;1;1t",
	"palette":             "\x1b]4;1;rgb:0/0/0\x1b\\",
	"notification":        "\x1b]777;notify;a;b\a",
	"file transfer":       "\x1b]1337;File=:aGk=\a",
	"hyperlink":           "\x1b]8;;http://example.com\x1b\\",
	"tmux passthrough":    "\x1bPtmux;\x1b\x1b]52;c;aGk=\a\x1b\\",
	"DECRQSS":             "\x1bP$qm\x1b\\",
	"XTGETTCAP":           "\x1bP+q544e\x1b\\",
	"kitty graphics":      "\x1b_Ga=q;AAAA\x1b\\",
	"PM and SOS":          "\x1b^a\x1b\\\x1bXb\x1b\\",
	"printing":            "\x1b[5i\x1b[?5i",
	"answerback":          "\x05",
	"identify":            "\x1bZ\x9a",
	"status":              "\x1b[5n\x1b[?15n",
	"mode query":          "\x1b[?2026$p",
	"checksum":            "\x1b[1;1;1;1;1;1*y",
	"version":             "\x1b[>q\x1b[=c",
	"keyboard protocols":  "\x1b[>1u\x1b[?u\x1b[>4;2m\x1b[?9001h",
	"keyboard lock":       "\x1b[2h",
	"132 columns":         "\x1b[?3h",
	"8-bit controls":      "\x1b G\x1b%@",
	"huge count":          "\x1b[2147483647b",
	"misplaced prefix":    "\x1b[1?J\x1b[0>c",
	"8-bit OSC":           "\x9d52;c;aGk=\x9c",
	"8-bit CSI":           "\x9b21t",
	"8-bit DCS":           "\x90$qm\x9c",
	"UTF-8 OSC":           "\u009d52;c;aGk=\u009c",
	"UTF-8 CSI":           "\u009b21t",
	"UTF-8 APC":           "\u009fG\u009c",
	"cancelled":           "\x1b]52;c\x18\x1b[21\x1a",
	"NUL in a sequence":   "\x1b\x00]52;c;aGk=\a",
	"DEL in a sequence":   "\x1b[2\x7f1t",
	"ST within character": "\x1b]0;\u201cy\a",
}

func TestFilterPasses(t *testing.T) {
	for _, in := range passed {
		checkEverySplit(t, "<"+in+">", "<"+in+">")
	}
}

func TestFilterDrops(t *testing.T) {
	for name, in := range dropped {
		t.Run(name, func(t *testing.T) { checkEverySplit(t, "<"+in+">", "<>") })
	}
}

func TestFilterRewrites(t *testing.T) {
	for _, c := range []struct{ in, want string }{
		{"\x1b[?3;25;9001h", "\x1b[?25h"},
		{"\x9b31m", "\x1b[31m"},
		{"\x1b[3\r1m", "\r\x1b[31m"},
		{"\x1b[3é", "é"},
		{"\xff\xc0\xafa", "\ufffd\ufffd\ufffda"},
		{"\x1b]0;never ended\r\nnext", "\r\nnext"},
		{"\x1b]0;never ended\x1b[1mnext", "\x1b[1mnext"},
		// What surrounds a dropped sequence must not join.
		{"\x1b\x1b[21t]52;c;aGk=\a", "]52;c;aGk=\a"},
		{"\x1b[2\x1b]0;x\a1t", "1t"},
		{"\xc2\x05\x9b21t", "\ufffd"},
		{"\xc2\x1b[5i\x9d0;x\a", "\ufffd"},
	} {
		checkEverySplit(t, c.in, c.want)
	}
}

func TestFilterGivesUpOnEndlessSequences(t *testing.T) {
	for _, start := range []string{"\x1b]", "\x1bP", "\x1b[", "\x1b "} {
		for _, filler := range []string{"1", " "} {
			got := filtered(start, strings.Repeat(filler, maxString+1), "end")
			if !strings.HasSuffix(got, "end") || strings.Contains(got, "\x1b") {
				t.Errorf("after %q and many %q, the output ends %q", start, filler, got[max(0, len(got)-20):])
			}
		}
	}
}

func FuzzFilter(f *testing.F) {
	for _, in := range passed {
		f.Add(in, uint(1))
	}
	for _, in := range dropped {
		f.Add(in, uint(2))
	}
	harmless := regexp.MustCompile(`^(?:[^\x00-\x1f\x7f-\x{9f}]|[\a\x08-\x0f]|\x1b(?:[78DEMH=>c]|[()][B0]|` +
		`\[(?:[0-9;:]*m|[0-9;]*(?:[@A-MPSTXZ\x60abd-grsu]| q|!p)|\?[0-9;]*[hlJK]|4[hl]|\??6n|>?0?c)))*$`)
	f.Fuzz(func(t *testing.T, in string, split uint) {
		out := filtered(in)
		if !utf8.ValidString(out) || !harmless.MatchString(out) {
			t.Fatalf("%q gave %q", in, out)
		}
		i := split % uint(len(in)+1)
		if got := filtered(in[:i], in[i:]); got != out {
			t.Fatalf("%q split at %d gave %q, and whole %q", in, i, got, out)
		}
		if again := filtered(out); again != out {
			t.Fatalf("%q gave %q, and then %q", in, out, again)
		}
	})
}
