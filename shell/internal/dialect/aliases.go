package dialect

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxAliases bounds the expansions in one text.
const maxAliases = 1000

// ExpandAliases replaces each command name that is an alias by its text. It
// works on the text, as bash does, so an alias may hold operators.
func ExpandAliases(text string, alias func(name string) (string, bool)) string {
	budget := maxAliases
	return expandAliases(text, alias, nil, &budget)
}

func expandAliases(text string, alias func(string) (string, bool), active []string, budget *int) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return text
	}
	var names []*syntax.Word
	for node := range syntax.Preorder(file) {
		call, _ := node.(*syntax.CallExpr)
		for i := 0; call != nil && i < len(call.Args); i++ {
			value, ok := alias(call.Args[i].Lit())
			if ok && !slices.Contains(active, call.Args[i].Lit()) {
				names = append(names, call.Args[i])
			}
			if !ok || !strings.HasSuffix(value, " ") { // a final blank makes the next word a name too
				break
			}
		}
	}
	slices.SortFunc(names, func(a, b *syntax.Word) int { return int(b.Pos().Offset()) - int(a.Pos().Offset()) })
	for _, name := range names {
		if *budget--; *budget < 0 {
			break
		}
		value, _ := alias(name.Lit())
		value = expandAliases(value, alias, append(slices.Clip(active), name.Lit()), budget)
		text = text[:name.Pos().Offset()] + value + text[name.End().Offset():]
	}
	return text
}
