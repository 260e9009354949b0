package wrapper

import (
	"encoding/base64"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// inert leads each line of a snapshot that was made in the jail.
const inert = "#ua "

// Inert returns a snapshot that was made in the jail as comments, so that a
// shell of the host's that reads it runs nothing.
func Inert(snapshot string) string {
	return inert + strings.ReplaceAll(strings.ReplaceAll(snapshot, "\x00", ""), "\n", "\n"+inert) + "\n"
}

// restore undoes Inert, and leaves what the tool has added.
func restore(snapshot string) string { return strings.ReplaceAll("\n"+snapshot, "\n"+inert, "\n") }

// readSnapshot takes a snapshot's functions, aliases, variables and options for
// globs. Nothing else in it runs.
func (p *prelude) readSnapshot(t text, depth int) {
	if p.functions == nil {
		p.functions, p.aliases = map[string]string{}, map[string]string{}
	}
	for _, stmt := range t.stmts {
		p.readDefinition(t, stmt, depth)
	}
}

func (p *prelude) readDefinition(t text, stmt *syntax.Stmt, depth int) {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			p.functions[cmd.Name.Value] = t.of(stmt)
		}
	case *syntax.IfClause: // a stand-in for a program that may be missing
		for _, inner := range cmd.Then {
			p.readDefinition(t, inner, depth)
		}
	case *syntax.DeclClause:
		p.readExports(t, cmd)
	case *syntax.CallExpr:
		p.readCall(t, stmt, depth)
	}
}

func (p *prelude) readCall(t text, stmt *syntax.Stmt, depth int) {
	args := t.arguments(stmt)
	if line := t.of(stmt); args == nil && strings.Contains(line, "base64 -d") {
		if found := regexp.MustCompile(`^eval "\$\(echo '([\w+/=\s]+)' \| base64 -d\)"`).FindStringSubmatch(line); found != nil {
			source, _ := base64.StdEncoding.DecodeString(found[1])
			args = []string{"eval", string(source)}
		}
	}
	switch {
	case len(args) < 2:
	case args[0] == "eval" && depth == 0:
		p.readSnapshot(parse(strings.Join(args[1:], " ")), 1)
	case args[0] == "alias":
		if name, value, ok := strings.Cut(args[len(args)-1], "="); ok {
			p.aliases[name] = value
		}
	case args[0] == "shopt" && len(args) == 3 && args[1] == "-s" && oneOf("dotglob globstar nullglob", args[2]):
		p.kept = append(p.kept, strings.Join(args, " "))
	}
}

func (p *prelude) readExports(t text, d *syntax.DeclClause) {
	exported := d.Variant.Value == "export"
	for _, a := range d.Args {
		if a.Value == nil {
			continue
		}
		switch value, known := t.constant(a.Value); {
		case a.Name == nil:
			exported = exported || value == "-x"
		case !known || !exported:
		case a.Name.Value == "PATH":
			p.path = value
		case p.Exports(a.Name.Value, value):
			if quoted, err := syntax.Quote(value, syntax.LangBash); err == nil {
				p.kept = append(p.kept, "export "+a.Name.Value+"="+quoted)
			}
		}
	}
}

// claudeSnapshot reads the script that makes a snapshot, and points it at
// scratch. It leaves out the user's start-up file, which the jail does not show.
func claudeSnapshot(script string, h Host) (c Call, ok bool) {
	const variable = "SNAPSHOT_FILE"
	t := parse(script)
	var kept []string
	for _, stmt := range t.stmts {
		call, _ := stmt.Cmd.(*syntax.CallExpr)
		switch args := t.arguments(stmt); {
		case call != nil && len(call.Args) == 0 && len(call.Assigns) == 1 && call.Assigns[0].Name.Value == variable && call.Assigns[0].Value != nil:
			c.Snapshot, _ = t.constant(call.Assigns[0].Value)
		case len(args) == 2 && args[0] == "source" && strings.Contains(args[1], "/."):
		case strings.Contains(t.of(stmt), "__cc_") && keepsHouse(t, stmt):
		default:
			kept = append(kept, strings.ReplaceAll(t.of(stmt), "$"+variable, h.Scratch))
		}
	}
	c.Command, c.Chore = strings.Join(kept, "\n"), MakeSnapshot
	return c, IsSnapshot(c.Snapshot)
}
