package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/unixagent/ua/internal/agent"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/llm"
	"github.com/unixagent/ua/llm/gateway"
)

// toolRun is an agent tool under `ua run`: its own jail, and the one of its commands.
type toolRun struct {
	s    *Session
	plan agent.Plan
	hub  *hub
	jail *jail.Jail
	self os.FileInfo // ua
	// shell is where the tool finds ua under the name bash.
	shell string

	gateway *gateway.Gateway
	spent   atomic.Bool // its token budget

	first    atomic.Pointer[os.Process] // the one that was launched
	helpers  sync.Map                   // the ids of clients that are about to become a real shell
	shells   atomic.Int32               // calls
	told     sync.Map                   // what has been said once
	refusals atomic.Int32               // by its own jail
	bypasses atomic.Int32
	copying  sync.Mutex
	fronting sync.RWMutex // each MCP gateway holds it for reading

	summoning sync.Mutex
	summoned  time.Time
}

// Run starts an agent tool whose shell is ua, and returns when it has ended,
// with how many refusals there were.
func Run(o Options, args []string) (exit Exit, refusals int, err error) {
	program, err := exec.LookPath(args[0])
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return notStarted(args[0], err), 0, nil
	}
	s, err := Open(o)
	if err != nil {
		return exit, 0, err
	}
	defer func() { err = cmp.Or(err, s.Close()) }()
	s.tally, s.changed, s.remarks = &tally{}, newChanged(), os.Stderr
	t := &toolRun{s: s}
	held, err := t.prepare(program, args)
	if held != nil {
		defer held.Close()
	} else if t.jail != nil {
		defer t.jail.Close()
	}
	if err != nil {
		return exit, 0, err
	}
	defer t.listenForJobs()()
	go t.hub.startSpare()
	if exit, err = t.supervise(held); err != nil {
		t.hub.close()
		return exit, 0, err
	}
	t.jail.Kill()
	t.fronting.Lock()
	if t.conclude(t.hub.close()); t.spent.Load() {
		exit = Exit{Status: llm.StatusSpent}
	}
	return exit, s.tally.refusals, nil
}

// prepare builds both jails.
func (t *toolRun) prepare(program string, args []string) (_ *jail.HeldTool, err error) {
	s, c := t.s, t.s.Config
	if layers := s.jail().Layers(); layers.Seatbelt() {
		return nil, fmt.Errorf("`ua run` needs Linux to confine %s: set sandbox.lima_instance, or see `ua doctor` to make ua only its shell", args[0])
	} else if !layers.Listens() {
		return nil, fmt.Errorf("`ua run` needs a jail with a seccomp listener, to confine %s and to catch its commands. `ua doctor` shows how to get one, and how to make ua only its shell", args[0])
	}
	front, err := t.startGateway()
	if err != nil {
		return nil, err
	}
	t.plan, err = agent.Prepare(agent.Launch{
		Program: program, Args: args[1:], Env: os.Environ(), Home: c.Home, Workspace: s.workspace, Dir: s.dir, Shell: jail.ToolShell, Front: front,
	})
	if err != nil {
		return nil, err
	}
	for key := range t.plan.StandIns {
		if len(key) >= shortestKey {
			s.redactor.Add("api_key", key)
		}
	}
	if t.jail, err = jail.StartForTool(s.mode(), s.terminal != nil); err != nil {
		return nil, err
	}
	if t.self, err = os.Stat("/proc/self/exe"); err != nil {
		return nil, err
	}
	s.toolJail = t.jail
	state := slices.Clone(t.plan.State)
	for _, path := range c.Run.StatePaths {
		state = append(state, config.ExpandPath(path, c.Home, cmp.Or(s.workspace, s.dir)))
	}
	s.Write = slices.Concat(s.Write, t.plan.Dirs)
	spec := s.spec()
	spec.Programs = append(slices.Clone(t.plan.Install), program)
	// Tools also take settings from where they start, and from their extra directories.
	spec.Projects = slices.Clone(t.plan.Dirs)
	for dir, _ := filepath.EvalSymlinks(s.dir); dir != s.workspace && fspath.Within(dir, s.workspace) && s.workspace != ""; dir = filepath.Dir(dir) {
		spec.Projects = append(spec.Projects, dir)
	}
	forCommands := spec
	forCommands.Protected = t.plan.Fixed
	forCommands.Denied = slices.Concat(spec.Denied, state, t.plan.Mixed)
	if t.hub, err = newHub(s, forCommands, true); err != nil {
		return nil, err
	} else if layers := s.jail().Layers(); layers.OnHost() && layers.Landlock == 0 {
		return nil, fmt.Errorf("`ua run` needs user namespaces or Landlock, to keep %s from your files. `ua doctor` shows how to get them", args[0])
	}
	for _, stream := range []*os.File{os.Stderr, os.Stdout, os.Stdin} {
		if path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", stream.Fd())); err == nil && term.IsTerminal(int(stream.Fd())) {
			spec.Terminal = path
		}
	}
	texts := map[string]string{}
	if maps.Copy(texts, t.plan.Texts); t.plan.Override != "" {
		texts[agent.OverridePath] = t.plan.Override
	}
	held, err := t.jail.HoldTool(spec,
		jail.Tool{State: state, Private: t.plan.Private, Fixed: t.plan.Fixed, Shown: t.plan.Shown, Scraps: t.plan.Scraps, Texts: texts, Copied: t.plan.Mixed, PlainShells: t.plan.TakesSh},
		func() jail.Command {
			t.plan.Relocate(t.jail.Locate)
			return jail.Command{Path: program, Args: append(args[:1:1], t.plan.Args...), Env: t.toolEnviron(), Dir: s.dir}
		},
		[3]*os.File{os.Stdin, os.Stdout, os.Stderr})
	if err != nil {
		return nil, err
	}
	if t.shell = t.jail.Locate(jail.ToolShell); t.jail.Layers().Namespaces != s.jail().Layers().Namespaces {
		return held, errors.New("user namespaces were available for only one of the two jails that `ua run` needs; raise the limits in /proc/sys/user")
	}
	for _, notice := range slices.Concat(s.notices(), t.plan.Notices) {
		say(s.remarks, notice)
	}
	classes, err := s.classesAtLaunch()
	s.Allow = append(s.Allow, classes...)
	return held, cmp.Or(err, t.copyIn())
}

// toolEnviron is the commands' environment with the tool's own keys and settings.
func (t *toolRun) toolEnviron() []string {
	rules := t.s.Config.Env
	rules.Allow = slices.Concat(rules.Allow, t.plan.Keys, t.plan.Wanted, t.s.Config.Run.KeepEnv, []string{"*_PROXY", "*_proxy"})
	env, _ := t.s.redactor.FilterEnv(os.Environ(), rules)
	for _, variable := range t.plan.Env {
		name, value, _ := strings.Cut(variable, "=")
		env = environ.Set(env, name, value)
	}
	return t.withStandIns(env)
}

// listenForJobs serves `ua jobs`, and keeps the tool's secrets hidden between calls.
func (t *toolRun) listenForJobs() (stop func()) {
	ticker := time.NewTicker(time.Second)
	go func() {
		for range ticker.C {
			t.s.forTool()
		}
	}()
	name := "run-" + t.s.log.Session()
	dir, err := openSocketDir(t.s.Config, true)
	if err == nil {
		err = dir.Locked(func() error {
			l, err := dir.Listen(name)
			if err != nil {
				return err
			}
			go acceptAll(l, func() bool { return true }, func(sock *net.UnixConn) {
				var hi hello
				if conn := wire.Over(sock); receive(conn, &hi) == nil {
					t.hub.report(conn, hi)
				}
			})
			return nil
		})
	}
	if err != nil {
		say(t.s.remarks, "`ua jobs` will not list the jobs of this run: "+err.Error())
		return ticker.Stop
	}
	return func() {
		ticker.Stop()
		dir.Remove(name)
	}
}

// conclude prints the summary.
func (t *toolRun) conclude(ended []Job) {
	s := t.s
	s.tally.summarise(s.remarks, t.plan.Name, s.log.Session())
	if t.gateway != nil {
		say(s.remarks, "  "+t.closeGateway())
	}
	for _, job := range ended[:min(len(ended), maxSummed)] {
		say(s.remarks, "  ended the job "+quote(job.Command))
	}
	if t.shells.Load() == 0 && !t.plan.Known { // of the others we know what is a bypass
		say(s.remarks, fmt.Sprintf("  no command of %s arrived in ua; if it ran any, they bypassed ua", t.plan.Name))
	}
}
