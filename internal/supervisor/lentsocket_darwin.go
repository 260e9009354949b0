package supervisor

import (
	"cmp"
	"errors"
	"net"
)

// listen refuses, since a profile that opened a socket would open it to every command.
func (o *outfit) listen(string, func(net.Conn)) {
	o.err = cmp.Or(o.err, errors.New("on macOS your SSH agent and signing key cannot be lent to one command; run it yourself, or set sandbox.lima_instance"))
}
