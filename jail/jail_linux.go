package jail

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/headstart"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seccomp"
)

// Jail is the supervisor's handle on one jail.
type Jail struct {
	mode      Mode
	layers    Layers
	projects  []string
	protected []string
	obeyed    atomic.Pointer[[]string]
	plan      atomic.Pointer[planner]
	private   func() []string
	notices   []string
	root      *os.File
	input     [2]*os.File // as the caller gave it, and as the jail reads it
	ptys      seccomp.Ptys
	socketsAt sync.Map // in /proc, by inode
	sockets   *seccomp.Sockets
	gate      seccomp.Gate
	proxyPort int
	secrets   watchlist
	purpose   purpose
	meter     *meter
	caches    caches
	server    *fileServer // nil unless the workspace is served through FUSE

	keeper  int
	vacated bool
	talking sync.Mutex
	conn    *wire.Conn

	granting sync.Mutex
	grants   map[string][]*os.File
	retired  []*os.File
}

// purpose is how a keeper's process differs from the usual one.
type purpose struct {
	tool       bool // and so on the host's network
	inOurGroup bool // of processes, and so on the user's terminal
}

// Start starts a jail's keeper. Call it early: the new process then starts up
// while the caller prepares the Spec.
func Start(mode Mode) (*Jail, error) { return start(mode, purpose{}) }

func start(mode Mode, p purpose) (*Jail, error) {
	j := &Jail{mode: mode, purpose: p, grants: map[string][]*os.File{}}
	j.plan.Store(&planner{})
	if mode != Off {
		j.private = findPrivate()
		var err error
		if j.layers, err = probe(); err != nil {
			return nil, err
		}
		if err := j.checkLayers(nil); err != nil {
			return nil, err
		}
	}
	err := j.startKeeper()
	if errors.Is(err, errNoNamespaces) {
		err = j.withoutNamespaces(err)
	}
	if err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Jail) startKeeper() error {
	k, err := headstart.StartKeeper(headstart.Options{Namespaces: j.layers.Namespaces, HostNetwork: j.purpose.tool, InOurGroup: j.purpose.inOurGroup})
	if j.layers.Namespaces && headstart.Blocked(err) {
		return fmt.Errorf("%w: clone: %w", errNoNamespaces, err)
	} else if err != nil {
		return fmt.Errorf("starting the jail: %w", err)
	}
	if j.conn, err = wire.New(k.Socket); err == nil {
		j.keeper = k.PID
	}
	return err
}

// checkLayers refuses what the mode does not accept. The cause is that of any lack of namespaces.
func (j *Jail) checkLayers(cause error) error {
	lost, remedy := j.layers.Weaker()
	switch lacks := j.layers.lacks(); {
	case j.mode == Permissive:
	case len(lacks) > 0 && cause != nil:
		return fmt.Errorf("refusing to run without a jail: %w, and %s.\n%s\n%s\n%s", cause, Layers{Namespaces: true}.WeakerFor(), namespaceRemedy, listenerRemedy, lesserJail)
	case len(lacks) > 0:
		return fmt.Errorf("refusing to run without the whole jail (%s).\n%s", strings.Join(lacks, "; "), kernelRemedy)
	case len(lost) > 0 && j.mode == Whole:
		return fmt.Errorf("refusing to run in a weaker jail, since sandbox.allow_weaker is false: %w.\n%s", cmp.Or(cause, errors.New(j.layers.WeakerFor())), remedy)
	}
	return nil
}

func (j *Jail) withoutNamespaces(cause error) error {
	j.layers.Namespaces, j.layers.MaskedProc = false, errors.Is(cause, errMaskedProc)
	if err := j.checkLayers(cause); err != nil {
		return err
	}
	return j.startKeeper()
}

// retreat replaces a keeper whose namespaces have turned out to be of no use.
func (j *Jail) retreat(cause error) error {
	j.Close()
	return j.withoutNamespaces(cause)
}

// takeSockets takes over a keeper's diagnostic socket.
func (j *Jail) takeSockets(diag *os.File) {
	if j.sockets = seccomp.NewSockets(diag); j.layers.OnHost() {
		j.sockets = seccomp.NewHostSockets(diag, j.holdsSocket)
	}
}

// Build makes the jail and starts its worker on the three streams. It returns
// the socket that the worker is waiting on.
func (j *Jail) Build(spec Spec, streams [3]*os.File) (*wire.Conn, error) {
	build, err := j.firstOrder(opBegin, spec, streams[:])
	if err != nil {
		return nil, err
	}
	worker, peer, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	_ = j.conn.Send(build, append(streams[:], peer)...) // a keeper that has gone shows at the next order
	peer.Close()
	build.Op = opBuild
	if build.Entries, err = j.layOut(spec, build.Self); err != nil {
		worker.Close()
		return nil, err
	}
	_, files, err := j.ask(build)
	if err != nil {
		worker.Close()
		if !errors.Is(err, errNoNamespaces) {
			return nil, fmt.Errorf("building the jail: %w", err)
		}
		if err := j.retreat(err); err != nil {
			return nil, err
		}
		return j.Build(spec, streams)
	}
	if j.root, j.input = files[0], [2]*os.File{streams[0], files[1]}; len(files) > 2 {
		j.takeSockets(files[2])
	}
	return worker, nil
}

// prepare plans the jail, and returns the order that builds it.
func (j *Jail) prepare(kind op, spec Spec, streams []*os.File) (build order, err error) {
	if build, err = j.firstOrder(kind, spec, streams); err == nil {
		build.Entries, err = j.layOut(spec, build.Self)
	}
	return build, err
}

// firstOrder settles the layers, which is all that a worker needs to start.
func (j *Jail) firstOrder(kind op, spec Spec, streams []*os.File) (order, error) {
	for _, stream := range streams {
		if isDir(int(stream.Fd())) {
			return order{}, fmt.Errorf("refusing a directory as %s: it would be a way around the jail's mounts", stream.Name())
		}
	}
	j.layers.HostProc, j.layers.Trace = spec.Host && j.layers.Namespaces, spec.Trace && j.layers.Listens() && spec.tool == nil
	j.layers.Proxy = spec.ProxyPort != 0 && spec.tool == nil && j.layers.Listens()
	self, err := os.Executable()
	return order{Op: kind, Layers: j.layers, Self: self}, err
}

// layOut plans the jail, and returns what the keeper has to make.
func (j *Jail) layOut(spec Spec, self string) (entries []entry, err error) {
	if !j.layers.Proxy {
		spec.ProxyPort = 0
	}
	j.proxyPort, j.gate.Listen = spec.ProxyPort, j.listenAtGate
	j.meter = j.newMeter(spec.Limits)
	if spec.Workspace != "" {
		j.projects = []string{spec.Workspace}
	}
	if err := j.checkRulesCanHold(spec.Files); err != nil || j.mode == Off {
		return nil, err
	}
	spec.SharedTmp, spec.unmounted = spec.SharedTmp && j.layers.Namespaces || j.layers.OnHost() && !spec.OwnTmp, !j.layers.Namespaces
	spec.caches = j.caches.hold(spec, j.layers)
	p, err := plan(spec, self, j.private)
	if err != nil {
		return nil, err
	}
	j.takeProtected(p)
	if j.notices = p.notices; j.layers.Namespaces {
		entries = p.ordered()
	} else {
		p.unmount()
		entries = p.forLandlock()
	}
	if j.plan.Store(p); j.layers.Confines() {
		j.secrets.watch(p)
	}
	if spec.Terminal != "" && j.layers.OnHost() {
		if err := j.ptys.Add(spec.Terminal); err != nil {
			return nil, err
		}
	}
	return entries, j.serveWorkspace(p)
}

// planned returns what the jail shows now. It must not be changed.
func (j *Jail) planned() *planner { return j.plan.Load() }

// Keeper returns the process whose end is the jail's.
func (j *Jail) Keeper() int { return j.keeper }

func (j *Jail) ask(o order, files ...*os.File) (a answer, given []*os.File, err error) {
	j.talking.Lock()
	defer j.talking.Unlock()
	if err = j.conn.Send(o, files...); err == nil {
		given, err = j.conn.Receive(&a)
	}
	if err != nil {
		return a, nil, fmt.Errorf("the jail's keeper has gone: %w", err)
	}
	if a.Error != "" {
		wire.CloseAll(given)
		return a, nil, a.failure()
	}
	return a, given, nil
}

// Layers returns the mechanisms in force.
func (j *Jail) Layers() Layers { return j.layers }

// Notices returns what the user must be told about this jail: where it is
// weaker than a whole one, and where it differs from what was asked.
func (j *Jail) Notices() []string {
	if j.mode == Off {
		return []string{"the jail is off: commands are judged and logged, but nothing confines them"}
	}
	var notices []string
	for _, lost := range j.layers.lacks() {
		notices = append(notices, "weaker jail, "+lost)
	}
	if j.layers.Landlock == 1 && !j.layers.OnHost() {
		notices = append(notices, "this kernel's Landlock cannot let a file move between directories, so git mv and some builds fail; Linux 5.19 can")
	}
	return append(notices, j.notices...)
}

// Grant returns the descriptors that Cell.Spawn and Cell.Open need to act
// under g. They stay the jail's to close. The read-only grant needs none.
func (j *Jail) Grant(g Grant) ([]*os.File, error) {
	if g.Access == Read && len(g.Secrets) == 0 || j.mode == Off {
		return nil, nil
	}
	j.granting.Lock()
	defer j.granting.Unlock()
	var protections []entry
	for _, path := range g.Secrets {
		protections = append(protections, entry{Kind: unmask, Path: path})
	}
	protections = append(protections, j.protections(g)...)
	key := fmt.Sprint(g.Access, identities(protections))
	if files, ok := j.grants[key]; ok {
		return files, nil
	}
	_, files, err := j.ask(order{Op: opGrant, Access: g.Access, Entries: protections})
	if err == nil {
		j.grants[key] = files
	}
	return files, err
}

// identities tells each file from one that has replaced it, which takes the
// mount on the old one away.
func identities(entries []entry) (ids []any) {
	for _, e := range entries {
		ids = append(ids, e.Kind, e.Path, identityOf(e.Path))
	}
	return ids
}

// Signal signals the worker and its foreground commands.
func (j *Jail) Signal(signal syscall.Signal) {
	_, _, _ = j.ask(order{Op: opSignal, Signal: int(signal)}) // it fails only when nobody is left to signal
}

// Freeze stops every process in the jail until thaw is called.
func (j *Jail) Freeze() (thaw func()) {
	j.signalAll(unix.SIGSTOP)
	return func() { j.signalAll(unix.SIGCONT) }
}

func (j *Jail) signalAll(signal syscall.Signal) {
	if o := (order{Op: opSignalAll, Signal: int(signal)}); j.server != nil {
		j.server.urge(o)
	} else {
		_, _, _ = j.ask(o) // it fails only when nobody is left to signal
	}
}

// KillWorker ends the worker, unless it has ended, and tells how it did.
func (j *Jail) KillWorker() (syscall.WaitStatus, error) {
	j.Signal(unix.SIGKILL)
	a, _, err := j.ask(order{Op: opWait})
	return a.Status, err
}

// Vacated tells the jail that no command runs in it any more. Close then leaves
// the kernel to take the rest down, and init to collect the keeper.
func (j *Jail) Vacated() { j.vacated = j.layers.Namespaces }

// Kill ends every process in the jail. Its other methods then fail.
func (j *Jail) Kill() {
	if j.layers.Namespaces && j.keeper != 0 {
		_ = unix.Kill(j.keeper, unix.SIGKILL)
	} else if j.mode != Off && j.conn != nil {
		j.conn.Close() // at which the keeper ends them
	}
	j.server.stop() // a process that waits for it cannot end
}

// Close ends every process in the jail and waits until they are gone.
func (j *Jail) Close() {
	if j.keeper == 0 {
		return
	}
	defer j.meter.close()
	if j.vacated && j.server == nil {
		// The keeper ends when its socket closes. If our own exit does that, the caller does not wait for a core.
		time.AfterFunc(5*time.Millisecond, func() { j.conn.Close() })
	} else {
		j.Kill()
		j.conn.Close()
	}
	j.caches.release()
	j.gate.Close()
	j.granting.Lock()
	for key, files := range j.grants {
		wire.CloseAll(files)
		delete(j.grants, key)
	}
	wire.CloseAll(j.retired)
	j.granting.Unlock()
	if j.root != nil {
		j.root.Close()
	}
	if j.input[1] != nil {
		defer j.input[1].Close()
		defer copyOffset(j.input[0], j.input[1]) // the caller goes on where the jail stopped
	}
	j.sockets.Close()
	j.ptys.Close()
	for !j.vacated {
		if _, err := unix.Wait4(j.keeper, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	j.keeper = 0
}
