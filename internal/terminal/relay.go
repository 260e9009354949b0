package terminal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

const (
	// chunk is the most that a pty hands over in one read.
	chunk = 4096
	// backlog is more than a pty can hold. Reading that much gets everything
	// written so far, and still ends if a writer never pauses.
	backlog = 256 << 10
)

// Relay joins a new pty to the user's terminal.
type Relay struct {
	t           *Terminal
	slave       *os.File
	anchor      int          // our own slave, without which an unused master reads as hung up
	bell        int          // wakes run
	initial     unix.Termios // the pty's modes before any jailed program ran
	signals     chan os.Signal
	stopped     chan struct{} // closed when run returns
	once        sync.Once
	interrupted atomic.Bool

	// Guarded by t.mu.
	master      int // -1 after a hang-up
	closing     bool
	size        unix.Winsize
	filter      filter
	out         []byte // read from the pty and not yet shown
	filtered    []byte // reused by show
	in          []byte // read from the user and not yet taken by the pty
	tap         func(output []byte) (show bool)
	listener    io.Writer
	onInterrupt func()
}

// Relay makes a pty with the terminal's modes and size, and relays it both
// ways until Close. There is one at a time.
func (t *Terminal) Relay() (*Relay, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("making a pty: %w", err)
	}
	return t.RelayTo(master, slave)
}

// RelayTo is Relay with a pty from elsewhere, which it takes over.
func (t *Terminal) RelayTo(master, slave *os.File) (*Relay, error) {
	defer master.Close()
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.asking {
		t.free.Wait()
	}
	if t.relay != nil {
		slave.Close()
		return nil, errors.New("the terminal is relayed already")
	}
	r := &Relay{
		t: t, slave: slave, master: -1, anchor: -1, bell: -1,
		signals: make(chan os.Signal, 1),
		stopped: make(chan struct{}),
		filter:  filter{screen: &t.screen},
	}
	if err := r.open(master); err != nil {
		r.release()
		return nil, fmt.Errorf("making a pty: %w", err)
	}
	t.relay = r
	signal.Notify(r.signals, unix.SIGWINCH, unix.SIGCONT)
	r.adapt()
	go r.watchSignals()
	go r.run()
	return r, nil
}

func (r *Relay) open(master *os.File) error {
	modes, err := getModes(r.t.fd)
	if err != nil {
		return err
	}
	if !canonical(modes) && (!r.t.stdin || !r.t.stdout || !r.t.foreground()) {
		// These are the passing modes of a pager or of a shell's line editor.
		modes.Iflag |= unix.ICRNL
		modes.Oflag |= unix.OPOST | unix.ONLCR
		modes.Lflag |= unix.ICANON | unix.ECHO | unix.ISIG | unix.IEXTEN
	}
	r.initial = *modes

	// Fd also takes back the O_NONBLOCK that package os gave the slave.
	if r.anchor, err = duplicate(int(r.slave.Fd())); err != nil {
		return err
	}
	if r.master, err = duplicate(int(master.Fd())); err != nil {
		return err
	}
	if r.bell, err = newBell(); err != nil {
		return err
	}
	return errors.Join(unix.SetNonblock(r.master, true), setModes(r.anchor, r.initial))
}

func (r *Relay) release() {
	for _, fd := range []*int{&r.master, &r.anchor, &r.bell} {
		if *fd >= 0 {
			unix.Close(*fd)
			*fd = -1
		}
	}
	if r.slave != nil {
		r.slave.Close()
	}
}

// Slave returns the jail's end of the pty. Close closes it, if the caller has not.
func (r *Relay) Slave() *os.File { return r.slave }

// Interrupted reports whether the user has typed the interrupt character
// through the relay. While the relay is passive, it raises SIGINT in us instead.
func (r *Relay) Interrupted() bool { return r.interrupted.Load() }

// Tap hands what the jail writes from now on to tap, filtered, and shows it only
// if tap agrees. It first shows what was written before, so a call with nil
// completes what the last tap got. A Dialog's text and keys never pass here.
// The terminal is locked during tap, which must not use it or keep its argument.
func (r *Relay) Tap(tap func(output []byte) (show bool)) {
	r.t.mu.Lock()
	defer r.t.mu.Unlock()
	if !r.t.asking {
		r.flush()
	}
	r.tap = tap
}

// Listen gives w a copy of all output, on the same terms as a tap. A second call completes what it got.
func (r *Relay) Listen(w io.Writer) {
	r.t.mu.Lock()
	defer r.t.mu.Unlock()
	if r.listener = w; !r.t.asking {
		r.flush()
	}
}

// OnInterrupt keeps the interrupt character from the jail, and calls f for each
// instead, until it is called with nil. The terminal is locked during f.
func (r *Relay) OnInterrupt(f func()) {
	r.t.mu.Lock()
	defer r.t.mu.Unlock()
	r.onInterrupt = f
}

// Close shows all output written so far, restores the terminal's modes and
// those of its screen that the jail left set, and hangs up the pty. An open Dialog fails with ErrLost. Like any write to a terminal, it
// waits while the terminal takes no output. Any goroutine may call it, any
// number of times.
func (r *Relay) Close() {
	r.once.Do(func() {
		t := r.t
		t.mu.Lock()
		r.closing = true
		ring(r.bell)
		t.mu.Unlock()
		<-r.stopped

		t.mu.Lock()
		defer t.mu.Unlock()
		for t.asking {
			t.free.Wait()
		}
		r.flush()
		_ = t.write(t.screen.undo()) // fails only after a hang-up
		t.screen = screenModes{}
		t.restore()
		t.restorer.dismiss()
		t.relay, t.restorer = nil, nil
		signal.Stop(r.signals)
		close(r.signals)
		r.release()
	})
}

func (r *Relay) watchSignals() {
	for range r.signals {
		r.t.mu.Lock()
		if !r.closing {
			ring(r.bell)
		}
		r.t.mu.Unlock()
	}
}

// run is the one loop that serves both directions. It lets go of the lock only
// while it sleeps, so whoever holds the lock knows that nothing is in flight.
func (r *Relay) run() {
	defer close(r.stopped)
	t := r.t
	t.mu.Lock()
	defer t.mu.Unlock()
	for !r.closing {
		fds := []unix.PollFd{{Fd: int32(r.bell), Events: unix.POLLIN}}
		timeout := time.Duration(-1)
		if !t.asking {
			mode, err := r.step()
			if err != nil {
				unix.Close(r.master)
				r.master = -1
				t.restore()
				return
			}
			user := unix.PollFd{Fd: int32(t.fd)}
			jail := unix.PollFd{Fd: int32(r.master), Events: unix.POLLIN}
			if len(r.in) > 0 {
				jail.Events |= unix.POLLOUT
			}
			if mode != passNothing && len(r.in) < backlog {
				user.Events = unix.POLLIN
			}
			fds = append(fds, user, jail)
			if mode != passKeys || !t.stdin || !t.stdout {
				timeout = tick
			}
		}
		t.mu.Unlock()
		_, _ = kernel.Poll(fds, timeout) // whatever woke us, step looks at everything
		if fds[0].Revents != 0 {
			hush(r.bell)
		}
		t.mu.Lock()
	}
}

// step moves what is ready. Modes follow between reading output and showing
// it, so that echo is off by the time a password prompt appears.
func (r *Relay) step() (inputMode, error) {
	if await(r.t.fd, 0, 0)&hungUp != 0 {
		return passNothing, ErrLost
	}
	if err := r.collect(4 * chunk); err != nil {
		return passNothing, err
	}
	mode := r.adapt()
	if err := r.passInput(mode); err != nil {
		return passNothing, err
	}
	return mode, r.show()
}

// resume takes the terminal again after a Dialog or a stop.
func (r *Relay) resume() {
	if r.closing || r.master < 0 || r.t.asking {
		return
	}
	r.adapt()
	ring(r.bell)
}

// collect reads about limit bytes of output, or as many as there are. A read
// that finds none first waits for those on their way through the kernel.
func (r *Relay) collect(limit int) error {
	for total := 0; total < limit; {
		n, err := r.readOutput(chunk)
		if n == 0 {
			return err
		}
		total += n
	}
	if r.out[len(r.out)-1] == '\r' {
		// Terminal.write needs to see CR and LF together.
		_, err := r.readOutput(1)
		return err
	}
	return nil
}

func (r *Relay) readOutput(size int) (int, error) {
	r.out = slices.Grow(r.out, size)
	end := len(r.out)
	n, err := unix.Read(r.master, r.out[end:end+size])
	if err != nil {
		if transient(err) {
			err = nil
		}
		return 0, err
	}
	r.out = r.out[:end+n]
	return n, nil
}

func (r *Relay) show() error {
	if len(r.out) == 0 {
		return nil
	}
	before := r.t.screen
	before.changed = slices.Clone(before.changed)
	r.filtered = r.filter.append(r.filtered[:0], r.out)
	r.out = r.out[:0]
	if r.listener != nil {
		_, _ = r.listener.Write(r.filtered) // its failures are its own
	}
	if r.tap != nil && !r.tap(r.filtered) {
		r.t.screen = before
		return nil
	}
	r.t.tellRestorer()
	return r.t.write(r.filtered)
}

// flush shows all output written so far. A hang-up is left for run to notice.
func (r *Relay) flush() {
	if r.master >= 0 {
		_ = r.collect(backlog)
		_ = r.show()
	}
}

func (r *Relay) followSize() {
	size, err := unix.IoctlGetWinsize(r.t.fd, unix.TIOCGWINSZ)
	if err == nil && *size != r.size && unix.IoctlSetWinsize(r.master, unix.TIOCSWINSZ, size) == nil {
		r.size = *size
	}
}
