package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// isHelper tells a shell that the tool wants for itself, as for a hook or an
// MCP server, from one for a model's command. Only the latter is a call.
func (t *toolRun) isHelper(pid int, hi hello) bool {
	name, first, flag := strings.TrimPrefix(filepath.Base(hi.Name), "-"), t.first.Load(), "-c "
	if hi.Login {
		flag = "-lc "
	}
	switch {
	case !jail.IsShell(name):
		return false
	case first != nil && first.Pid == pid: // the tool is a script
		return true
	case hi.Origin == wire.FromArgument && slices.Contains(t.plan.Own, flag+hi.Text):
		return !slices.ContainsFunc(t.plan.Marks, func(name string) bool { return environ.Get(hi.Env, name) != "" })
	case hi.Origin == wire.FromFile: // no tool that we know sends a command that way
		path := fspath.Join(hi.Dir, hi.File)
		return t.plan.Known && hi.Name != t.shell || !t.s.jail().Exposes(path) && !t.jail.CommandsWrite(path)
	case name == "sh" && !t.plan.TakesSh: // it is a link to bash
		return true
	}
	return hi.Name != t.shell && !t.isTool(parentOf(pid))
}

// sendAway lets a client become the real shell.
func (t *toolRun) sendAway(conn *wire.Conn, pid int) {
	t.helpers.Store(pid, true)
	_ = conn.Send(hubSays{Op: stayAway}) // the client may have gone
}

// otherShells are those that ua cannot stand in for.
var otherShells = []string{"fish", "nu", "pwsh", "csh", "tcsh", "ash", "mksh", "rbash", "busybox", "elvish", "xonsh"}

// probeArgs are enough to see whether a sandbox would work, and too few to build one.
const probeArgs = 20

// exec looks at each program that starts in the tool's jail, for a command that does not come to ua.
func (t *toolRun) exec(e jail.Exec) error {
	if t.first.Load() == nil {
		first, err := os.FindProcess(e.PID)
		t.first.Store(first)
		return err
	}
	_, helper := t.helpers.LoadAndDelete(e.PID)
	if e.File == nil || os.SameFile(e.File, t.self) || len(e.Args) == 0 || !helper && (e.PID == t.first.Load().Pid || !t.isTool(parentOf(e.PID))) {
		return nil
	}
	name, text := filepath.Base(e.Args[0]), e.Args[len(e.Args)-1]
	if e.Args[0] == "/proc/self/exe" { // as Codex does before each command
		name = filepath.Base(e.Path)
	}
	isShell := jail.IsShell(name) || slices.Contains(otherShells, name)
	planted := t.s.jail().Exposes(e.Path) || t.jail.CommandsWrite(e.Path)
	switch {
	case isShell && planted:
		t.refuse("execve", e.Path, "a shell that a command could have made",
			"Only ua may run a command; use the default shell.")
		return unix.EACCES
	case helper:
	case t.jail.LeavesShell(e.Path):
		return t.takeOver(e)
	case name == "bwrap" && len(e.Args) > probeArgs:
		t.tellOnce(t.plan.Name + "'s own sandbox is on, and cannot start inside the jail; turn it off in the tool")
	case t.isExpected(name) && !isShell, isShell && t.isExpected(text):
	case isShell && len(e.Args) > 2 && (name != "sh" || t.plan.TakesSh):
		t.noteBypass(text, e.Path)
		t.tellOnce(fmt.Sprintf("%s runs commands with %s, so they bypass ua: they are not judged, and have its network and login. Set its shell to bash.", t.plan.Name, e.Path))
	case isShell && len(e.Args) > 2:
		t.noteBypass(text, e.Path)
	default:
		t.noteBypass(join(e.Args), e.Path)
	}
	return nil
}

// takeOver has ua start in the place of a real shell, where no mount puts it there.
func (t *toolRun) takeOver(e jail.Exec) error {
	self, err := os.Executable()
	if e.MayWait(); err == nil {
		err = e.Replace(self)
	}
	if err != nil {
		const remedy = "Have it start $SHELL, or get user namespaces as `ua doctor` says."
		reason := fmt.Sprintf("ua cannot take the place of this shell (%v), so its commands would go unjudged", err)
		t.refuse("execve", e.Path, reason, remedy)
		t.tellOnce(fmt.Sprintf("refused to let %s start %s: %s. %s", t.plan.Name, e.Path, reason, remedy))
	}
	return unix.EACCES // which counts only if the call is not over
}

// isExpected tells a program or a script that a tool which we know runs for itself.
func (t *toolRun) isExpected(text string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return t.plan.Known && (slices.Contains(t.plan.Helpers, text) || slices.Contains(t.plan.Helpers, filepath.Base(first)) ||
		strings.HasPrefix(filepath.Base(first), t.plan.Name) || fspath.WithinAny(strings.Trim(first, `"'`), slices.Concat(t.plan.State, t.plan.Install)))
}

// noteBypass logs what the tool has run by itself, which ua cannot stop.
func (t *toolRun) noteBypass(command, program string) {
	if t.bypasses.Add(1) <= maxToolEvents {
		reason := t.plan.Name + " ran it by itself, in its own jail and unjudged"
		_ = t.s.record(audit.Event{Type: audit.Bypassed, Source: t.plan.Name, Command: secrets.Shorten(command, maxLogged), Program: program, Reason: reason})
	}
}

func (t *toolRun) violation(call, reason string) {
	t.refuse(call, call, reason, "No setting allows it inside the jail.")
}

func (t *toolRun) denied(path string) {
	if fspath.WithinAny(path, t.plan.Routine) {
		return
	}
	remedy := "It is protected, so change it yourself outside ua."
	if fspath.Within(path, t.s.Config.Home) && !t.jail.Shows(path) && !fspath.WithinAny(path, slices.Concat(t.plan.State, t.plan.Mixed)) {
		remedy = "If that is a directory with the tool's state, or lies in one, add it to run.state_paths in " + t.s.Config.File + "."
	}
	t.refuse("write", path, "a write by the tool itself", remedy)
}

// refuse logs what the tool's jail has stopped, once for each subject. The tool
// shows its own error, and has the screen, so ours waits for the summary.
func (t *toolRun) refuse(kind, subject, reason, remedy string) {
	if _, again := t.told.LoadOrStore(kind+" "+subject, true); !again && t.refusals.Add(1) <= maxToolEvents {
		_ = t.s.record(audit.Event{Type: audit.Violation, Source: t.plan.Name, Kind: kind, Program: subject, Reason: reason + ". " + remedy}) // it is refused either way
	}
}

// maxToolEvents keeps a loop of refusals or bypasses from filling the disk.
const maxToolEvents = 1000

func (t *toolRun) tellOnce(text string) {
	if _, again := t.told.LoadOrStore(text, true); !again {
		say(t.s.remarks, text)
	}
}

// recordEdits returns what saves the files that the tool changes by itself, if undo is on.
func (t *toolRun) recordEdits() func(filechange.Touch) error {
	if !t.s.records() {
		return nil
	}
	edits := t.s.newRecorder(undo.KindEdits, "edits by "+t.plan.Name, t.tellOnce)
	edits.Seal() // so that its entries end by themselves
	t.s.grounds.edits.Store(edits)
	return edits.Before
}
