package seccomp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Network is a command's way out of a jail that has only a loopback. Since its
// listener tells whose call it is, no other command can borrow it.
type Network struct {
	Gate *Gate
	// Divert decides where a TCP connection leads. With nothing returned it is
	// left to the jail's own network. Otherwise serve is called, with the other
	// end of the caller's socket, or with nil if that could not be connected.
	Divert func(to netip.AddrPort, jailListens func() bool) (serve func(net.Conn), err error)
	// Resolving is told that the command is about to ask a name server.
	Resolving func()
	// HostSocket returns the host's Unix socket that a path of the jail's stands for, or "".
	HostSocket func(path string) string
}

// errNotDiverted leaves a connection to the jail.
var errNotDiverted = errors.New("not diverted")

// divert carries out a connect that leads out of the jail.
func (n *Network) divert(c *call, sockets *Sockets, socket int, address []byte) error {
	if len(address) <= familySize {
		return errNotDiverted
	}
	to, path := parseAddress(address)
	if path != "" {
		path = n.HostSocket(path)
	}
	if path == "" && !to.IsValid() {
		return errNotDiverted
	}
	domain, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN)
	kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	switch {
	case domain != int(binary.NativeEndian.Uint16(address)):
		return errNotDiverted
	case path != "":
		return connectToHost(socket, path)
	case kind == unix.SOCK_DGRAM && to.Port() == 53:
		n.Resolving()
	}
	if kind != unix.SOCK_STREAM {
		return errNotDiverted
	}
	// Programs call connect again to learn how a first call has ended.
	if _, err := unix.Getpeername(socket); err == nil {
		return errNotDiverted
	}
	serve, err := n.Divert(to, func() bool { return sockets.listensOn(c, to.Port()) })
	if serve == nil {
		return cmp.Or(err, errNotDiverted)
	}
	conn, err := n.Gate.join(socket, domain)
	serve(conn)
	return err
}

// parseAddress returns an IP address, or the path of a Unix socket. An abstract name begins with "@".
func parseAddress(address []byte) (to netip.AddrPort, path string) {
	var ip []byte
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_UNIX && address[familySize] == 0:
		return to, "@" + unix.ByteSliceToString(address[familySize+1:])
	case family == unix.AF_UNIX:
		return to, unix.ByteSliceToString(address[familySize:])
	case family == unix.AF_INET && len(address) >= unix.SizeofSockaddrInet4:
		ip = address[4:8]
	case family == unix.AF_INET6 && len(address) >= 24:
		ip = address[8:24]
	default:
		return to, ""
	}
	addr, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(address[familySize:])), ""
}

// connectToHost takes a path of any length.
func connectToHost(socket int, path string) error {
	file, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	return connectRaw(socket, pathAddress(ownDescriptor(file)))
}

// Gate is a listener on the jail's loopback that the supervisor holds. It gives
// a command's own socket, with all its options, a peer in the supervisor.
type Gate struct {
	// Listen is called once, at the first use.
	Listen func() (*net.TCPListener, error)

	mu       sync.Mutex
	listener *net.TCPListener
}

// join connects a socket to the gate. The error is the caller's: EINPROGRESS comes with a connection.
func (g *Gate) join(socket, domain int) (_ net.Conn, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener == nil {
		if g.listener, err = g.Listen(); err != nil {
			return nil, err
		}
	}
	gate := g.listener.Addr().(*net.TCPAddr).AddrPort()
	var address unix.Sockaddr = &unix.SockaddrInet4{Port: int(gate.Port()), Addr: gate.Addr().As4()}
	if domain == unix.AF_INET6 {
		_ = unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // connect reports it, if it matters
		address = &unix.SockaddrInet6{Port: int(gate.Port()), Addr: gate.Addr().As16()}
	}
	result := unix.Connect(socket, address)
	if errors.Is(result, unix.EINTR) {
		result = nil // it goes on, and has ended once it is accepted
	} else if result != nil && !errors.Is(result, unix.EINPROGRESS) {
		return nil, result
	}
	var own netip.AddrPort
	switch name, _ := unix.Getsockname(socket); name := name.(type) {
	case *unix.SockaddrInet4:
		own = netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		own = netip.AddrPortFrom(netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	}
	_ = g.listener.SetDeadline(time.Now().Add(2 * time.Second)) // Accept reports a closed one
	for {
		conn, err := g.listener.AcceptTCP()
		if err != nil {
			return nil, errors.Join(unix.ECONNABORTED, err)
		} else if conn.RemoteAddr().(*net.TCPAddr).AddrPort() == own {
			return conn, result
		}
		conn.Close() // a command has found the gate by itself
	}
}

// Close closes the listener, if there is one.
func (g *Gate) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		g.listener.Close()
	}
}
