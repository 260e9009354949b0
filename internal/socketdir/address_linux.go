package socketdir

import (
	"fmt"
	"net"
)

// Address stays valid while the directory is open. macOS has no such path.
func (d Dir) Address(name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", d.Fd(), name)}
}
