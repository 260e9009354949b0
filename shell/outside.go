package shell

import (
	"cmp"
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
)

// runOutside has the supervisor run a program on the host, with the command's streams.
func (f *frame) runOutside(p permit, st *streams) error {
	var files []*os.File
	defer func() { wire.CloseAll(files) }()
	for _, fd := range st.fds[:3] {
		file, err := duplicateFD(fd)
		if fd == closedFD {
			file, err = os.OpenFile(os.DevNull, os.O_RDWR, 0)
		}
		if err != nil {
			return f.fail(statusRefused, "%v", err)
		}
		files = append(files, file)
	}
	j := jobOf(f.ctx)
	if j != nil {
		f.noteStart(firstMadeUpID + j.serial)
	}
	replies, err := f.link.request(wire.Request{Op: wire.RunOutside, Command: p.ID, Alone: j == nil && f.setup.Kind != wire.Driven}, files...)
	if err != nil {
		return err
	}
	select {
	case reply, ok := <-replies:
		if st.drain(f.ctx); !ok {
			return errNoSupervisor
		}
		return exitStatus(reply.Status)
	case <-f.ctx.Done():
		end, _ := errors.AsType[ending](context.Cause(f.ctx))
		signal := cmp.Or(end.send, end.signal, unix.SIGTERM)
		_ = f.link.tell(wire.Request{Op: wire.StopOutside, Command: p.ID, Signal: int(signal)}) // without us it is stopped too
		st.drain(f.ctx)
		return exitStatus(128 + int(signal))
	}
}
