// Package wrapper finds the model's command in the script that an agent tool
// builds around it. It is pure, and trusts none of the text, since a model can
// imitate a wrapper. So each piece is either left out, or becomes part of the
// command that is judged, shown and logged, or is marked as one that may only read.
package wrapper

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/wire"
)

// Call is a script without its wrapper.
type Call struct {
	// Command is the model's, behind whatever of the wrapper could change its effect.
	Command string
	// Search holds the tool's definitions of the search programs that Command names.
	Search map[string]string
	// Path is the PATH that the wrapper sets, if it sets one.
	Path string
	// Wrap is what the shell does around the command. Its Prelude is empty.
	Wrap wire.Wrap
	// Chore is set if the script is the tool's own, with no command of a model's.
	Chore Chore
	// Snapshot is where the tool expects the file of a MakeSnapshot.
	Snapshot string
}

// Chore is a script that a tool runs for itself.
type Chore uint8

// The chores.
const (
	ListEnvironment Chore = iota + 1
	MakeSnapshot          // Command writes it to Host.Scratch
	PrintSnapshot         // needs no answer: the tool then sends plain commands
)

// Host is what Unwrap needs beside the text.
type Host struct {
	// Snapshot returns the text of a file for which IsSnapshot holds, or "".
	Snapshot func(path string) string
	// Exports tells whether a snapshot's variable should be set: the shell
	// lacks that value, and it is no secret.
	Exports func(name, value string) bool
	// ExpandAliases is the shell's.
	ExpandAliases func(text string, alias func(name string) (string, bool)) string
	// Scratch is a free name in a directory that every grant may write.
	Scratch string
}

// Unwrap reports false for a script that has no wrapper that it knows.
func Unwrap(script string, h Host) (Call, bool) {
	for _, w := range wrappers {
		if strings.Contains(script, w.mark) {
			if c, ok := w.unwrap(script, h); ok {
				return c, true
			}
		}
	}
	return Call{}, false
}

// wrappers has each one's mark, which spares other scripts a parse.
var wrappers = []struct {
	mark   string
	unwrap func(script string, h Host) (Call, bool)
}{
	{"_bgpids_file=", geminiCommand},
	{"/gemini-shell-", geminiUsersCommand},
	{"source ~/.bashrc", opencodeUsersCommand},
	{"cwd", claudeCommand},
	{"__CODEX_SNAPSHOT_", codexCommand},
	{"/shell_snapshots/", codexCommand},
	{"SNAPSHOT_FILE=", claudeSnapshot},
	{"echo '# Snapshot file'", codexSnapshot},
	{"__cc_", claudeProbe},
	{"snapshots/", afterSnapshot},
}

// IsSnapshot tells whether a path is named as the tools name their snapshots.
func IsSnapshot(file string) bool {
	dir := path.Base(path.Dir(file))
	return path.IsAbs(file) && path.Clean(file) == file && path.Ext(file) == ".sh" && (dir == "shell-snapshots" || dir == "shell_snapshots")
}

// claudeCommand reads: PRELUDE && eval COMMAND [< /dev/null] && pwd -P >| FILE.
func claudeCommand(script string, h Host) (c Call, ok bool) {
	t := parse(script)
	if len(t.stmts) == 0 {
		return c, false
	}
	last := links(t.stmts[len(t.stmts)-1])
	if len(last) < 2 {
		return c, false
	}
	eval, pwd := last[len(last)-2], last[len(last)-1]
	args := t.arguments(eval)
	if len(args) < 2 || args[0] != "eval" || !isPwd(t.arguments(pwd)) {
		return c, false
	}
	c.Wrap.DirFile = t.target(pwd, syntax.RdrClob, syntax.RdrOut)
	c.Wrap.NoInput = t.target(eval, syntax.RdrIn) == "/dev/null"
	if !path.IsAbs(c.Wrap.DirFile) || !strings.Contains(path.Base(c.Wrap.DirFile), "cwd") || len(eval.Redirs) > 0 && !c.Wrap.NoInput {
		return c, false
	}
	p := prelude{Host: h}
	p.read(t, t.stmts[:len(t.stmts)-1])
	if p.readLinks(t, last[:len(last)-2]) {
		p.kept[len(p.kept)-1] += " || exit"
	}
	return p.around(strings.Join(args[1:], " "), c), true
}

func isPwd(args []string) bool {
	if len(args) > 1 && oneOf("builtin command", args[0]) {
		args = args[1:]
	}
	return slices.Equal(args, []string{"pwd", "-P"}) || slices.Equal(args, []string{"pwd"})
}

// afterSnapshot reads: . SNAPSHOT && COMMAND.
func afterSnapshot(script string, h Host) (c Call, ok bool) {
	t, p := parse(script), prelude{Host: h}
	if len(t.stmts) == 0 || snapshotIn(t, links(t.stmts[0])[0]) == "" {
		return c, false
	}
	first := links(t.stmts[0])[0]
	p.readLinks(t, []*syntax.Stmt{first})
	if list, isList := first.Cmd.(*syntax.BinaryCmd); isList {
		first = list.Y
	}
	rest := strings.TrimLeft(strings.TrimPrefix(strings.TrimSpace(t.source[first.End().Offset():]), "&&"), " ")
	return p.around(strings.ReplaceAll(rest, carriageReturn, "\r"), c), true
}

// codexCommand reads: PRELUDE; exec SHELL -c COMMAND.
func codexCommand(script string, h Host) (c Call, ok bool) {
	t := parse(script)
	if len(t.stmts) == 0 {
		return c, false
	}
	last := t.stmts[len(t.stmts)-1]
	args := t.arguments(last)
	if len(args) != 4 || args[0] != "exec" || !oneOf("bash sh dash zsh", path.Base(args[1])) || !oneOf("-c -lc", args[2]) || len(last.Redirs) > 0 {
		return c, false
	}
	p := prelude{Host: h}
	p.read(t, t.stmts[:len(t.stmts)-1])
	p.functions, p.aliases = nil, nil // they do not pass the exec
	return p.around(args[3], c), true
}

// geminiCommand reads: shopt -u …; _bgpids_file=FILE; ( trap … EXIT; COMMAND ); exit.
func geminiCommand(script string, _ Host) (c Call, ok bool) {
	shape := regexp.MustCompile(`(?s)^(?:shopt -u [a-z_ ]+; )?_bgpids_file=['"]?(/[^\s'"$` + "`" + `;&|<>()\\]*/gemini-shell-[\w.-]+/[\w.-]+)['"]?\n` +
		`\(\s+trap 'jobs -p > "\$_bgpids_file"' EXIT\n(.*)\n\)\n__code=\$\?\nexit \$__code\s*$`)
	found := shape.FindStringSubmatch(script)
	if found == nil {
		return c, false
	}
	return Call{Command: found[2], Wrap: wire.Wrap{JobsFile: found[1]}}, true
}

// geminiUsersCommand reads what it makes of a user's own: { COMMAND }; pwd > FILE; exit.
func geminiUsersCommand(script string, _ Host) (c Call, ok bool) {
	found := regexp.MustCompile(`(?s)^(?:shopt -u [a-z_ ]+; )?\{\n(.*)\n\}\n__code=\$\?; pwd > (/[\w./-]*/gemini-shell-[\w.-]+/[\w.-]+); exit \$__code\s*$`).FindStringSubmatch(script)
	if found == nil {
		return c, false
	}
	return Call{Command: found[1], Wrap: wire.Wrap{DirFile: found[2]}}, true
}

// opencodeUsersCommand reads: shopt …; source ~/.bashrc; cd -- "$1"; eval COMMAND.
func opencodeUsersCommand(script string, _ Host) (c Call, ok bool) {
	t := parse(script)
	if len(t.stmts) != 4 || t.of(t.stmts[0]) != "shopt -s expand_aliases" || !strings.HasPrefix(t.of(t.stmts[1]), "[[ -f ~/.bashrc ]] && source ~/.bashrc") {
		return c, false
	}
	args := t.arguments(t.stmts[3])
	if len(args) != 2 || args[0] != "eval" || len(t.stmts[3].Redirs) > 0 {
		return c, false
	}
	return Call{Command: t.of(t.stmts[2]) + "\n" + args[1]}, true
}

// claudeProbe reads: HOUSEKEEPING && env.
func claudeProbe(script string, h Host) (c Call, ok bool) {
	t, p := parse(script), prelude{Host: h}
	p.read(t, t.stmts)
	return Call{Command: "env", Chore: ListEnvironment}, len(p.kept) == 1 && p.kept[0] == "env"
}

func codexSnapshot(script string, _ Host) (Call, bool) {
	t := parse(script)
	has := func(line string) bool {
		return slices.ContainsFunc(t.stmts, func(stmt *syntax.Stmt) bool { return t.of(stmt) == line })
	}
	return Call{Chore: PrintSnapshot}, has("echo '# Snapshot file'") && has("declare -f") && strings.Contains(script, "# setopts")
}
