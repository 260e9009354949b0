package cli

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/config"
)

// loadOrHandOver loads the config. Only macOS hands calls over.
func loadOrHandOver(path string) (*config.Config, error) { return config.Load(path) }

// awaitHangUp returns 0 if a stream still has a writer after so many milliseconds.
func awaitHangUp(input *os.File, patience int) (int, error) {
	return unix.Poll([]unix.PollFd{{Fd: int32(input.Fd()), Events: unix.POLLRDHUP}}, patience)
}
