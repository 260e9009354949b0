package seccomp

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// getpid tells ps its id on the host, because it gives up unless /proc has an
// entry of that number. Any other program may signal itself, and gets its own.
func getpid(c *call, _ Handlers) (int, error) {
	status, err := os.ReadFile(c.procPath("status"))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\nNStgid:")
	line, _, _ := strings.Cut(rest, "\n")
	ids := strings.Fields(line) // from the outermost namespace to its own
	if len(ids) == 0 {
		return 0, unix.ENOSYS
	}
	if strings.HasPrefix(string(status), "Name:\tps\n") {
		return strconv.Atoi(ids[0])
	}
	return strconv.Atoi(ids[len(ids)-1])
}
