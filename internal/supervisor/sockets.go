package supervisor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/wire"
)

// socketDir holds a socket for each shared supervisor. It lies in ua's data,
// which every jail hides. A socket that nobody listens on means nothing.
type socketDir struct{ *os.File }

func openSocketDir(c *config.Config, create bool) (socketDir, error) {
	// A home on NFS is shared by machines that cannot reach each other's sockets.
	machine, err := os.Hostname()
	path := filepath.Join(c.DataDir, "jails", machine)
	if err == nil && create {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return socketDir{}, err
	}
	dir, err := os.Open(path)
	return socketDir{dir}, err
}

// address is short, whatever the directory's path: the kernel takes 108 bytes.
func (d socketDir) address(name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", d.Fd(), name)}
}

func (d socketDir) dial(name string) (*wire.Conn, error) {
	sock, err := net.DialUnix("unix", nil, d.address(name))
	if err != nil {
		return nil, err
	}
	return wire.Over(sock), nil
}

// locked keeps other processes from making or removing a socket meanwhile.
func (d socketDir) locked(f func() error) error {
	for {
		if err := unix.Flock(int(d.Fd()), unix.LOCK_EX); err == nil {
			break
		} else if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	defer func() { _ = unix.Flock(int(d.Fd()), unix.LOCK_UN) }() // it is open
	return f()
}

// dialOrClear is dial, and removes a socket that a crash has left. The caller holds the lock.
func (d socketDir) dialOrClear(name string) (*wire.Conn, error) {
	conn, err := d.dial(name)
	if errors.Is(err, unix.ECONNREFUSED) {
		d.remove(name)
	}
	return conn, err
}

func (d socketDir) listen(name string) (*net.UnixListener, error) {
	l, err := net.ListenUnix("unix", d.address(name))
	if err == nil {
		l.SetUnlinkOnClose(false)
	}
	return l, err
}

func (d socketDir) remove(name string) { _ = unix.Unlinkat(int(d.Fd()), name, 0) } // a dead socket does no harm
