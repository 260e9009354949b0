package guard

import (
	"fmt"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// JudgeScript judges a whole script before any of it runs.
func JudgeScript(src string, f Facts) (Verdict, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(src), "")
	if err != nil {
		return Verdict{}, fmt.Errorf("syntax error: %w", err)
	}
	v := Verdict{Action: Run, Commands: []Command{}}
	for n := range syntax.Preorder(file) {
		if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			one := JudgeCommand("", []string{call.Args[0].Lit()}, nil, f)
			v.Commands = append(v.Commands, one.Commands...)
			if one.Class >= v.Class {
				v.Class, v.Action, v.Reason = one.Class, one.Action, one.Reason
			}
		}
	}
	return v, nil
}

// JudgeCommand judges one command as it is about to run.
func JudgeCommand(file string, args, env []string, f Facts) Verdict {
	c := Command{Text: strings.Join(args, " "), Program: path.Base(args[0]), Class: Write, Action: Ask, Reason: "unknown program"}
	switch c.Program {
	case "ls", "cat", "echo", "grep", "head", "true", "false", "cd", "pwd", "exit", "sleep", "printf":
		c.Class, c.Action, c.Reason = ReadOnly, Run, "only reads"
	}
	return Verdict{c.Class, c.Action, c.Reason, []Command{c}}
}

// JudgeWrite judges a redirection that is about to open a file for writing.
func JudgeWrite(file string, truncate bool, f Facts) Verdict {
	c := Command{Text: "> " + file, Program: ">", Class: Write, Action: Ask, Reason: "writes a file", Targets: []string{file}}
	if file == "/dev/null" {
		c.Class, c.Action = ReadOnly, Run
	}
	return Verdict{c.Class, c.Action, c.Reason, []Command{c}}
}
