package dialect

import (
	"slices"
	"testing"
)

func TestParseSplitsLines(t *testing.T) {
	for _, c := range []struct {
		text   string
		lines  []string
		broken bool
	}{
		{"", nil, false},
		{"a; b\nc", []string{"a; b\n", "c"}, false},
		{"a & b; # c\nd\n", []string{"a & b; # c\n", "d\n"}, false},
		{"if a\nthen b\nfi; c\nd", []string{"if a\nthen b\nfi; c\n", "d"}, false},
		{"a <<E; b\nc\nE\nd", []string{"a <<E; b\nc\nE\n", "d"}, false},
		{"a; \\\nb\nc", []string{"a; \\\nb\n", "c"}, false},
		{"a\nb; fi", []string{"a\n"}, true},
		{"a\nb;; c", []string{"a\n"}, true},
		{"a\n{ b; } c", []string{"a\n"}, true},
		{"a <<E\nb\nE\nfi", []string{"a <<E\nb\nE\n"}, true},
		{"a; # b\nfi", []string{"a; # b\n"}, true},
	} {
		script, start := Parse(c.text, ""), 0
		var lines []string
		for _, line := range script.Lines {
			lines, start = append(lines, c.text[start:line.End]), line.End
		}
		if !slices.Equal(lines, c.lines) || (script.Err != nil) != c.broken {
			t.Errorf("%q: lines %q, error %v", c.text, lines, script.Err)
		}
	}
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "a\n": true, "fi\n": true, `a \\`: true, "a <<E\nb\nE\n": true,
		"if a\n": false, "a |\n": false, "a 'b\n": false, "a \\\n": false, "a <<E\nb\n": false, "a $(b\n": false,
	} {
		if got := Complete(text); got != want {
			t.Errorf("Complete(%q) = %v", text, got)
		}
	}
}

func TestExpandAliases(t *testing.T) {
	aliases := map[string]string{"ls": "ls -F", "ll": "ls -l", "sudo": "sudo ", "both": "ll && b", "x": "y", "y": "x"}
	for text, want := range map[string]string{
		"ll a":             "ls -F -l a",
		"echo ll; ls":      "echo ll; ls -F",
		"sudo ll":          "sudo  ls -F -l",
		"both | c":         "ls -F -l && b | c",
		"A=1 ls $(ls)":     "A=1 ls -F $(ls -F)",
		`\ls; 'ls'; x; if`: `\ls; 'ls'; x; if`,
		`\ls; 'ls'; x`:     `\ls; 'ls'; x`,
	} {
		got := ExpandAliases(text, func(name string) (string, bool) { value, ok := aliases[name]; return value, ok })
		if got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
