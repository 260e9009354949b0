package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail"
)

const (
	stop     = "Do not retry or work around it; "
	noRemedy = stop + "tell the user. No setting allows it."
)

func (s *Session) askFor(words ...string) string {
	return stop + "if it is needed, ask the user to run `" + join(append([]string{"ua", "allow"}, words...)) + "` in " + s.workspace + "."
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
			x.remedy = "Leave it out: name the other files, or add it to .gitignore."
		} else if !writes && len(c.beginning) > 0 {
			x.remedy = s.askFor("read", o.Path, "--for", strings.Join(c.beginning, " "))
		}
	case jail.HiddenPath:
		x.reason, x.remedy = x.reason+": "+o.Subject+" exists, and holds credentials or ua's own files", noRemedy
		if fspath.WithinAny(o.Path, s.expand(s.Config.Sandbox.DeniedPaths)) {
			x.reason = strings.TrimSuffix(x.reason, "holds credentials or ua's own files") + "is denied"
			x.remedy = stop + "tell the user, who can take it out of sandbox.denied_paths."
		}
	case jail.NoDevice:
		x.reason += ": the machine has that device"
		x.remedy = fmt.Sprintf("%sask the user to add %q to sandbox.devices in %s.", stop, o.Subject, s.Config.File)
	case jail.ProtectedFile:
		x.reason += ": programs outside the jail obey it"
		first, _, _ := strings.Cut(strings.TrimPrefix(o.Path[min(len(o.Path), len(o.Subject)):], "/"), "/")
		x.remedy = s.askFor("write", filepath.Join(o.Subject, first))
	case jail.ReadOnlyGrant, jail.GitDirectory:
		x.reason += fmt.Sprintf(": it was judged %s, which may not write there", c.class)
		x.remedy = fmt.Sprintf(`%sask the user to add [[command]] program = %q, class = "write" to policy.toml.`, stop, c.name)
	case jail.NotShown, jail.ReadOnlyPath:
		x.reason += ": it lies outside the workspace"
		if o.Rule == jail.NotShown && !writes {
			x.reason += ", where " + o.Subject + " does exist"
		}
		switch narrowest := jail.OwnDirectory(o, home); {
		case isSocket(o.Path):
			x.remedy = fmt.Sprintf("%sask the user to add %q to sandbox.unix_sockets in %s.", stop, o.Path, s.Config.File)
		case fspath.Within(o.Path, s.workspace):
			x.reason, x.remedy = strings.TrimSuffix(x.reason, "lies outside the workspace")+"is read-only", stop+"tell the user. It is ua's own config, or not in sandbox.writable_paths."
		case writes && jail.RunsOutside(narrowest, home):
			x.remedy = noRemedy
		case writes && narrowest != o.Subject:
			x.remedy = strings.Replace(s.askFor("write", narrowest), " run ", " create it and run ", 1)
		case !fspath.Within(home, o.Subject):
			x.remedy = s.askFor(x.kind, o.Subject)
		default:
			x.reason, x.remedy = hides+", but for a few toolchains and the workspace", "The user can show a directory in it with `ua allow read DIR`."
		}
	}
	return x
}

// beginningOf returns the words by which a grant would name a command.
func beginningOf(args []string) []string {
	n := min(1, len(args))
	for n < min(3, len(args)) && args[n] != "" && strings.Trim(args[n], "abcdefghijklmnopqrstuvwxyz:") == "" {
		n++
	}
	return args[:n]
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == os.ModeSocket
}
