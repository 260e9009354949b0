package jail

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/seccomp"
	"github.com/unixagent/ua/jail/internal/thread"
)

// heldTool is the keeper's side of a tool's jail: a confined thread that forks
// the tool once the supervisor serves its listener.
type heldTool struct {
	release chan struct{}
	started chan error
}

func (k *keeper) holdTool(o order, streams []*os.File) ([]*os.File, error) {
	if err := k.takeStreams(o.Layers, streams); err != nil {
		return nil, err
	}
	given, err := k.makeTree(o)
	if err != nil {
		return given, err
	}
	// The keeper may be in the terminal's foreground, beside the tool.
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM} {
		if !signal.Ignored(sig) {
			withstand(sig)
		}
	}
	attr := &syscall.ProcAttr{Dir: o.Tool.Dir, Env: o.Tool.Env}
	for _, stream := range k.streams {
		attr.Files = append(attr.Files, stream.Fd())
	}
	k.tool = heldTool{release: make(chan struct{}), started: make(chan error, 1)}
	var listener int
	confined := make(chan error, 1)
	thread.Go(func() {
		var err error
		listener, err = k.confineTool(o.Protections)
		if confined <- err; err != nil {
			return
		}
		<-k.tool.release
		if k.worker, err = syscall.ForkExec(o.Tool.Path, o.Tool.Args, attr); err != nil {
			err = fmt.Errorf("starting %s in its jail: %w", o.Tool.Path, err)
		} else if !k.layers.Namespaces {
			// Unlike a process 1, the keeper would be stopped or killed with the user's job, and leave processes behind.
			_ = unix.Setpgid(0, 0) // it fails where the keeper has a session of its own
		}
		k.tool.started <- err
	})
	if err := <-confined; err != nil {
		return given, err
	}
	return append(given, os.NewFile(uintptr(listener), "listener")), nil
}

func (k *keeper) confineTool(protections []entry) (listener int, err error) {
	if k.layers.Namespaces {
		if err := k.enterView(Write, protections); err != nil {
			return -1, err
		}
	}
	if err := errors.Join(k.confineWorker(), thread.KeepCapabilities()); err != nil {
		return -1, err
	}
	filter := k.layers.filter()
	// A secret can turn up at any time, and the filter is for the whole run.
	filter.Journal, filter.Reads = true, filter.OnHost
	if filter.OnHost && k.layers.Landlock < signalABI {
		filter.SignalsUpTo = seccomp.AllSignals
	}
	return seccomp.LoadCommand(filter)
}

func (k *keeper) startTool(reports *os.File) error {
	conn, err := wire.New(reports)
	if err != nil {
		return err
	}
	close(k.tool.release)
	if err := <-k.tool.started; err != nil {
		return err
	}
	wire.CloseAll(k.streams)
	go func() {
		for {
			var status syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &status, unix.WALL|unix.WUNTRACED, nil)
			if pid == k.worker {
				_ = conn.Send(answer{Status: status}) // a supervisor that has gone ends the keeper
			} else if errors.Is(err, unix.ECHILD) {
				return
			}
		}
	}()
	return nil
}
