package terminal

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// ErrSilence tells that no key came in time.
var ErrSilence = errors.New("no answer")

const (
	// quiet is how long the keyboard must rest before a Dialog begins.
	quiet = 100 * time.Millisecond
	// trailing is how long Discard waits for each character.
	trailing = 50 * time.Millisecond
)

// Dialog is the sole use of the terminal, for one goroutine to ask a question.
type Dialog struct {
	t        *Terminal
	ctx      context.Context
	patience time.Duration
	device   int  // holds the lock among processes, or is -1
	drawn    bool // clearTheWay has been sent

	decoder   keyDecoder
	unread    []byte
	gap       time.Duration // of silence before unread[0]
	lastInput time.Time
	lastKey   time.Time
}

// Dialog waits its turn behind other dialogs, shows the output written so far,
// and stops the relay both ways. It throws input away until the keyboard is
// quiet, and leaves the cursor on a fresh line. The Dialog fails with
// ErrSilence after patience without a key, unless that is zero.
func (t *Terminal) Dialog(ctx context.Context, patience time.Duration) (*Dialog, error) {
	if !t.foreground() {
		return nil, ErrBackground
	}
	select {
	case t.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	d := &Dialog{t: t, ctx: ctx, patience: patience, device: openDevice(t.fd), lastKey: time.Now()}
	if err := d.begin(); err != nil {
		d.unread = nil
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Dialog) begin() error {
	// Under make -j several of us share the terminal, and a key meant for the
	// question of one must not answer another's.
	for d.device >= 0 && transient(unix.Flock(d.device, unix.LOCK_EX|unix.LOCK_NB)) {
		if err := d.expired(); err != nil {
			return err
		}
		time.Sleep(tick)
	}
	t := d.t
	t.mu.Lock()
	t.asking = true
	if t.relay != nil {
		t.relay.flush()
	}
	t.mu.Unlock()
	if err := d.hold(); err != nil {
		return err
	}

	// Stale input is decoded, not flushed, so that we know if it ends in the
	// middle of a paste or a sequence.
	d.lastKey = time.Now()
	for {
		if ok, err := d.fill(quiet); err != nil {
			return err
		} else if !ok {
			break
		}
		for len(d.unread) > 0 {
			d.decode()
		}
	}
	d.lastKey, d.drawn = time.Now(), true
	_, err := d.Write([]byte(clearTheWay))
	return err
}

func (d *Dialog) expired() error {
	if err := d.ctx.Err(); err != nil {
		return err
	}
	if d.patience > 0 && time.Since(d.lastKey) > d.patience {
		return ErrSilence
	}
	return nil
}

// hold checks that the terminal is still ours, and keeps it raw.
func (d *Dialog) hold() error {
	t := d.t
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.relay != nil && t.relay.closing {
		return ErrLost
	}
	if !t.foreground() {
		return ErrBackground
	}
	_, err := t.makeRaw()
	return err
}

// fill reports whether there is unread input within limit.
func (d *Dialog) fill(limit time.Duration) (bool, error) {
	for deadline := time.Now().Add(limit); len(d.unread) == 0; {
		if err := d.expired(); err != nil {
			return false, err
		}
		if err := d.hold(); err != nil {
			return false, err
		}
		left := time.Until(deadline)
		if await(d.t.fd, unix.POLLIN, min(left, tick)) == 0 {
			if left <= 0 {
				return false, nil
			}
			continue
		}
		buf := make([]byte, chunk)
		n, err := d.t.read(buf)
		if err != nil && !transient(err) {
			return false, err
		}
		if n > 0 {
			d.unread, d.gap, d.lastInput = buf[:n], time.Since(d.lastInput), time.Now()
		}
	}
	return true, nil
}

func (d *Dialog) decode() (Key, bool) {
	key, ok := d.decoder.next(d.unread[0], d.gap)
	d.unread, d.gap = d.unread[1:], 0
	return key, ok
}

// ReadKey waits for the next key.
func (d *Dialog) ReadKey() (Key, error) {
	for {
		if ok, err := d.fill(time.Second); err != nil {
			return Key{}, err
		} else if !ok {
			continue
		}
		if key, ok := d.decode(); ok {
			if key.Sequence == "" {
				d.lastKey = time.Now()
			}
			return key, nil
		}
	}
}

// Discard drops those bytes of rest that come, in order, on the heels of the
// last key. Other input is kept.
func (d *Dialog) Discard(rest string) {
	for i := range len(rest) {
		if ok, _ := d.fill(trailing); !ok {
			return
		}
		if d.unread[0] == rest[i] {
			d.unread = d.unread[1:]
		}
	}
}

// Write shows p unfiltered. Its lines must end in CR LF.
func (d *Dialog) Write(p []byte) (int, error) {
	d.t.mu.Lock()
	defer d.t.mu.Unlock()
	if err := d.t.write(p); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Size returns the terminal's size, or the usual one if it does not say.
func (d *Dialog) Size() (columns, rows int) {
	size, err := unix.IoctlGetWinsize(d.t.fd, unix.TIOCGWINSZ)
	if err != nil || size.Col == 0 || size.Row == 0 {
		return 80, 24
	}
	return int(size.Col), int(size.Row)
}

// Close gives the terminal back. Input that followed the answer goes to the relay.
func (d *Dialog) Close() {
	t := d.t
	t.mu.Lock()
	if d.drawn {
		_ = t.write(t.screen.afterDialog()) // fails only after a hang-up
	}
	t.asking = false
	if r := t.relay; r != nil && !r.closing && r.master >= 0 {
		if t.stdin {
			r.in = append(r.in, d.unread...)
		}
		r.resume()
	} else {
		t.restore()
	}
	t.free.Broadcast()
	t.mu.Unlock()
	if d.device >= 0 {
		unix.Close(d.device)
	}
	<-t.turn
}
