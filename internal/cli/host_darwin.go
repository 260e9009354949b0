package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/lima"
	"github.com/unixagent/ua/jail"
)

// loadOrHandOver becomes limactl if the config names a VM.
func loadOrHandOver(path string) (*config.Config, error) {
	c, err := config.Load(path)
	if err != nil || c.Sandbox.LimaInstance == "" {
		return c, err
	}
	dir, err := unix.Getwd()
	if err != nil {
		return nil, fmt.Errorf("finding the current directory: %w", err)
	}
	args := os.Args[1:]
	if jail.IsShell(filepath.Base(os.Args[0])) && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		args = append([]string{"sh"}, args...) // a script's name, and no subcommand
	}
	cmd, err := lima.Command(context.Background(), c.Sandbox.LimaInstance, args, dir, term.IsTerminal(0) && term.IsTerminal(1))
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("starting %s: %w", cmd.Path, unix.Exec(cmd.Path, cmd.Args, os.Environ()))
}

// awaitHangUp asks kqueue, which tells of the end while there is still something to read.
func awaitHangUp(input *os.File, patience int) (int, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return -1, err
	}
	defer unix.Close(queue)
	watch := []unix.Kevent_t{{Ident: uint64(input.Fd()), Filter: unix.EVFILT_READ, Flags: unix.EV_ADD | unix.EV_CLEAR}}
	var events [1]unix.Kevent_t
	for end := time.Now().Add(time.Duration(patience) * time.Millisecond); ; watch = nil {
		left := unix.NsecToTimespec(int64(max(0, time.Until(end))))
		if n, err := unix.Kevent(queue, watch, events[:], &left); n <= 0 || events[0].Flags&(unix.EV_EOF|unix.EV_ERROR) != 0 {
			return n, err
		}
	}
}
