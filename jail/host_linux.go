package jail

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// realTmp is /tmp with its links resolved.
const realTmp = "/tmp"

// Named returns a process's arguments with the name of its role first.
func Named(args []string) []string { return args }

// Seatbelt tells macOS's jail, in which one profile holds all commands.
func (Layers) Seatbelt() bool { return false }

// OnWSL tells Windows's Linux. A kernel of the user's own may have any name.
func OnWSL() bool {
	var name unix.Utsname
	_ = unix.Uname(&name) // it cannot fail
	return isWSLRelease(unix.ByteSliceToString(name.Release[:])) || unix.Access(interopDir, unix.F_OK) == nil
}

func probeWSL() (*wsl, error) {
	if !OnWSL() {
		return nil, nil
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, fmt.Errorf("finding the Windows drives, to keep them out of the jail: %w", err)
	}
	return parseWSL(string(mounts)), nil
}
