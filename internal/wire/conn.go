// Package wire carries messages and descriptors between ua's processes. It
// trusts neither peer: a frame's size and its descriptors are bounded.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"reflect"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

const (
	// maxFrame is above the kernel's limit for a program's arguments.
	maxFrame = 16 << 20
	maxFiles = 8
	header   = 4
)

// ErrTooLarge is the error for a message that does not fit in a frame.
var ErrTooLarge = errors.New("message too large")

// Conn is one end of a socket pair. Any goroutine may send; one may receive.
type Conn struct {
	sock    *net.UnixConn
	sending sync.Mutex
}

// Pair returns a connection and the descriptor of its other end.
func Pair() (*Conn, *os.File, error) {
	fds, err := kernel.Socketpair()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	peer := os.NewFile(uintptr(fds[1]), "peer")
	conn, err := New(os.NewFile(uintptr(fds[0]), "wire"))
	if err != nil {
		peer.Close()
		return nil, nil, err
	}
	return conn, peer, nil
}

// New takes over f, which is one end of a pair.
func New(f *os.File) (*Conn, error) {
	defer f.Close()
	generic, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	sock, ok := generic.(*net.UnixConn)
	if !ok {
		generic.Close()
		return nil, errors.New("not a Unix socket")
	}
	return &Conn{sock: sock}, nil
}

// Over returns the connection that runs over a socket.
func Over(sock *net.UnixConn) *Conn { return &Conn{sock: sock} }

// Send writes one message with copies of files.
func (c *Conn) Send(message any, files ...*os.File) error {
	frame := encode(make([]byte, header, 256), reflect.ValueOf(message))
	if len(frame)-header > maxFrame {
		return ErrTooLarge
	}
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-header))
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, f := range files {
			fds[i] = int(f.Fd())
		}
		rights = unix.UnixRights(fds...)
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	n, _, err := c.sock.WriteMsgUnix(frame, rights, nil)
	if err == nil && n < len(frame) {
		_, err = c.sock.Write(frame[n:])
	}
	return err
}

// Receive reads one message into the zero value that message points to. The
// caller owns the files.
func (c *Conn) Receive(message any) ([]*os.File, error) {
	var size [header]byte
	n, fds, err := kernel.Receive(c.sock, size[:], maxFiles)
	if err != nil {
		return nil, err
	}
	var files []*os.File
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "passed"))
	}
	if _, err = io.ReadFull(c.sock, size[n:]); err == nil {
		err = c.read(binary.LittleEndian.Uint32(size[:]), message)
	}
	if err != nil {
		CloseAll(files)
		return nil, err
	}
	return files, nil
}

func (c *Conn) read(size uint32, message any) error {
	if size > maxFrame {
		return fmt.Errorf("%w: %d bytes", ErrTooLarge, size)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(c.sock, frame)
	if err == nil {
		_, err = decode(frame, reflect.ValueOf(message).Elem())
	}
	return err
}

// HungUp tells whether the other end has been closed.
func (c *Conn) HungUp() bool { return kernel.HungUp(c.sock) }

// Close ends the connection, and a Receive that waits on it.
func (c *Conn) Close() error { return c.sock.Close() }

// CloseAll closes the files that came with a message.
func CloseAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
