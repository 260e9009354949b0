package jail

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seatbelt"
)

// The names under which ua starts itself again.
const (
	KeeperName = "ua-keeper"
	WorkerName = "ua-worker"
)

const supervisorFD, workerFD = 3, 4

type answer struct {
	Error  string
	Worker int
	Status syscall.WaitStatus
}

// Named takes a role from the first argument, since sandbox-exec cannot give a program a name.
func Named(args []string) []string {
	if len(args) > 1 && (args[1] == WorkerName || args[1] == KeeperName) {
		return args[1:]
	}
	return args
}

// Keep leads the jail's session, outside the profile. It starts the worker, tells how that
// ended, and ends the session when the supervisor hangs up. With arguments it is the self-check's probe.
func Keep() error {
	if args := Named(os.Args)[1:]; len(args) > 0 {
		return seatbelt.Probe(args, os.Stdout)
	}
	conn, err := inherit()
	if err != nil {
		return err
	}
	var c Command
	if _, err := conn.Receive(&c); err != nil {
		return err
	}
	attr := &syscall.ProcAttr{Files: []uintptr{0, 1, 2, workerFD}, Sys: &syscall.SysProcAttr{Setpgid: true}}
	for fd := range 3 {
		if !attr.Sys.Foreground && term.IsTerminal(fd) {
			attr.Sys.Foreground, attr.Sys.Ctty = true, fd
		}
	}
	worker, err := syscall.ForkExec(c.Path, c.Args, attr)
	if err != nil {
		return conn.Send(answer{Error: c.Path + ": " + err.Error()})
	}
	// Only now, or the worker would inherit it.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	for _, fd := range attr.Files {
		unix.Close(int(fd)) // the other ends must see when the shell closes them
	}
	_ = conn.Send(answer{Worker: worker}) // a supervisor that has gone shows in the Receive
	go func() {
		var a answer
		for {
			if _, err := syscall.Wait4(worker, &a.Status, 0, nil); !errors.Is(err, unix.EINTR) {
				break
			}
		}
		_ = conn.Send(a)
	}()
	_, _ = conn.Receive(&c)
	if confined := c.Args[1] != WorkerName; confined {
		endAll(os.Getpid())
	}
	return nil
}

func inherit() (*wire.Conn, error) {
	if err := kernel.CloseInheritedOnExec(); err != nil {
		return nil, err
	}
	return wire.New(os.NewFile(supervisorFD, "supervisor"))
}
