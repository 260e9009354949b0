package supervisor

import (
	"cmp"
	"crypto/rand"
	"net"
	"os"
)

// listen gives the command a socket that leads to serve.
func (o *outfit) listen(path string, serve func(net.Conn)) {
	dir, err := openSocketDir(o.s.Config, true)
	if o.err = cmp.Or(o.err, err); err != nil {
		return
	}
	name := lentPrefix + rand.Text()
	l, err := dir.Listen(name)
	if o.err = cmp.Or(o.err, err); err != nil {
		dir.Close()
		return
	}
	// Held open, it needs no name, and so leaves none behind.
	held, err := os.OpenFile(dir.Address(name).Name, holdOnly, 0)
	dir.Remove(name)
	dir.Close()
	if o.err = cmp.Or(o.err, err); err != nil {
		l.Close()
		return
	}
	o.sockets[path] = heldPath(held)
	o.closers = append(o.closers, func() { l.Close(); held.Close() })
	go acceptAll(l, func() bool { return true }, func(conn *net.UnixConn) { serve(conn) })
}
