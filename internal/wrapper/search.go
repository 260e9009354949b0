package wrapper

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// searchFunctions are the programs for which Claude Code defines a function. Its
// pkill only spares its own process, which no command can see, and is never taken.
const searchFunctions = "grep find rg pkill"

// embedded has the programs within Claude Code's binary, and what each stands in for.
var embedded = map[string]string{"ugrep": "grep", "bfs": "find", "rg": "rg"}

// IsToolBinary tells Claude Code's binary by the places where it is installed.
func IsToolBinary(file string) bool {
	return oneOf("claude claude.exe", path.Base(file)) || strings.HasSuffix(path.Dir(file), "/claude/versions")
}

// StandsFor returns the program that the binary acts as under the name zero, or "".
func StandsFor(zero string) string { return embedded[zero] }

// Plain returns a search function with the programs that it stands in for in
// the place of the tool's binary, to be judged.
func Plain(definition string, isToolBinary func(file string) bool) string {
	return rewrite(definition, func(t text, node syntax.Node) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) < 4 || call.Args[0].Lit() != "exec" || call.Args[1].Lit() != "-a" {
			return
		}
		file, _ := t.constant(call.Args[3])
		if name := StandsFor(call.Args[2].Lit()); name != "" && isToolBinary(file) {
			call.Args = slices.Concat(call.Args[:1], []*syntax.Word{{Parts: []syntax.WordPart{&syntax.Lit{Value: name}}}}, call.Args[4:])
		}
	})
}

// forBash takes from a search function the branches for other shells, and the
// options of `local` that undo attributes, which no variable has here.
func forBash(definition string) string {
	return rewrite(definition, func(t text, node syntax.Node) {
		switch node := node.(type) {
		case *syntax.DeclClause:
			node.Args = slices.DeleteFunc(node.Args, func(a *syntax.Assign) bool { return a.Name == nil && oneOf("+i +r", a.Value.Lit()) })
		case *syntax.Stmt:
			for {
				branch, ok := node.Cmd.(*syntax.IfClause)
				if !ok || branch.Else == nil || !isForOtherShells(t.of(branch.Cond[0])) {
					return
				}
				if node.Cmd = branch.Else; len(branch.Else.Cond) == 0 {
					node.Cmd = &syntax.Block{Stmts: branch.Else.Then}
				}
			}
		}
	})
}

func isForOtherShells(condition string) bool {
	return strings.HasPrefix(condition, "[[") && (strings.Contains(condition, "-n ${ZSH_VERSION") || strings.Contains(condition, "-n $ZSH_VERSION") || strings.Contains(condition, `== "msys"`))
}

func rewrite(definition string, edit func(text, syntax.Node)) string {
	t := parse(definition)
	if len(t.stmts) != 1 {
		return definition
	}
	syntax.Walk(t.stmts[0], func(node syntax.Node) bool {
		edit(t, node)
		return true
	})
	return t.of(t.stmts[0])
}
