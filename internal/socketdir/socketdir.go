// Package socketdir keeps sockets in ua's data, which every jail hides. A socket that nobody listens on means nothing.
package socketdir

import (
	"errors"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
)

// Dir is this machine's part of a directory.
type Dir struct{ *os.File }

// Open makes it first if told to.
func Open(parent string, create bool) (Dir, error) {
	// A home on NFS is shared by machines that cannot reach each other's sockets.
	machine, err := os.Hostname()
	path := filepath.Join(parent, machine)
	if err == nil && create {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return Dir{}, err
	}
	dir, err := os.Open(path)
	return Dir{dir}, err
}

// at gives use an address that is short, whatever the directory's path: the kernel takes about 100 bytes.
func (d Dir) at(name string, use func(*net.UnixAddr) error) error {
	dir, release, err := kernel.Reach(int(d.Fd()))
	if err != nil {
		return err
	}
	defer release()
	return use(&net.UnixAddr{Net: "unix", Name: dir + "/" + name})
}

// Connect is Dial for a socket that does not speak wire.
func (d Dir) Connect(name string) (sock *net.UnixConn, err error) {
	err = d.at(name, func(address *net.UnixAddr) (err error) {
		sock, err = net.DialUnix("unix", nil, address)
		return err
	})
	return sock, err
}

func (d Dir) Dial(name string) (*wire.Conn, error) {
	sock, err := d.Connect(name)
	if err != nil {
		return nil, err
	}
	return wire.Over(sock), nil
}

// Locked keeps other processes from making or removing a socket meanwhile.
func (d Dir) Locked(f func() error) error {
	if err := datafile.Lock(d.File, unix.LOCK_EX); err != nil {
		return err
	}
	defer func() { _ = datafile.Lock(d.File, unix.LOCK_UN) }() // it is open
	return f()
}

// DialOrClear is dial, and removes a socket that a crash has left. The caller holds the lock.
func (d Dir) DialOrClear(name string) (*wire.Conn, error) {
	conn, err := d.Dial(name)
	if errors.Is(err, unix.ECONNREFUSED) {
		d.Remove(name)
	}
	return conn, err
}

func (d Dir) Listen(name string) (l *net.UnixListener, err error) {
	err = d.at(name, func(address *net.UnixAddr) (err error) {
		l, err = net.ListenUnix("unix", address)
		return err
	})
	if err == nil {
		l.SetUnlinkOnClose(false)
	}
	return l, err
}

func (d Dir) Remove(name string) { _ = unix.Unlinkat(int(d.Fd()), name, 0) } // a dead socket does no harm

func (d Dir) Rename(from, to string) error { return unix.Renameat(int(d.Fd()), from, int(d.Fd()), to) }
