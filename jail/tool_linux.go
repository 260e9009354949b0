package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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
	sending  sync.RWMutex // is held for reading while the supervisor sends one of the tool's signals
}

// HoldTool builds a tool's jail. The tool gets the streams as they are, a
// terminal too. The command is asked for once the jail can Locate its files.
func (j *Jail) HoldTool(spec Spec, tool Tool, command func() Command, streams [3]*os.File) (*HeldTool, error) {
	spec.lasting, spec.tool, spec.Host, j.layers.Tool = true, &tool, false, true
	tool.lodging = newLodging(resolver{}.resolve(spec.State).path)
	files, err := j.buildWhole(opHoldTool, spec, streams[:], func(o *order) {
		o.Tool, o.Protections = command(), j.protections(Grant{Access: Write})
		o.Tool.Env = j.toolEnviron(o.Tool.Env)
	})
	if err != nil {
		tool.lodging.clear()
		return nil, err
	}
	if j.root, j.input = files[0], [2]*os.File{streams[0], files[1]}; len(files) > 3 {
		j.takeSockets(files[2])
	}
	return &HeldTool{jail: j, spec: spec, listener: files[len(files)-1]}, nil
}

// Close ends the jail, and removes what the tool has made for this run alone.
func (t *HeldTool) Close() {
	t.jail.Close()
	t.spec.tool.lodging.clear()
}

// Start starts the tool.
func (t *HeldTool) Start(w ToolWatcher) error {
	reports, peer, err := wire.Pair()
	if err != nil {
		return err
	}
	defer peer.Close()
	t.reports = reports
	h := seccomp.Handlers{Violation: w.Violation, Dial: w.Dial, Exec: w.Exec, Guard: t.guard(), SharedNetwork: true, Journal: t.jail.journal(w.Changing)}
	if h.Guard.Denied, h.Guard.Check, h.Guard.Replaced = w.Denied, w.Check, w.Replaced; t.jail.layers.OnHost() {
		t.standInForNamespaces(&h)
	}
	go seccomp.Serve(t.listener, h)
	_, _, err = t.jail.ask(order{Op: opStartTool}, peer)
	return err
}

// Wait returns when the tool has stopped or ended.
func (t *HeldTool) Wait() (syscall.WaitStatus, error) {
	var a answer
	if _, err := t.reports.Receive(&a); err != nil {
		return 0, fmt.Errorf("the keeper of the tool's jail has gone: %w", err)
	}
	// The caller may stop itself now. The rest of the tool's group would then be stopped only once it goes on.
	t.sending.Lock()
	defer t.sending.Unlock()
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
	return e.Kind == bind && e.Writer <= Build && e.Path != j.Locate(cacheDir)
}
