package jail

import (
	"cmp"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// These bound a probe.
const (
	probeTime = 20 * time.Second
	probeSize = 1 << 20
)

// Probe runs a program in the jail, under the read-only grant and with no
// network, and returns its output. That is as untrusted as a command's.
func (j *Jail) Probe(c Command) ([]byte, error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer from.Close()
	if !j.layers.Namespaces {
		c.Env = j.planned().withGitCopies(c.Env)
	}
	_, process, err := j.ask(order{Op: opProbe, Tool: c}, to)
	if to.Close(); err != nil {
		return nil, err
	}
	defer wire.CloseAll(process)
	defer func() { _ = unix.PidfdSendSignal(int(process[0].Fd()), unix.SIGKILL, nil, 0) }() // it has mostly ended
	if err := from.SetReadDeadline(time.Now().Add(probeTime)); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(from, probeSize))
}

// probe starts a program and gives its pidfd. The reaper collects it.
func (k *keeper) probe(c Command, output *os.File) ([]*os.File, error) {
	defer output.Close()
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	var pidfd int
	err = thread.Run(func() error {
		if k.layers.Namespaces {
			if err := joinView(k.views[0]); err != nil {
				return err
			}
		}
		read, err := k.confineToRead()
		if read != nil {
			defer read.Close()
			err = cmp.Or(err, ll.LandlockRestrictSelf(int(read.Fd()), 0))
		}
		if k.layers.OnHost() {
			err = cmp.Or(err, seccomp.LoadProbe())
		}
		if err := errors.Join(err, thread.KeepCapabilities()); err != nil {
			return err
		}
		_, err = syscall.ForkExec(c.Path, c.Args, &syscall.ProcAttr{
			Dir: c.Dir, Env: c.Env, Files: []uintptr{null.Fd(), output.Fd(), null.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true, PidFD: &pidfd},
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return []*os.File{os.NewFile(uintptr(pidfd), "probe")}, nil
}
