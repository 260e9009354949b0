package netproxy

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"syscall"

	"github.com/things-go/go-socks5/statute"
)

const socksVersion = statute.VersionSocks5

// serveSOCKS serves one CONNECT. A failed write shows in the next read.
func (p *Proxy) serveSOCKS(ctx context.Context, client buffered, c Client) {
	offer, err := statute.ParseMethodRequest(client)
	if err != nil {
		return
	}
	// The kernel tells who the client is, so it needs no password.
	if !slices.Contains(offer.Methods, statute.MethodNoAuth) {
		_, _ = client.Write([]byte{socksVersion, statute.MethodNoAcceptable})
		return
	}
	_, _ = client.Write([]byte{socksVersion, statute.MethodNoAuth})
	reply := func(code byte) {
		_, _ = client.Write(statute.Reply{Version: socksVersion, Response: code, BndAddr: statute.AddrSpec{AddrType: statute.ATYPIPv4, IP: net.IPv4zero}}.Bytes())
	}
	request, err := statute.ParseRequest(client)
	if err != nil || request.Command != statute.CommandConnect {
		reply(statute.RepCommandNotSupported)
		return
	}
	host := request.DstAddr.FQDN
	if request.DstAddr.AddrType != statute.ATYPDomain {
		host = request.DstAddr.IP.String()
	}
	var t *tunnel
	d, err := p.destination(host, strconv.Itoa(request.DstAddr.Port), c)
	if err == nil {
		t, err = p.open(ctx, d, c)
	}
	switch {
	case err == nil:
		reply(statute.RepSuccess)
		t.carry(ctx, client)
	case errors.As(err, new(*Refusal)):
		reply(statute.RepRuleFailure)
	case errors.Is(err, syscall.ECONNREFUSED):
		reply(statute.RepConnectionRefused)
	default:
		reply(statute.RepHostUnreachable)
	}
}
