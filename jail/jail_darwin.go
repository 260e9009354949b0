package jail

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seatbelt"
)

// Jail is the supervisor's handle on one worker under sandbox-exec. Its methods are described in the files for Linux.
type Jail struct {
	mode      Mode
	layers    Layers
	projects  []string
	protected []string
	obeyed    atomic.Pointer[[]string]
	plan      atomic.Pointer[planner]
	caches    caches
	rules     seatbelt.Rules
	hidden    []string // as the kernel spells them
	door      *seatbelt.Door
	proxyPort int

	keeper, worker int
	conn           *wire.Conn
	ended          func() (syscall.WaitStatus, error)
	closed         atomic.Bool
}

func Start(mode Mode) (*Jail, error) {
	j := &Jail{mode: mode, layers: Layers{seatbelt: mode != Off}}
	j.plan.Store(&planner{})
	if _, remedy := j.layers.Weaker(); mode == Whole {
		return nil, fmt.Errorf("refusing to run in a weaker jail, since sandbox.allow_weaker is false: %s.\n%s", j.layers.WeakerFor(), remedy)
	}
	return j, nil
}

func (j *Jail) Build(spec Spec, streams [3]*os.File) (*wire.Conn, error) {
	self, err := kernel.Executable()
	if err != nil {
		return nil, err
	}
	if spec.Workspace != "" {
		j.projects = []string{spec.Workspace}
	}
	if err := j.checkRulesCanHold(spec.Files); err != nil {
		return nil, err
	}
	argv := []string{self, WorkerName}
	if j.mode != Off {
		profile, err := j.prepare(forMac(spec), self)
		if err != nil {
			return nil, err
		}
		argv = profile.Command(argv...)
	}
	worker, peer, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	defer peer.Close()
	if err := j.startKeeper(self, argv, streams, peer); err != nil {
		worker.Close()
		return nil, fmt.Errorf("starting the jail: %w", err)
	}
	return worker, nil
}

func (j *Jail) prepare(spec Spec, self string) (*seatbelt.Profile, error) {
	if err := checkSeatbelt(self, spec.State); err != nil {
		return nil, err
	}
	spec.caches = j.caches.hold(spec, j.layers)
	p, err := plan(spec, self, func() []string { return nil })
	if err != nil {
		return nil, err
	}
	if j.takeProtected(p); spec.GitDir != "" {
		j.protected = append(j.protected, spec.GitDir+"/hooks")
	}
	p.unmount()
	j.plan.Store(p)
	if j.rules, err = p.seatbeltRules(j.protectedPaths()); err != nil {
		return nil, err
	}
	for _, path := range j.rules.Hidden {
		j.hidden = append(j.hidden, seatbelt.Spelling(path))
	}
	if j.layers.Proxy = spec.ProxyPort != 0; j.layers.Proxy {
		if j.door, err = seatbelt.OpenDoor(); err != nil {
			return nil, fmt.Errorf("opening the proxy's port: %w", err)
		}
		j.proxyPort, j.rules.ProxyPort = j.door.Port(), uint16(j.door.Port())
	}
	return seatbelt.Build(j.rules)
}

func (j *Jail) startKeeper(self string, argv []string, streams [3]*os.File, socket *os.File) error {
	conn, peer, err := wire.Pair()
	if err != nil {
		return err
	}
	attr := &syscall.ProcAttr{Dir: "/", Sys: &syscall.SysProcAttr{Setsid: true}}
	for i, f := range append(streams[:], peer, socket) {
		if attr.Files = append(attr.Files, f.Fd()); !attr.Sys.Setctty && term.IsTerminal(int(f.Fd())) {
			attr.Sys.Setctty, attr.Sys.Ctty = true, i
		}
	}
	j.keeper, err = syscall.ForkExec(self, []string{KeeperName}, attr)
	peer.Close()
	receive := func() (a answer, err error) {
		if _, err = conn.Receive(&a); err == nil && a.Error != "" {
			err = errors.New(a.Error)
		}
		return a, err
	}
	j.conn, j.ended = conn, sync.OnceValues(func() (syscall.WaitStatus, error) {
		a, err := receive()
		return a.Status, err
	})
	if err == nil {
		err = conn.Send(Command{Path: argv[0], Args: argv})
	}
	if err != nil {
		return err
	}
	a, err := receive()
	j.worker = a.Worker
	return err
}

func (j *Jail) planned() *planner { return j.plan.Load() }
func (j *Jail) Keeper() int       { return j.keeper }
func (j *Jail) Layers() Layers    { return j.layers }

func (j *Jail) Notices() []string {
	if j.mode == Off {
		return []string{"the jail is off: commands are judged and logged, but nothing confines them"}
	}
	return j.planned().notices
}

// Grant has nothing to give. It refuses what is wider than the profile.
func (j *Jail) Grant(g Grant) ([]*os.File, error) {
	if j.planned().spec.OnlyReads && g.Access != Read {
		return nil, errors.New("the script seemed only to read, and on macOS its jail cannot be widened; run this command in a call of its own")
	}
	for _, path := range j.protectedPaths() {
		if g.Access != Read && j.mode != Off && !fspath.WithinAny(path, j.rules.ReadOnly) && j.Exposes(path) {
			return nil, fmt.Errorf("git now obeys %s, which on macOS a running jail cannot protect: start ua again", path)
		}
	}
	return nil, nil
}

func (j *Jail) Reshape(allowed Allowed) (later []string, err error) {
	if j.mode == Off {
		return nil, nil
	}
	p := j.planned()
	old := p.spec.Allowed
	if err := p.checkNoneRevoked(allowed); err != nil {
		return nil, err
	}
	added := func(paths, before []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(before, path) || p.granted(path) })
	}
	return slices.Concat(added(allowed.Read, old.Read), added(allowed.Write, old.Write)), nil
}

func (j *Jail) Signal(signal syscall.Signal) {
	if j.worker != 0 && !j.closed.Load() {
		_ = unix.Kill(-j.worker, signal) // it fails only when nobody is left to signal
	}
}

func (j *Jail) Freeze() (thaw func()) {
	signalAll(j.members(), unix.SIGSTOP)
	return func() { signalAll(j.members(), unix.SIGCONT) }
}

func (j *Jail) KillWorker() (syscall.WaitStatus, error) {
	j.Signal(unix.SIGKILL)
	return j.ended()
}

// Kill hangs up, at which the keeper ends the jail's processes.
func (j *Jail) Kill() {
	if j.conn != nil {
		j.conn.Close()
	}
}

func (j *Jail) Close() {
	if j.closed.Swap(true) {
		return
	}
	if j.Kill(); j.keeper != 0 {
		if j.mode != Off {
			endAll(j.keeper) // the keeper may have been killed
		}
		for {
			if _, err := unix.Wait4(j.keeper, nil, 0, nil); !errors.Is(err, unix.EINTR) {
				break
			}
		}
	}
	if j.caches.release(); j.door != nil {
		j.door.Close()
	}
}

func (j *Jail) members() map[int]int {
	if j.keeper == 0 || j.closed.Load() {
		return nil
	}
	return members(j.keeper)
}
