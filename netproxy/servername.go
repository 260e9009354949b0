package netproxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
)

// isTLS tells the first byte of a TLS record of any kind, since a server may skip some before the hello.
func isTLS(first byte) bool { return first >= 20 && first <= 24 }

// checkServerName reads a TLS client's hello and returns its bytes. It refuses
// one that names another server than host: behind a CDN that would be a way to any site.
func checkServerName(client net.Conn, host string) ([]byte, error) {
	var seen bytes.Buffer
	var hello *tls.ClientHelloInfo
	_ = tls.Server(eavesdropped{client, io.TeeReader(io.LimitReader(client, maxHead), &seen)}, &tls.Config{
		GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = info
			return nil, errors.ErrUnsupported
		},
	}).Handshake() // it always fails
	if hello == nil {
		return nil, &Refusal{Rule: "server-name", Reason: "it began like TLS, but sent no hello that can be read"}
	}
	if name, _ := CanonicalHost(hello.ServerName); hello.ServerName != "" && name != host {
		return nil, &Refusal{Rule: "server-name", Reason: fmt.Sprintf("its TLS hello names another server, %.253q; connect to that name instead", hello.ServerName)}
	}
	return seen.Bytes(), nil
}

// eavesdropped is a connection that is read and never answered.
type eavesdropped struct {
	net.Conn
	from io.Reader
}

func (e eavesdropped) Read(p []byte) (int, error) { return e.from.Read(p) }
func (eavesdropped) Write(p []byte) (int, error)  { return len(p), nil }
