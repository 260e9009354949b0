package agent

import (
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Setup is the lines that give a tool ua for good.
type Setup struct {
	Name string `json:"name"`
	// Run confines the tool too.
	Run string `json:"run"`
	// Bare makes ua its shell and no more. It is empty if the tool has no way to.
	Bare []string `json:"bare"`
}

// Setups returns each tool's lines, for ua at self and a link to it at l.Shell.
func Setups(l Launch, self string) (setups []Setup) {
	quote := func(text string) string {
		quoted, _ := syntax.Quote(text, syntax.LangBash) // a path has no NUL
		return quoted
	}
	links := filepath.Dir(l.Shell)
	for _, t := range tools {
		s := Setup{Name: t.name, Run: "alias " + t.name + "=" + quote(quote(self)+" run -- "+t.name), Bare: []string{}}
		if t.bare != "" {
			p := planner{tool: t, Launch: l}
			line := strings.NewReplacer("$BASH", quote(l.Shell), "$LINKS", quote(links), "$DIR", quote(p.expand("$DIR"))).Replace(t.bare)
			if text, isAlias := strings.CutPrefix(line, "alias "); isAlias {
				line = "alias " + t.name + "=" + quote(text)
			}
			s.Bare = []string{"mkdir -p " + quote(links) + " && ln -sf " + quote(self) + " " + quote(l.Shell), line}
		}
		setups = append(setups, s)
	}
	return setups
}
