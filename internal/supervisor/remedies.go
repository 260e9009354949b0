package supervisor

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail"
)

const (
	stop     = "Do not retry or work around it; "
	noRemedy = stop + "tell the user. No setting allows it."
)

func (s *Session) askFor(words ...string) string {
	if s.server != nil && words[0] == "port" {
		return s.server.askFor("host_ports", words[1])
	}
	return stop + "if it is needed, ask the user to run `" + join(append([]string{"ua", "allow"}, words...)) + "` in " + s.workspace + "."
}

func (s *Session) askForSocket(path string) string {
	return fmt.Sprintf("%sask the user to add %q to sandbox.unix_sockets in %s.", stop, path, s.Config.File)
}

func (c *command) explanationOf(o jail.Obstacle, writes bool) explanation {
	s := c.run.w.s
	x := explanation{kind: "read", rule: string(o.Rule)}
	hides := "the jail hides " + o.Path + " from " + quote(c.text)
	if x.reason = hides; writes {
		x.kind, x.reason = "write", "the jail keeps "+quote(c.text)+" from writing "+o.Path
	}
	home, _, _ := s.grounds.host.Stat(s.Config.Home)
	switch o.Rule {
	case jail.WorkspaceSecret:
		x.reason += ": it exists, but looks like a secret that git does not track"
		if x.remedy = s.askFor(x.kind, o.Path); c.name == "git" { // which would commit it
			x.remedy = "Leave it out: name the other files, or add the pathspec " + join([]string{":!" + o.Path}) + "."
		} else if !writes && len(c.beginning) > 0 {
			x.remedy = s.askFor("read", o.Path, "--for", strings.Join(c.beginning, " "))
		}
	case jail.HiddenPath:
		x.reason, x.remedy = x.reason+": "+o.Subject+" exists, and holds credentials or ua's own files", noRemedy
		if fspath.WithinAny(o.Path, s.expand(s.Config.Sandbox.DeniedPaths)) {
			x.reason = strings.TrimSuffix(x.reason, "holds credentials or ua's own files") + "is denied"
			x.remedy = stop + "tell the user, who can take it out of sandbox.denied_paths."
		}
	case jail.FileRule:
		x.rule, x.reason, x.remedy = o.Subject, x.reason+": the policy denies it", fileRuleRemedy
	case jail.NoDevice:
		x.reason += ": the machine has that device"
		x.remedy = fmt.Sprintf("%sask the user to add %q to sandbox.devices in %s.", stop, o.Subject, s.Config.File)
	case jail.ProtectedFile:
		x.reason += ": programs outside the jail obey it"
		first, _, _ := strings.Cut(strings.TrimPrefix(o.Path[min(len(o.Path), len(o.Subject)):], "/"), "/")
		x.remedy = s.askFor("write", filepath.Join(o.Subject, first))
	case jail.ReadOnlyGrant, jail.GitDirectory:
		if c.grant.Access >= jail.Write {
			x.reason, x.remedy = x.reason+": it ties the workspace to its repository", noRemedy
			break
		}
		x.reason += fmt.Sprintf(": it was judged %s, which may not write there", c.class)
		lines := fmt.Sprintf("`program = %q`", c.name)
		if len(c.beginning) > 1 && filepath.Base(c.beginning[0]) == c.name { // or the rule would lower all its other uses
			args, _ := json.Marshal(c.beginning[1:])
			lines += ", `args = " + string(args) + "`"
		}
		x.remedy = stop + "ask the user to add to policy.toml the lines `[[command]]`, " + lines + " and `class = \"write\"`."
	case jail.NotShown, jail.ReadOnlyPath:
		x.reason += ": it lies outside the workspace"
		if o.Rule == jail.NotShown && !writes && !fspath.Within(o.Path, s.workspace) {
			x.reason += ", where " + o.Subject + " does exist"
		}
		switch narrowest := jail.OwnDirectory(o, home); {
		case isSocket(o.Path):
			x.remedy = s.askForSocket(o.Path)
		case fspath.Within(o.Path, s.workspace):
			x.reason, x.remedy = strings.TrimSuffix(x.reason, "lies outside the workspace")+"is read-only", stop+"tell the user. It is ua's own config, or not in sandbox.writable_paths."
		case fspath.Within(o.Path, "/tmp") && s.jail().Locate("/tmp") != "/tmp":
			x.remedy = "Use $TMPDIR in the place of /tmp."
		case writes && jail.RunsOutside(narrowest, home):
			x.remedy = noRemedy
		case writes && narrowest != o.Subject:
			x.remedy = strings.Replace(s.askFor("write", narrowest), " run ", " create it and run ", 1)
		case !fspath.Within(home, o.Subject) && c.name == "git" && slices.Contains(c.beginning, "push"):
			x.remedy = s.askFor("write", o.Subject)
		case !fspath.Within(home, o.Subject):
			x.remedy = s.askFor(x.kind, o.Subject)
		default:
			x.reason, x.remedy = hides+", but for a few toolchains and the workspace", "The user can show a directory in it with `ua allow read DIR`."
		}
	}
	if s.server != nil {
		x.remedy = s.server.remedy(x, o, writes)
	}
	return x
}

// beginningOf returns the words by which a grant would name a command.
func beginningOf(args []string) []string {
	args = unwrapped(args)
	n := min(1, len(args))
	for n < min(3, len(args)) && args[n] != "" && strings.Trim(args[n], "abcdefghijklmnopqrstuvwxyz:") == "" {
		n++
	}
	switch {
	case n == 1 && len(args) > 2 && args[1] == "-m":
		n = 3
	case n == 1 && len(args) > 1 && slices.Contains(strings.Fields(".py .js .mjs .cjs .ts .rb .sh .pl .php"), filepath.Ext(args[1])):
		n = 2
	}
	return args[:n]
}

// unwrapped drops the wrappers that only set a time or variables.
func unwrapped(args []string) []string {
	for i := min(len(args)-1, maxArgsSeen); i > 0; i-- {
		setsOnly := args[0] == "env" && !slices.ContainsFunc(args[1:i], func(arg string) bool { return strings.IndexByte(arg, '=') < 1 || arg[0] == '-' })
		if setsOnly || isPlainTimeout(args[:i]) {
			return unwrapped(args[i:])
		}
	}
	return args
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == os.ModeSocket
}
