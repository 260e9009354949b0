package jail

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/jail/internal/seccomp"
)

// Network is a command's way out. The jail fills in its Gate.
type Network = seccomp.Network

// socketKind is a socket that the keeper makes in the jail's network.
type socketKind uint8

const (
	gateSocket socketKind = iota + 1
	nameServerSocket
	streamSocket4
	streamSocket6
)

func newSocket(kind socketKind) ([]*os.File, error) {
	domain, style, port := unix.AF_INET, unix.SOCK_STREAM, 0
	switch kind {
	case nameServerSocket:
		style, port = unix.SOCK_DGRAM, 53
	case streamSocket6:
		domain = unix.AF_INET6
	}
	fd, err := unix.Socket(domain, style|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if style == unix.SOCK_STREAM {
		// A loopback has no congestion, and BBR's pacing halves a download's rate on it.
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // without it, it is only slower
	}
	if kind == gateSocket || kind == nameServerSocket {
		err = unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	}
	if err == nil && kind == gateSocket {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	return []*os.File{os.NewFile(uintptr(fd), "socket")}, err
}

// inNetwork turns a socket of the jail's into one of package net's.
func inNetwork[T any](j *Jail, kind socketKind, take func(*os.File) (T, error)) (none T, _ error) {
	_, files, err := j.ask(order{Op: opSocket, Socket: kind})
	if err != nil {
		return none, fmt.Errorf("making a socket in the jail: %w", err)
	}
	defer files[0].Close()
	return take(files[0])
}

func (j *Jail) listenAtGate() (*net.TCPListener, error) {
	l, err := inNetwork(j, gateSocket, net.FileListener)
	listener, _ := l.(*net.TCPListener)
	return listener, err
}

// ListenForNames returns the socket that the jail's resolvers ask.
func (j *Jail) ListenForNames() (net.PacketConn, error) {
	return inNetwork(j, nameServerSocket, net.FilePacketConn)
}

// DialLoopback connects to a server on the jail's loopback, by IPv4 or else IPv6.
func (j *Jail) DialLoopback(port int) (net.Conn, error) {
	dial := func(kind socketKind, address unix.Sockaddr) (net.Conn, error) {
		return inNetwork(j, kind, func(f *os.File) (net.Conn, error) {
			patience := unix.NsecToTimeval(int64(10 * time.Second))
			err := unix.SetsockoptTimeval(int(f.Fd()), unix.SOL_SOCKET, unix.SO_SNDTIMEO, &patience)
			for tries := 0; tries == 0 && err == nil || errors.Is(err, unix.EINTR); tries++ {
				err = unix.Connect(int(f.Fd()), address)
			}
			if err != nil {
				return nil, err
			}
			return net.FileConn(f)
		})
	}
	conn, err := dial(streamSocket4, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	if errors.Is(err, unix.ECONNREFUSED) {
		if conn, err := dial(streamSocket6, &unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16(), Port: port}); err == nil {
			return conn, nil
		}
	}
	return conn, err
}
