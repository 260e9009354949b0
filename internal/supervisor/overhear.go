package supervisor

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// overheard keeps the head and the tail of a script's output. Without root no
// kernel tells of a denied call, so the errors that programs print are the lead.
type overheard struct {
	mu         sync.Mutex
	head, tail []byte
	// settle returns once all that was written so far has come by.
	settle []func()
}

const overheardSize = 32 << 10

func (o *overheard) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := min(len(data), overheardSize-len(o.head))
	if o.head = append(o.head, data[:n]...); len(o.tail) > 2*overheardSize {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-overheardSize:]...)
	}
	o.tail = append(o.tail, data[max(n, len(data)-overheardSize):]...)
	return len(data), nil
}

func (o *overheard) forget() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.head, o.tail = o.head[:0], o.tail[:0]
}

func (o *overheard) text() string {
	for _, settle := range o.settle {
		settle()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.head) + string(o.tail)
}

// copy is copyOutput, and listens in. It is called, and drained, between scripts.
func (o *overheard) copy(to io.Writer, from *os.File) (drain func()) {
	to = io.MultiWriter(o, to)
	stop, settled := copyOutput(to, from), false
	o.settle = append(o.settle[max(0, len(o.settle)-1):], func() { // a call has two streams
		if !settled {
			stop()
			stop = copyOutput(to, from)
		}
	})
	return func() {
		settled = true
		stop()
	}
}

// overhear leads a lone shell's errors past us, with its output if that goes the same way.
func (s *Session) overhear(streams [3]*os.File) (_ [3]*os.File, err error) {
	if s.relay != nil {
		s.relay.Listen(&s.heard)
		s.heard.settle = append(s.heard.settle, func() { s.relay.Listen(&s.heard) })
	}
	info, err := streams[2].Stat()
	if err != nil || streams[2] != os.Stderr || term.IsTerminal(2) || isNull(info) || !s.jail().Layers().Confines() {
		return streams, nil
	}
	// On descriptor 2 itself, a broken pipe would end ua.
	fd, dupErr := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 0)
	from, to, err := pipeForJail(1)
	if err = errors.Join(dupErr, err); err != nil {
		return streams, err
	}
	if out, err := streams[1].Stat(); err == nil && os.SameFile(info, out) {
		streams[1] = to
	}
	streams[2] = to
	s.drainErrors = s.heard.copy(breaking{s.terminal.Output(os.NewFile(uintptr(fd), "stderr")), from}, from)
	return streams, nil
}

// breaking breaks the jail's pipe when the caller's breaks.
type breaking struct {
	to   io.Writer
	from *os.File
}

func (b breaking) Write(data []byte) (int, error) {
	n, err := b.to.Write(data)
	if err != nil {
		b.from.Close()
	}
	return n, err
}
