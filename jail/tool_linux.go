package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seccomp"
)

// StartForTool starts the keeper of an agent tool's own jail, which has the
// host's network. On a terminal the tool joins the caller's process group, so
// that the terminal stays its own.
func StartForTool(mode Mode, onTerminal bool) (*Jail, error) {
	return start(mode, purpose{tool: true, inOurGroup: onTerminal})
}

// Exec is a program that is about to start.
type Exec = seccomp.Exec

// Caller is a ua in a tool's jail that asks for its supervisor.
type Caller = seccomp.Caller

// Finished is the error that has a Caller exit at once, with this status.
type Finished = seccomp.Finished

// HeldTool is a tool whose jail is ready.
type HeldTool struct {
	jail     *Jail
	spec     Spec
	listener *os.File
	reports  *wire.Conn
}

// HoldTool builds a tool's jail. The tool gets the streams as they are, a
// terminal too.
func (j *Jail) HoldTool(spec Spec, tool Tool, c Command, streams [3]*os.File) (*HeldTool, error) {
	spec.lasting, spec.tool, spec.Host = true, &tool, false
	files, err := j.buildWhole(opHoldTool, spec, streams[:], func(o *order) {
		c.Env = j.toolEnviron(c.Env)
		o.Tool, o.Protections = c, j.protections(Grant{Access: Write})
	})
	if err != nil {
		return nil, err
	}
	j.root, j.input = files[0], [2]*os.File{streams[0], files[1]}
	return &HeldTool{jail: j, spec: spec, listener: files[2]}, nil
}

// Start starts the tool.
func (t *HeldTool) Start(w ToolWatcher) error {
	reports, peer, err := wire.Pair()
	if err != nil {
		return err
	}
	defer peer.Close()
	t.reports = reports
	guard := t.guard()
	guard.Denied, guard.Check, guard.Replaced = w.Denied, w.Check, w.Replaced
	go seccomp.Serve(t.listener, seccomp.Handlers{Violation: w.Violation, Dial: w.Dial, Exec: w.Exec, Guard: guard, SharedNetwork: true, Journal: t.jail.journal(w.Changing)})
	_, _, err = t.jail.ask(order{Op: opStartTool}, peer)
	return err
}

// Wait returns when the tool has stopped or ended.
func (t *HeldTool) Wait() (syscall.WaitStatus, error) {
	var a answer
	if _, err := t.reports.Receive(&a); err != nil {
		return 0, fmt.Errorf("the keeper of the tool's jail has gone: %w", err)
	}
	return a.Status, nil
}

// guard lists what the tool must not write and no mount can keep it from: what
// does not exist yet, and what the host may replace.
func (t *HeldTool) guard() *seccomp.Guard {
	j, tool, host := t.jail, t.spec.tool, resolver{}
	fixed := slices.Concat(tool.Fixed, t.spec.OwnDirs, t.spec.OwnFiles)
	for _, project := range j.projects {
		// A tool's edits are unasked, and it runs git itself.
		for _, name := range append([]string{".git/config", ".git/config.worktree", ".git/commondir"}, protectedPaths...) {
			fixed = append(fixed, filepath.Join(project, name))
		}
		// Tools also obey the settings in the directories above.
		for dir := filepath.Dir(project); j.CommandsWrite(dir); dir = filepath.Dir(dir) {
			for _, name := range protectedPaths {
				fixed = append(fixed, filepath.Join(dir, name))
			}
		}
	}
	if dir := t.spec.GitDir; dir != "" {
		records, _ := filepath.Glob(dir + "/worktrees/*")
		for _, dir := range append(records, dir) {
			fixed = append(fixed, dir+"/config", dir+"/config.worktree", dir+"/commondir", dir+"/hooks")
		}
	}
	fixed = append(fixed, j.protectedPaths()...)
	g := &seccomp.Guard{}
	for _, path := range fixed {
		g.Fixed = append(g.Fixed, host.resolve(path).path, filepath.Join(host.resolve(filepath.Dir(path)).path, filepath.Base(path)))
	}
	slices.Sort(g.Fixed)
	g.Fixed = slices.Compact(g.Fixed)
	for _, path := range tool.Copied {
		g.Checked = append(g.Checked, filepath.Join(host.resolve(filepath.Dir(path)).path, filepath.Base(path)))
	}
	for _, path := range tool.Scraps {
		g.Free = append(g.Free, filepath.Join(host.resolve(filepath.Dir(path)).path, filepath.Base(path)))
	}
	home := host.resolve(t.spec.Home).path
	g.Closed = func(path string) bool {
		if j.planned().base(path).Path != home {
			return false
		}
		isScrap := func(name string) bool {
			scrap := filepath.Join(home, name)
			return fspath.Within(path, scrap) || fspath.Within(scrap, path)
		}
		// Beside a copied file lie its lock, its backups and its next version.
		isBeside := func(file string) bool { return strings.HasPrefix(path, file) }
		return !slices.ContainsFunc(toolScraps, isScrap) && !slices.ContainsFunc(g.Checked, isBeside)
	}
	return g
}

// CommandsWrite tells whether the tool's commands can write at a path of its jail.
func (j *Jail) CommandsWrite(path string) bool {
	e := j.planned().base(path)
	return e.Kind == bind && e.Writer <= Build && e.Path != cacheDir
}
