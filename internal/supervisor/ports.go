package supervisor

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// outputGrace is how long a caller's pipe stays open for the jobs of a call
// that has returned. A caller that reads to the end would otherwise wait for a server.
const outputGrace = time.Second

// ports stand between a caller's streams and a shared jail. Output goes through
// a pipe of ours, so that a job can outlive the caller's. And no file of the
// caller's enters the jail, where it would be a way around the mounts.
type ports struct {
	forJail [3]*os.File
	remarks *os.File
	master  *os.File // of the call's pty, if it has one

	heard   *overheard
	outlets []*outlet
	gate    sync.RWMutex // locked while output is held back
	copying sync.WaitGroup
	rewind  func() // puts the caller's input where the call stopped reading
}

// open takes over the caller's streams.
func (p *ports) open(streams []*os.File, files jail.Files) (err error) {
	var infos [3]fs.FileInfo
	for i, stream := range streams {
		if infos[i], err = stream.Stat(); err != nil {
			wire.CloseAll(streams)
			return err
		}
	}
	for i, stream := range streams {
		var failed error
		switch mode := infos[i].Mode(); {
		case mode&fs.ModeCharDevice != 0 && term.IsTerminal(int(stream.Fd())):
			p.forJail[i] = stream
		case isNull(infos[i]):
			stream.Close()
			p.forJail[i], failed = files.OpenNull()
		case i == 0 && mode&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
			p.forJail[i] = stream
		case i == 0:
			p.forJail[i], failed = p.feed(stream)
		case i == 2 && os.SameFile(infos[1], infos[2]): // one pipe keeps their order
			stream.Close()
			p.forJail[i] = p.forJail[1]
		default:
			p.forJail[i], failed = p.addOutlet(stream, mode.IsRegular())
		}
		err = errors.Join(err, failed)
	}
	p.remarks = p.forJail[2]
	return err
}

func isNull(info fs.FileInfo) bool {
	return info.Mode()&fs.ModeCharDevice != 0 && info.Sys().(*syscall.Stat_t).Rdev == kernel.NullDevice
}

// handedOver lets go of what the worker now has.
func (p *ports) handedOver() {
	for _, f := range p.forJail {
		if f != p.remarks {
			f.Close()
		}
	}
}

// feed pipes a file in. It reads ahead, so it leaves the file's offset alone until the end.
func (p *ports) feed(file *os.File) (*os.File, error) {
	from, to, err := pipeForJail(0)
	if err != nil {
		file.Close()
		return nil, err
	}
	unread, err := unix.FcntlInt(from.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		closeFiles(file, from, to)
		return nil, err
	}
	start, seekErr := file.Seek(0, io.SeekCurrent)
	var source io.Reader = file
	if seekErr == nil {
		source = io.NewSectionReader(file, start, 1<<62)
	}
	fed := make(chan int64, 1)
	go func() {
		n, _ := io.Copy(struct{ io.Writer }{to}, source) // closing the pipe is the end of input, whatever the cause
		to.Close()
		fed <- n
	}()
	p.rewind = sync.OnceFunc(func() {
		defer file.Close()
		defer unix.Close(unread)
		if to.Close(); seekErr == nil {
			n := <-fed
			left, _ := unix.IoctlGetInt(unread, unreadBytes)
			_, _ = file.Seek(start+n-int64(left), io.SeekStart) // it could seek before
		}
	})
	return from, nil
}

// pipeForJail returns a pipe of which one end blocks, as programs expect, and ours does not.
func pipeForJail(jailsEnd int) (from, to *os.File, err error) {
	var fds [2]int
	if err := pipe(fds[:]); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_ = unix.SetNonblock(fds[1-jailsEnd], true) // it is open
	return os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe"), nil
}

// outlet is one of a caller's output streams.
type outlet struct {
	from, to *os.File
	gate     *sync.RWMutex
	isFile   bool
	detached atomic.Bool
	drain    func()
}

func (p *ports) addOutlet(stream *os.File, isFile bool) (*os.File, error) {
	from, to, err := pipeForJail(1)
	if err != nil {
		stream.Close()
		return nil, err
	}
	o := &outlet{from: from, to: stream, gate: &p.gate, isFile: isFile}
	o.drain, p.outlets = p.heard.copy(o, from), append(p.outlets, o)
	return to, nil
}

// Write breaks the jail's pipe when the caller's breaks, but not for a job: a
// server would die of its next log line.
func (o *outlet) Write(data []byte) (int, error) {
	o.gate.RLock()
	o.gate.RUnlock() //nolint:staticcheck // only the wait matters
	n, err := o.to.Write(data)
	if o.detached.Load() {
		return len(data), nil
	} else if err != nil {
		o.from.Close()
	}
	return n, err
}

// hold keeps output back until resume is called.
func (p *ports) hold() (resume func()) {
	p.gate.Lock()
	return p.gate.Unlock
}

// drain delivers the output so far, unless the caller goes first.
func (p *ports) drain(callerGone <-chan struct{}) {
	if p.rewind != nil {
		p.rewind()
	}
	p.remarks.Close()
	drained := make(chan struct{}, len(p.outlets))
	for _, o := range p.outlets {
		p.copying.Go(func() {
			o.drain()
			drained <- struct{}{}
			if o.detached.Store(true); !o.isFile {
				defer time.AfterFunc(outputGrace, func() { o.to.Close() }).Stop()
			}
			_, _ = io.Copy(o, o.from) // until the last job has ended
			o.to.Close()
		})
	}
	for range p.outlets {
		select {
		case <-drained:
		case <-callerGone:
		}
	}
}

// detach discards what jobs write to the call's terminal once its client has gone.
func (p *ports) detach(callerGone <-chan struct{}) {
	if p.master != nil {
		go func() {
			<-callerGone
			_, _ = io.Copy(io.Discard, p.master)
		}()
	}
}

// close gives the last output a moment, and lets go of everything.
func (p *ports) close() {
	closeFiles(p.forJail[:]...)
	copied := make(chan struct{})
	go func() {
		p.copying.Wait()
		close(copied)
	}()
	select {
	case <-copied:
	case <-time.After(outputGrace):
	}
	if p.master.Close(); p.rewind != nil {
		p.rewind()
	}
	for _, o := range p.outlets {
		closeFiles(o.from, o.to)
	}
}
