package filerule

import (
	"slices"
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	// Each path is followed by what holds of it: Covers, Touches, passes.
	for text, paths := range map[string]string{
		"a":            "/w/a:CTp /w/a/b:CT /w/ab: /w:Tp /x:",
		"a/**":         "/w/a:CTp /w/a/b/c:CT",
		"a/":           "/w/a:CTp /w/a/b:CT",
		"**":           "/w:CTp /w/.hidden:CT /wx:",
		"../x/./y":     "/x/y:CTp /w/x/y:",
		"*.pem":        "/w/a.pem:CT /w/.pem:CT /w/d/a.pem: /w/a.pem/in:CT /w/A.PEM: /w:Tp",
		"**/*.pem":     "/w/a.pem:CT /w/d/e/a.pem:CT /w/d:T /w/\xff\n.pem:CT /x/a.pem:",
		"a/*/c":        "/w/a/b/c:CT /w/a/b:Tp /w/a/b/d: /w/a/c:Tp",
		"**/ci/*.yml":  "/w/ci:Tp /w/d/ci:Tp /w/d:T /w/d/ci/a.yml:CT",
		"{a,b}/[0-9]?": "/w/b/1x:CT /w/c/1x: /w/a:Tp",
		`app/\[id\]`:   "/w/app/[id]:CTp /w/app/i:",
	} {
		if err := Check(text); err != nil {
			t.Error(err)
		}
		p := NewPattern("/w", text)
		for c := range strings.SplitSeq(paths, " ") {
			path, want, _ := strings.Cut(c, ":")
			var got string
			for i, holds := range []bool{p.Covers(path), p.Touches(path), p.passes(path)} {
				if holds {
					got += "CTp"[i : i+1]
				}
			}
			if got != want {
				t.Errorf("%q on %q: got %q, want %q", text, path, got, want)
			}
		}
	}
}

func TestTheStartIsLiteral(t *testing.T) {
	if p := NewPattern("/my [old] *", "*.pem"); !p.Covers("/my [old] */a.pem") || p.Covers("/my o x/a.pem") {
		t.Errorf("%+v takes its directory for a glob", p)
	}
}

func rule(text string, ops Op, action Action) Rule {
	return Rule{Patterns: []Pattern{NewPattern("/w", text)}, Ops: ops, Action: action, Source: text}
}

func TestTheFirstMatchOfTheStrictestFileWins(t *testing.T) {
	p := Policy{
		{rule("a/floor", Write, Ask)},
		{rule("a/open", All, Allow), rule("a/floor", All, Allow), rule("a/log", Read, Audit), rule("a", All, Deny), rule("a/late", All, Allow)},
	}
	for _, want := range []Ruling{
		{Op: Write, Path: "/w/a/open/f"},
		{Op: Read, Path: "/w/a/floor"},
		{Op: Write, Path: "/w/a/floor", Action: Ask, Source: "a/floor"},
		{Op: Read, Path: "/w/a/log", Action: Audit, Source: "a/log"},
		{Op: Delete, Path: "/w/a/log", Action: Deny, Source: "a"},
		{Op: Read, Path: "/w/a/late", Action: Deny, Source: "a"},
		{Op: Read, Path: "/w/b"},
	} {
		if got := p.Decide(want.Op, want.Path); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestOnlyAMilderNameIsAnEscape(t *testing.T) {
	p := Policy{{rule("**/*.pem", Read, Deny), rule("**/*.csv", Read, Ask)}}
	if got := p.Escapes(All, "/w/a.csv", "/w/d/b.pem"); got != nil {
		t.Errorf("to a stricter name: %+v", got)
	}
	want := []Ruling{{Op: Read, Path: "/w/a.pem", Action: Deny, Source: "**/*.pem", Via: "/w/a.csv"}}
	if got := p.Escapes(All, "/w/a.pem", "/w/a.csv"); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestALinkCannotStandForANamedDirectory(t *testing.T) {
	p := Policy{{rule("free", All, Allow), rule("ci/ok.yml", All, Allow), rule("**/ci/*.yml", Create, Deny)}}
	for path, want := range map[string]int{"/w/ci": 1, "/w/d/ci": 1, "/w/free/ci": 0, "/w/other": 0} {
		if got := p.LinkObjections(path); len(got) != want {
			t.Errorf("%s: %+v", path, got)
		}
	}
}
