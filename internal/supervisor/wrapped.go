package supervisor

import (
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/internal/wrapper"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/shell"
)

// runCall runs the script of a `-c`, which an agent tool may have wrapped.
func (w *worker) runCall(script string) (wire.Request, *refusal) {
	if w.caller != nil || w.setup.Origin != wire.FromArgument || len(script) >= wire.MaxScriptRead {
		return w.runScript(script, w.source)
	}
	s := w.s
	host := wrapper.Host{Snapshot: s.readSnapshot, Exports: w.exports, ExpandAliases: shell.ExpandAliases}
	host.Scratch = filepath.Join(s.jail().Scratch()[0], "ua-snapshot-"+rand.Text())
	call, ok := wrapper.Unwrap(script, host)
	switch {
	case !ok:
	case call.Chore == 0:
		s.guest.rename(call.Command)
		if w.wrapped, script = &call, call.Command; call.Path != "" {
			w.place.path = w.searchPath(call.Path)
		}
	case call.Chore == wrapper.PrintSnapshot:
		return wire.Request{}, &refusal{status: 1, message: "this shell has read no start-up file, so it has no snapshot to print"}
	default:
		if r := w.newChore(call); r != nil {
			return r.runChore(call.Snapshot, host.Scratch)
		}
	}
	return w.runScript(script, w.source)
}

// exports tells whether a snapshot's variable would be news, and may enter the jail.
func (w *worker) exports(name, value string) bool {
	variable := []string{name + "=" + value}
	if kept, _ := w.s.redactor.FilterEnv(variable, w.s.Config.Env); !slices.Contains(kept, variable[0]) {
		return false
	}
	return !slices.ContainsFunc(w.setup.Env, func(own string) bool { return strings.HasPrefix(own, name+"=") }) && !slices.Contains([]string{"OLDPWD", "PWD", "SHLVL", "_"}, name)
}

// searchPath returns a snapshot's PATH, less any new directory where a command
// could have left a program under a trusted name.
func (w *worker) searchPath(wanted string) string {
	own := filepath.SplitList(w.place.path)
	return strings.Join(slices.DeleteFunc(filepath.SplitList(wanted), func(dir string) bool {
		resolved, _, exists := w.s.jail().Files().Stat(dir)
		return !slices.Contains(own, dir) && (!filepath.IsAbs(dir) || !exists || w.s.jail().Writable(resolved))
	}), ":")
}

// isToolBinary takes no file that a command could have made.
func (s *Session) isToolBinary(path string) bool {
	resolved, _, _ := s.jail().Files().Stat(path)
	return wrapper.IsToolBinary(path) && !s.jail().Writable(resolved)
}

// wrap returns what the shell does around a script that came in a wrapper. The
// question did not show the search functions, so one stays out unless both it
// and its use only read. The program of its name then runs.
func (r *run) wrap() wire.Wrap {
	w := r.w
	if w.wrapped == nil {
		return wire.Wrap{}
	}
	wrap := w.wrapped.Wrap
	if w.place.path != environ.Get(w.setup.Env, "PATH") {
		wrap.Prelude = "PATH=" + join([]string{w.place.path}) + "\n"
	}
	for _, name := range slices.Sorted(maps.Keys(w.wrapped.Search)) {
		definition := w.wrapped.Search[name]
		doesMore := func(c guard.Command) bool {
			return c.Program == name && (c.Class != guard.ReadOnly || c.Action != guard.Run)
		}
		if r.toBash != "" || slices.ContainsFunc(r.verdict.Commands, doesMore) || name == "rg" && w.s.facts(w.place).LookPath(name) != "" {
			continue
		}
		v, err := guard.JudgeScript(wrapper.Plain(definition, w.s.isToolBinary), w.s.facts(w.place))
		if err == nil && v.Class == guard.ReadOnly && v.Action == guard.Run && shell.Gap(w.setup, definition+"\n"+r.script, nil) == "" {
			wrap.Prelude += definition + "\n"
		}
	}
	return wrap
}

// standsFor returns the program that a search function has the tool's binary act as, or "".
func (r *run) standsFor(request wire.Request) string {
	if r.w.wrapped == nil || len(r.w.wrapped.Search) == 0 || !r.w.s.isToolBinary(request.Path) {
		return ""
	}
	return wrapper.StandsFor(request.Text)
}

// newChore returns nil unless a tool's own script only reads, as far as can be seen.
func (w *worker) newChore(call wrapper.Call) *run {
	r := w.newRun(call.Command, w.source, 0)
	// Where even reading is asked about, only the tool that has such scripts is spared.
	if r.ledger.Mode != approval.Auto && w.source != "claude" && len(w.s.programs) == 0 {
		return nil
	}
	var err error
	if r.verdict, err = guard.JudgeScript(r.script, w.s.facts(w.place)); err != nil || r.verdict.Class != guard.ReadOnly || r.verdict.Action != guard.Run {
		return nil
	}
	if call.Chore == wrapper.MakeSnapshot && (!w.s.holdsSnapshots(filepath.Dir(call.Snapshot)) || w.s.toolJail != nil && w.source != "claude") {
		return nil
	}
	r.chore = true
	return r
}

// runChore runs a tool's own script unasked, under the read-only grant.
func (r *run) runChore(snapshot, scratch string) (wire.Request, *refusal) {
	s := r.w.s
	if err := s.record(r.verdictEvent(audit.Wrapper, r.script, r.verdict)); err != nil {
		return wire.Request{}, failure(err)
	}
	r.register()
	report, o := r.execute()
	if snapshot == "" || report.Status != 0 {
		return report, o.refusal
	}
	if err := s.keepSnapshot(scratch, snapshot); err != nil {
		say(s.remarks, "cannot save the shell's snapshot: "+err.Error())
		report.Status = 1
	}
	return report, o.refusal
}

// holdsSnapshots tells the tools' own directories for them, which no command can write.
func (s *Session) holdsSnapshots(dir string) bool {
	home := s.Config.Home
	return slices.ContainsFunc([]string{home + "/.claude", home + "/.codex", os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("CODEX_HOME")}, func(root string) bool {
		return filepath.Clean(root) == filepath.Dir(dir)
	})
}

// openSnapshots opens a directory of snapshots as the tool sees it.
func (s *Session) openSnapshots(dir string) (*os.Root, error) {
	if s.toolJail != nil {
		return s.toolJail.Files().OpenRoot(dir)
	}
	return os.OpenRoot(dir)
}

// readSnapshot returns "" for one that cannot be read, which the wrappers allow for.
func (s *Session) readSnapshot(path string) string {
	if !s.holdsSnapshots(filepath.Dir(path)) {
		text, _ := readRegular(s.jail().Files(), path)
		return text
	}
	dir, err := s.openSnapshots(filepath.Dir(path))
	if err != nil {
		return ""
	}
	defer dir.Close()
	f, err := dir.OpenFile(filepath.Base(path), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, wire.MaxScriptRead))
	return string(text)
}

// keepSnapshot moves a snapshot from the jail to where the tool expects it.
func (s *Session) keepSnapshot(scratch, path string) error {
	text, ok := readRegular(s.jail().Files(), scratch)
	if !ok {
		return errors.New("its script wrote none")
	}
	if dir, err := s.jail().Files().OpenRoot(filepath.Dir(scratch)); err == nil {
		_, _ = dir.Remove(filepath.Base(scratch)), dir.Close() // it is scratch
	}
	dir, err := s.openSnapshots(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if s.toolJail != nil {
		defer s.toolJail.MakeForTool(path)()
	}
	f, err := dir.OpenFile(filepath.Base(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(wrapper.Inert(text))
	return errors.Join(err, f.Close())
}

// callersBinary returns the binary of the tool that made a bare call, if its search functions run it.
func callersBinary() []string {
	if exe, _ := kernel.ExecutableOf(os.Getppid()); wrapper.IsToolBinary(exe) {
		return []string{exe}
	}
	return nil
}

// mayLinger tells whether a script could leave a process behind.
func mayLinger(o Options, dir, script string) bool {
	none := wrapper.Host{Snapshot: func(string) string { return "" }}
	if call, ok := wrapper.Unwrap(script, none); ok {
		if script = call.Command; call.Chore != 0 {
			return false
		}
	}
	if shell.StartsJobs(script) {
		return true
	}
	files, err := jail.HostFiles()
	if err != nil {
		return false
	}
	v, err := guard.JudgeScript(script, facts(o.Config, files, o.Workspace, jail.ScratchDirs(), place{dir: dir, path: os.Getenv("PATH")}))
	// Only a call that runs alone can lend its terminal to a command on the host.
	outside := slices.ContainsFunc(v.Commands, func(c guard.Command) bool { return c.Outside })
	return err == nil && v.Class != guard.ReadOnly && v.Action != guard.Block && !outside
}
