package netproxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

func upstreamFor(scheme string, d Destination, c Client) (*url.URL, error) {
	if c.Upstream == nil || isLocalhost(d.Host) {
		return nil, nil
	}
	upstream, err := c.Upstream(&url.URL{Scheme: scheme, Host: d.String()})
	if err != nil {
		return nil, errors.New("the user's own proxy setting cannot be used") // the cause may quote its password
	}
	return upstream, nil
}

func addressOf(upstream *url.URL) string {
	return net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), defaultPort(upstream.Scheme), "1080"))
}

// through asks the user's own proxy, at the other end of conn, for a tunnel. It closes conn if that fails.
func (p *Proxy) through(ctx context.Context, upstream *url.URL, conn net.Conn, d Destination) (tunnel net.Conn, err error) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(p.bounds.dial)) // the next write reports a closed one
	if tunnel = conn; upstream.Scheme == "https" {
		tunnel = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	if strings.HasPrefix(upstream.Scheme, "socks5") {
		var dialer proxy.Dialer
		if dialer, err = proxy.FromURL(upstream, dialled{conn}); err == nil {
			_, err = dialer.Dial("tcp", d.String())
		}
	} else {
		err = requestTunnel(tunnel, upstream.User, d)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the upstream proxy %s: %w", upstream.Host, err)
	}
	return tunnel, conn.SetDeadline(time.Time{})
}

// dialled is a dialer whose connection has been made.
type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func requestTunnel(conn net.Conn, user *url.Userinfo, d Destination) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: d.String()}, Host: d.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	reply, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHead)}), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && reply.StatusCode/100 != 2 {
		err = fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return err
}

// byteByByte reads nothing ahead, since what follows a proxy's reply is the server's.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(p []byte) (int, error) { return b.Reader.Read(p[:min(1, len(p))]) }
