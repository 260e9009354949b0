package netproxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// journal is a list of words that goroutines add to.
type journal struct {
	mu    sync.Mutex
	words strings.Builder
}

func (j *journal) add(word string) { j.mu.Lock(); defer j.mu.Unlock(); j.words.WriteString(word + " ") }
func (j *journal) String() string  { j.mu.Lock(); defer j.mu.Unlock(); return j.words.String() }

// world is a proxy whose resolver and dialer reach nothing real.
type world struct {
	*Proxy
	t                 testing.TB
	allowed           []Pattern
	answers           []string // to one lookup after the other; the last one stays
	server            func(net.Conn)
	upstream          *url.URL
	resolved, dialled journal
	records           chan Record
}

func newWorld(t testing.TB, o Options) *world {
	w := &world{t: t, allowed: patternsOf(t, "*"), answers: []string{"8.8.8.8"}, server: func(net.Conn) {}, records: make(chan Record, 4096)}
	o.Resolve = func(_ context.Context, name string) (addrs []netip.Addr, _ error) {
		w.resolved.add(name)
		for text := range strings.FieldsSeq(w.answers[0]) {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		if len(w.answers) > 1 {
			w.answers = w.answers[1:]
		}
		return addrs, nil
	}
	o.Dial = func(_ context.Context, address string) (net.Conn, error) {
		w.dialled.add(address)
		ours, theirs := net.Pipe()
		go func() {
			defer theirs.Close()
			w.server(theirs)
		}()
		return ours, nil
	}
	w.Proxy = New(o)
	return w
}

func (w *world) client() Client {
	return Client{
		Upstream: func(*url.URL) (*url.URL, error) { return w.upstream, nil },
		Report: func(r Record) {
			select {
			case w.records <- r:
			default:
			}
		},
		Permit: func(_ context.Context, d Destination) (string, error) {
			if _, ok := Match(w.allowed, d); !ok {
				return "", &Refusal{Rule: "not-listed"}
			}
			return "listed", nil
		},
	}
}

// try returns "allowed", or the rule of the refusal.
func (w *world) try(host string, port int) string {
	d, err := w.destination(host, fmt.Sprint(port), w.client())
	var t *tunnel
	if err == nil {
		t, err = w.open(context.Background(), d, w.client())
	}
	if no, refused := errors.AsType[*Refusal](err); refused {
		return no.Rule
	} else if err != nil {
		return err.Error()
	}
	t.close()
	return "allowed"
}

// connect returns a client's end, and a channel that closes when the proxy has let go of it.
func (w *world) connect() (net.Conn, chan struct{}) {
	ours, theirs := net.Pipe()
	served := make(chan struct{})
	go func() {
		defer close(served)
		w.Serve(context.Background(), theirs, w.client())
	}()
	return ours, served
}

// exchange sends bytes, and returns all that comes back.
func (w *world) exchange(request string) string {
	conn, served := w.connect()
	go func() { _, _ = io.WriteString(conn, request) }()
	reply, _ := io.ReadAll(conn)
	conn.Close()
	<-served
	return string(reply)
}

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		o                           Options
		host, answer, rule, dialled string
	}{
		{Options{}, "a.example", "8.8.8.8", "allowed", "8.8.8.8:80"},
		{Options{}, "a.example", "10.0.0.1 ::1 2606:4700::1 ::ffff:8.8.4.4", "allowed", "8.8.4.4:80"},
		{Options{}, "a.example", "169.254.169.254", "private-address", ""},
		{Options{}, "a.example", "fd00:ec2::254", "private-address", ""},
		{Options{}, "a.example", "fe80::1%eth0", "private-address", ""},
		{Options{}, "a.example", "64:ff9b::a00:1", "private-address", ""},
		{Options{}, "a.example", "64:ff9b::808:808", "allowed", "[64:ff9b::808:808]:80"},
		{Options{}, "a.localhost", "8.8.8.8", "private-address", ""},
		{Options{}, "224.0.0.1", "", "private-address", ""},
		{Options{Networks: prefixes("10.0.0.0/24")}, "a.example", "10.0.0.1", "allowed", "10.0.0.1:80"},
		{Options{Networks: prefixes("10.0.0.0/24")}, "10.0.1.1", "", "private-address", ""},
		{Options{Networks: prefixes("169.254.169.254/32")}, "0xa9fea9fe", "", "allowed", "169.254.169.254:80"},
		{Options{Private: true}, "a.example", "192.168.1.1", "allowed", "192.168.1.1:80"},
		{Options{Private: true}, "169.254.169.254", "", "private-address", ""},
		{Options{Private: true}, "100.100.100.200", "", "private-address", ""},
		{Options{HostPorts: func() []int { return []int{80} }}, "localhost", "", "allowed", "127.0.0.1:80"},
		{Options{HostPorts: func() []int { return []int{81} }}, "localhost", "", "private-address", ""},
		{Options{HostPorts: func() []int { return []int{80} }}, "a.example", "127.0.0.1", "private-address", ""},
		{Options{Networks: prefixes("8.0.0.0/8"), DeniedNetworks: prefixes("8.8.8.0/24")}, "a.example", "8.8.8.8", "denied_networks", ""},
		{Options{DeniedNetworks: prefixes("8.8.8.0/24")}, "64:ff9b::808:808", "", "denied_networks", ""},
		{Options{Denied: patternsOf(t, "8.8.8.8")}, "a.example", "8.8.8.8", "denied_domains", ""},
		{Options{Denied: patternsOf(t, "*:80"), HostPorts: func() []int { return []int{80} }}, "localhost", "", "denied_domains", ""},
	} {
		w := newWorld(t, c.o)
		w.answers = []string{c.answer}
		if rule := w.try(c.host, 80); rule != c.rule || strings.TrimSpace(w.dialled.String()) != c.dialled {
			t.Errorf("%s at %s: %s, and dialled %q", c.host, c.answer, rule, &w.dialled)
		}
	}
}

func TestRebinding(t *testing.T) {
	w := newWorld(t, Options{})
	w.answers = []string{"8.8.8.8", "169.254.169.254"}
	got := w.try("a.example", 80) + " " + w.try("a.example", 80)
	if got != "allowed private-address" || w.resolved.String() != "a.example a.example " || w.dialled.String() != "8.8.8.8:80 " {
		t.Errorf("%s; resolved %s; dialled %s", got, &w.resolved, &w.dialled)
	}
}

const socksHello = "\x05\x01\x00"

func socksName(name string) string {
	return socksHello + "\x05\x01\x00\x03" + string([]byte{byte(len(name))}) + name + "\x00\x50"
}

// echoHead answers with the head of the request that it got.
func echoHead(conn net.Conn) {
	if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\ngot %s %s %v", r.Host, r.RequestURI, r.Header)
	}
}

func TestProtocols(t *testing.T) {
	const get, closing = "GET /p HTTP/1.1\r\nHost: inner\r\n\r\n", " HTTP/1.1\r\nHost: other.example\r\nConnection: close\r\nProxy-Authorization: x\r\n\r\n"
	for request, want := range map[string]string{
		"GET http://me:x@Good.Example./p?a=;b" + closing: "got good.example /p?a=;b map[]",
		"GET http://good.example@bad.example/" + closing: "403 Forbidden",
		"GET http://good.example.bad.example/" + closing: "403 Forbidden",
		"GET /p" + closing:                                                          "400 Bad Request",
		"GET ftp://good.example/" + closing:                                         "400 Bad Request",
		"CONNECT GOOD.example.:80 HTTP/1.1\r\n\r\n" + get:                           "got inner /p",
		"CONNECT me@good.example:80 HTTP/1.1\r\n\r\n" + get:                         "got inner /p",
		"CONNECT bad.example:80 HTTP/1.1\r\n\r\n":                                   "refused to connect to bad.example:80",
		"CONNECT good.example HTTP/1.1\r\n\r\n":                                     "bad-destination",
		"CONNECT 0x7f000001:80 HTTP/1.1\r\n\r\n":                                    "127.0.0.1 is a loopback address",
		"GET http://good.example/ HTTP/1.1\r\nA: " + strings.Repeat("a", 2*maxHead): "431",
		socksName("good.example") + get:                                             "got inner /p",
		socksName("bad.example\x00.good.example"):                                   "\x05\x00\x05\x02",
		socksName("good.example\x00"):                                               "\x05\x00\x05\x02",
		socksHello + "\x05\x01\x00\x01\x7f\x00\x00\x01\x00\x50":                     "\x05\x00\x05\x02",
		socksHello + "\x05\x03\x00\x01\x08\x08\x08\x08\x00\x35":                     "\x05\x00\x05\x07",
		"\x05\x01\x02": "\x05\xff",
	} {
		w := newWorld(t, Options{})
		w.allowed, w.server = patternsOf(t, "good.example"), echoHead
		reply := w.exchange(request)
		if passed := strings.HasPrefix(want, "got"); !strings.Contains(reply, want) || (w.resolved.String() != "") != passed {
			t.Errorf("%.60q: got %q, and resolved %q", request, reply, &w.resolved)
		} else if passed {
			if r := <-w.records; r.Host != "good.example" || r.Rule != "listed" || r.Sent < int64(len(get)) || r.Received < int64(len(want)) {
				t.Errorf("%.60q: recorded %+v", request, r)
			}
		}
	}
}

func TestOtherProtocolsAreRefusedAtOnce(t *testing.T) {
	for _, first := range []string{"\x04\x01\x00\x50\x08\x08\x08\x08\x00", hello("good.example")} {
		w := newWorld(t, Options{})
		if reply := w.exchange(first); reply != "" || len(w.records) != 1 || !errors.Is((<-w.records).Err, errProtocol) {
			t.Errorf("%.9q: got %q", first, reply)
		}
	}
}

// hello returns a TLS client's first record.
func hello(name string) string {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go func() {
		_ = tls.Client(theirs, &tls.Config{ServerName: name, InsecureSkipVerify: name == ""}).Handshake()
	}()
	record := make([]byte, maxHead)
	n, _ := ours.Read(record)
	return string(record[:n])
}

func TestServerName(t *testing.T) {
	split := func(record string) string {
		body := record[5:]
		return record[:3] + "\x00\x0a" + body[:10] + record[:3] + string([]byte{byte((len(body) - 10) >> 8), byte(len(body) - 10)}) + body[10:]
	}
	for i, c := range []struct {
		first  string
		passes bool
	}{
		{hello("Good.Example"), true}, {hello(""), true}, {split(hello("good.example")), true}, {"SSH-2.0-x\r\n", true},
		{hello("bad.example"), false}, {split(hello("bad.example")), false}, {"\x15\x03\x01\x00\x02\x01\x5a" + hello("bad.example"), false}, {"\x16\x03\x01\x00\x01\x00\x00", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, Options{})
			w.server = func(conn net.Conn) {
				got := make([]byte, len(c.first))
				if n, _ := io.ReadFull(conn, got); c.passes != (string(got) == c.first) || !c.passes && n > 0 {
					t.Errorf("case %d: the server got %d bytes", i, n)
				}
			}
			w.exchange("CONNECT good.example:443 HTTP/1.1\r\n\r\n" + c.first)
			if r := <-w.records; (r.Err == nil) != c.passes || len(w.records) > 0 {
				t.Errorf("case %d: recorded %+v", i, r)
			}
		})
	}
}

func TestUpstream(t *testing.T) {
	w := newWorld(t, Options{})
	w.upstream, w.answers = &url.URL{Scheme: "http", User: url.UserPassword("me", "decoy"), Host: "proxy.corp:3128"}, []string{"", "10.0.0.1", ""}
	status := "200 OK"
	w.server = func(conn net.Conn) {
		if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			fmt.Fprintf(conn, "HTTP/1.1 %s\r\n\r\nbanner for %s %s", status, r.Host, r.Header.Get("Proxy-Authorization"))
		}
	}
	const request = "CONNECT a.example:22 HTTP/1.1\r\n\r\n"
	if reply := w.exchange(request); !strings.HasSuffix(reply, "banner for a.example:22 Basic bWU6ZGVjb3k=") || w.dialled.String() != "proxy.corp:3128 " {
		t.Errorf("for a name that only it can resolve: %q", reply)
	}
	if rule := w.try("a.example", 22); rule != "private-address" {
		t.Errorf("for a private one: %s", rule)
	}
	status = "407 decoy"
	if reply := w.exchange(request); !strings.Contains(reply, "answered 407") || strings.Contains(reply, "decoy") {
		t.Errorf("when it refuses: %q", reply)
	}
}

// The clock in these is synctest's, so they take no time.
func TestRatesSlowAClientDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, Options{PerMinute: 600, Burst: 50, DomainRates: []DomainRate{{patternsOf(t, "*.slow.example")[0], 6}}})
		for _, c := range []struct {
			host  string
			times int
			want  time.Duration
		}{{"a.example", 50, 0}, {"a.example", 600, time.Minute}, {"a.slow.example", 7, time.Minute}} {
			started := time.Now()
			for range c.times {
				if rule := w.try(c.host, 80); rule != "allowed" {
					t.Fatal(rule)
				}
			}
			if took := time.Since(started).Round(time.Second); took != c.want {
				t.Errorf("%d to %s took %v", c.times, c.host, took)
			}
		}
	})
}

func TestSlowClientsAreLetGo(t *testing.T) {
	b := defaultBounds
	const connect = "CONNECT a.example:80 HTTP/1.1\r\n\r\n"
	for sent, limit := range map[string]time.Duration{
		"": b.handshake, "GET http://a": b.handshake, "\x05\x02": b.handshake, socksHello + "\x05\x01": b.handshake,
		connect + "\x16\x03\x01\x10\x00": b.handshake, connect: b.idle, connect + "text": b.idle,
		"POST http://a.example/ HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nsome": b.idle,
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, Options{})
			w.server = func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }
			started := time.Now()
			if w.exchange(sent); time.Since(started) < limit || time.Since(started) > limit+b.halfClosed+b.handshake {
				t.Errorf("%q was let go after %v", sent, time.Since(started))
			}
		})
	}
}

func tcpPair(t testing.TB, l net.Listener) (ours *net.TCPConn, theirs net.Conn) {
	conn, err := net.Dial("tcp", l.Addr().String())
	if err == nil {
		theirs, err = l.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	return conn.(*net.TCPConn), theirs
}

func TestAHalfClosedClientGetsItsReplyAndIsThenLetGo(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	w := newWorld(t, Options{})
	client, toClient := tcpPair(t, l)
	toServer, server := tcpPair(t, l)
	defer client.Close()
	defer server.Close() // only afterwards
	w.bounds.halfClosed, w.Dial = 2*time.Second, func(context.Context, string) (net.Conn, error) { return toServer, nil }
	go w.Serve(t.Context(), toClient, w.client())
	fmt.Fprint(client, socksName("a.example"), "question")
	_ = client.CloseWrite()
	question, _ := io.ReadAll(server)
	fmt.Fprintf(server, "answer to %s", question)
	if reply, _ := io.ReadAll(client); !strings.HasSuffix(string(reply), "answer to question") {
		t.Errorf("got %q", reply)
	}
}

func query(name string, kind dnsmessage.Type) []byte {
	packed, _ := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}}}).Pack()
	return packed
}

func TestANameIsLookedUpOnlyForAPermittedConnection(t *testing.T) {
	w := newWorld(t, Options{})
	w.allowed = patternsOf(t, "good.example")
	for name, permitted := range map[string]bool{"Good.Example.": true, "secret.bad.example.": false} {
		var reply dnsmessage.Message
		if packed, err := w.names.answer(query(name, dnsmessage.TypeA)); err != nil || reply.Unpack(packed) != nil || len(reply.Answers) != 1 {
			t.Fatalf("%s: %v, %v", name, reply, err)
		}
		carry, err := w.Direct(t.Context(), netip.AddrPortFrom(netip.AddrFrom4(reply.Answers[0].Body.(*dnsmessage.AResource).A), 80), "", w.client())
		if (err == nil) != permitted {
			t.Errorf("%s: %v", name, err)
		} else if permitted {
			carry(nil)
		}
	}
	if w.resolved.String() != "good.example " || w.try("198.18.200.1", 80) != "private-address" {
		t.Errorf("resolved %s", &w.resolved)
	}
	for i := range maxStandIns + 10 {
		w.names.standIn(fmt.Sprint("n", i))
	}
	if len(w.names.numbers) != maxStandIns {
		t.Errorf("%d names are kept", len(w.names.numbers))
	}
}

func FuzzServe(f *testing.F) {
	for _, seed := range []string{socksName("good.example") + hello("good.example"), "CONNECT good.example:80 HTTP/1.1\r\n\r\n\x16", "GET http://good.example/ HTTP/1.1\r\nHost: a\r\n\r\n", string(query("a.", dnsmessage.TypeA))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, Options{})
			w.allowed, w.server = patternsOf(t, "good.example"), echoHead
			w.exchange(input)
			_, _ = w.names.answer([]byte(input))
			if others := strings.ReplaceAll(w.resolved.String(), "good.example ", ""); others != "" {
				t.Errorf("resolved %s", others)
			}
		})
	})
}

func TestLargeRepliesArriveWhole(t *testing.T) {
	body := strings.Repeat("0123456789", spliceFrom/4)
	head := fmt.Sprintf("HTTP/1.1 200 OK\r\nEtag: x\r\nContent-Length: %d\r\n\r\n", len(body))
	w := newWorld(t, Options{})
	w.server = func(conn net.Conn) {
		if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.WriteString(conn, head+map[string]string{"/whole": body, "/short": body[:len(body)/2]}[r.URL.Path])
		}
	}
	conn, served := w.connect()
	replies := bufio.NewReader(conn)
	for _, c := range []struct{ method, path, body string }{{"GET", "whole", body}, {"HEAD", "", ""}, {"GET", "whole", body}, {"GET", "short", body[:len(body)/2]}} {
		fmt.Fprintf(conn, "%s http://%s.example/%s HTTP/1.1\r\nHost: x\r\n\r\n", c.method, c.method, c.path)
		reply, err := http.ReadResponse(replies, &http.Request{Method: c.method})
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(reply.Body)
		if reply.Body.Close(); string(got) != c.body || reply.Header.Get("Etag") != "x" || (err != nil) != (c.path == "short") {
			t.Errorf("%s /%s: %d bytes, %v, %v", c.method, c.path, len(got), reply.Header, err)
		}
		if r := <-w.records; r.Received != int64(len(head)+len(c.body)) {
			t.Errorf("%s /%s: %d bytes are counted", c.method, c.path, r.Received)
		}
	}
	<-served
}
