package jail

import (
	"os"
	"syscall"

	"github.com/unixagent/ua/jail/internal/thread"
)

// startPowerless starts a job of the companion with a socket, and with no
// capability even for root, so that it can do to a file only what a command can.
func startPowerless(path string, socket *os.File, args ...string) (process *os.Process, err error) {
	err = thread.Run(func() error {
		if err := thread.ForbidGains(false); err != nil {
			return err
		} else if err := thread.KeepCapabilities(); err != nil {
			return err
		}
		process, err = os.StartProcess(path, append([]string{path}, args...), &os.ProcAttr{
			Dir: "/", Env: []string{}, Files: []*os.File{nil, nil, nil, socket},
			Sys: &syscall.SysProcAttr{Setsid: true}, // Ctrl-C and Ctrl-Z are not for it
		})
		return err
	})
	return process, err
}
