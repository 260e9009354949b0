package shell

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/unixagent/ua/internal/wire"
)

const (
	// killGrace is how long a program has to end after its script was stopped.
	killGrace = 2 * time.Second
	// builtinGrace is the same for the interpreter itself.
	builtinGrace = 500 * time.Millisecond

	statusRefused = 126
)

// script is one piece of text while it runs. Its background jobs outlive it
// and keep asking in its name.
type script struct {
	id         uint64
	stepped    bool
	allSignals bool     // the supervisor judges even those for the shell and its jobs
	ruled      []string // builtins that a policy rule names
	bash       string   // where it is, if the script may be handed to it
	wrap       wire.Wrap
	handedOver bool
	lone       atomic.Bool // its program stands in for the shell
	finished   atomic.Bool
	misses     atomic.Int32
	ctx        context.Context
	cancel     context.CancelCauseFunc

	forking sync.RWMutex // read-locked from before a fork until the program is known

	// Under job control:
	line     *job
	programs sync.WaitGroup
	suspend  sync.Once

	mu         sync.Mutex
	pipelines  map[string]*pipeline
	begun      int               // how many pipelines
	foreground map[int]time.Time // when each began, by pid
	deferred   syscall.Signal    // arrived while a foreground program was running
}

// ending is how a script ended. As a context's cause it stops the script.
type ending struct {
	status  int
	signal  syscall.Signal // it ended the script
	send    syscall.Signal // for the programs that still run; 0 if they had it already
	refused bool
	spares  bool // its programs live on, stopped or already signalled
	exits   bool // an interactive shell ends with the script
}

func (ending) Error() string { return "the script was stopped" }

func bySignal(signal syscall.Signal) ending {
	return ending{status: 128 + int(signal), signal: signal, exits: signal != syscall.SIGINT}
}

type scriptKey struct{}

func newScript(order wire.Order) *script {
	sc := &script{id: order.ID, stepped: order.Stepped, allSignals: order.AllSignals, ruled: order.Ruled, bash: order.Bash, wrap: order.Wrap, foreground: map[int]time.Time{}, pipelines: map[string]*pipeline{}}
	sc.line = newJob(strings.TrimSpace(order.Script))
	sc.line.foreground = true
	sc.ctx, sc.cancel = context.WithCancelCause(context.WithValue(context.Background(), scriptKey{}, sc))
	return sc
}

func scriptOf(ctx context.Context) *script { return ctx.Value(scriptKey{}).(*script) }

func (sc *script) ending() (ending, bool) { return errors.AsType[ending](context.Cause(sc.ctx)) }

// refuse stops the whole script, from whichever subshell or job.
func (sc *script) refuse(status int) error {
	end := ending{status: status, send: syscall.SIGTERM, refused: true}
	sc.cancel(end)
	return end
}

// signalForeground sends a signal to those of the programs that the script
// waits for that began after since.
func (sc *script) signalForeground(signal syscall.Signal, since time.Time) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	for pid, began := range sc.foreground {
		if began.After(since) {
			_ = syscall.Kill(pid, signal)
		}
	}
}

// deferSignal leaves a signal's effect to the foreground programs, if any run.
func (sc *script) deferSignal(signal syscall.Signal) bool {
	sc.forking.Lock()
	defer sc.forking.Unlock()
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if len(sc.foreground) > 0 {
		sc.deferred = signal
	}
	return len(sc.foreground) > 0
}

func (sc *script) idle() bool {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return len(sc.foreground) == 0
}

// awaitIdle returns once a stopped script's foreground programs have ended.
func (sc *script) awaitIdle() {
	for !sc.idle() {
		time.Sleep(time.Millisecond)
	}
}

func (sc *script) started(pid int) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	sc.foreground[pid] = time.Now()
}

// reaped returns the signal that was left to the program.
func (sc *script) reaped(pid int) syscall.Signal {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	delete(sc.foreground, pid)
	signal := sc.deferred
	if len(sc.foreground) == 0 {
		sc.deferred = 0
	}
	return signal
}
