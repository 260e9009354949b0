package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"flag"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

// The network's tests run on an island: a network namespace whose loopback
// device also has a public and a private address, with its own name server.
// So real clients reach their usual hosts, and nothing leaves the machine.
const (
	islandVariable = "UA_TEST_ISLAND"
	publicAddress  = "93.184.216.34"
	privateAddress = "10.9.8.7" // of the names under .corp
)

// onIsland runs the calling test again on an island and reports false, unless it is there already.
func onIsland(t *testing.T) bool {
	if os.Getenv(islandVariable) != "" {
		return true
	} else if os.Getenv(binVariable) != "" {
		return false // there it runs as an ordinary user anyway
	}
	runOnIsland(t, t.Name())
	return false
}

func runOnIsland(t *testing.T, test string, env ...string) {
	testenv.Need(t, "ip")
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	cmd := rerun(t, "island", "^"+test+"$/"+subtests, append(env, islandVariable+"="+t.TempDir())...)
	cmd.Args, cmd.SysProcAttr = append(cmd.Args, "-test.v"), islandAttributes()
	out, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	case strings.Contains(string(out), "--- SKIP"):
		t.Skipf("in part:\n%s", out)
	}
}

func islandAttributes() *syscall.SysProcAttr {
	const user = 1000
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
	}
}

// settleIsland sets it up, and starts the tests without capabilities.
func settleIsland() error {
	runtime.LockOSThread()
	dir := os.Getenv(islandVariable)
	errs := []error{
		exec.Command("sh", "-c", "ip link set lo up && ip address add "+publicAddress+" dev lo && ip address add "+privateAddress+" dev lo").Run(),
		os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0), // the namespace's own
	}
	for name, text := range map[string]string{"resolv.conf": "nameserver 127.0.0.1\n", "hosts": "127.0.0.1 localhost\n", "passwd": "tester:x:1000:1000::" + dir + ":/bin/sh\n"} {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644), unix.Mount(filepath.Join(dir, name), "/etc/"+name, "", unix.MS_BIND, ""))
	}
	if err := errors.Join(append(errs, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))...); err != nil {
		return err
	}
	return unix.Exec("/proc/self/exe", append([]string{"e2e.test"}, os.Args[1:]...), os.Environ())
}

// island is its Internet: any name has an address, and any site a certificate.
type island struct {
	*http.ServeMux
	authority string // a PEM file
	resolved  sync.Map
}

func newIsland(t testing.TB) *island {
	in := &island{ServeMux: http.NewServeMux(), authority: filepath.Join(os.Getenv(islandVariable), "ca.pem")}
	in.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte("hello from " + r.Host + "\n")) })
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := func(name string) *x509.Certificate {
		return &x509.Certificate{SerialNumber: big.NewInt(time.Now().UnixNano()), Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	}
	authority := template("island")
	authority.IsCA, authority.BasicConstraintsValid, authority.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	must(t, err)
	must(t, os.WriteFile(in.authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644))
	config := &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		site := template(hello.ServerName)
		site.DNSNames = []string{hello.ServerName}
		der, err := x509.CreateCertificate(rand.Reader, site, authority, key.Public(), key)
		return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
	}}
	serveHTTP(listen(t, ":80"), in)
	serveHTTP(tls.NewListener(listen(t, ":443"), config), in)
	names, err := net.ListenPacket("udp", "127.0.0.1:53")
	must(t, err)
	t.Cleanup(func() { names.Close() })
	go in.serveNames(names)
	return in
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t testing.TB, address string) net.Listener {
	l, err := net.Listen("tcp4", address)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func serveHTTP(l net.Listener, h http.Handler) {
	go func() { _ = (&http.Server{Handler: h, ErrorLog: log.New(io.Discard, "", 0)}).Serve(l) }() // until the listener closes
}

func portOf(l net.Listener) string { _, port, _ := net.SplitHostPort(l.Addr().String()); return port }

func (in *island) serveNames(conn net.PacketConn) {
	for buffer := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(buffer)
		var m dnsmessage.Message
		if err != nil {
			return
		} else if m.Unpack(buffer[:n]) != nil || len(m.Questions) != 1 {
			continue
		}
		q, address := m.Questions[0], publicAddress
		if in.resolved.Store(q.Name.String(), true); strings.HasSuffix(q.Name.String(), ".corp.") {
			address = privateAddress
		}
		if m.Response, m.RecursionAvailable, m.Additionals = true, true, nil; q.Type == dnsmessage.TypeA {
			m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte(net.ParseIP(address).To4())}}}
		}
		reply, _ := m.Pack()
		_, _ = conn.WriteTo(reply, from)
	}
}

// files serves fixed contents, by host and path.
func (in *island) files(files map[string]string) {
	for address, text := range files {
		in.HandleFunc(address, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/") {
				w.Header().Set("Content-Type", "text/html")
			}
			_, _ = w.Write([]byte(text))
		})
	}
}

// machine returns a user who trusts the island's authority.
func (in *island) machine(t *testing.T, config string, env ...string) *machine {
	m := newMachine(t, env...)
	text, _ := os.ReadFile(in.authority)
	m.write("../home/ca.pem", string(text))
	for name := range strings.FieldsSeq("SSL_CERT_FILE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT") {
		m.env = append(m.env, name+"="+m.home+"/ca.pem")
	}
	m.configure(config)
	return m
}

// sh runs a script, with ua's flags before it, and checks the status and that the output has each of the texts.
func (m *machine) sh(flags, script string, status int, texts ...string) result {
	m.t.Helper()
	got := m.run(m.command("ua", append(append([]string{"sh"}, strings.Fields(flags)...), "-c", script)...))
	m.expect(script, got, status, texts...)
	return got
}

// failure stands for any status but 0 and ua's own.
const failure = -1

func (m *machine) expect(what string, got result, status int, texts ...string) {
	m.t.Helper()
	ok := got.status == status || status == failure && got.status != 0 && got.status != 125 && got.status != 126
	for _, text := range texts {
		text, absent := strings.CutPrefix(text, "!")
		ok = ok && strings.Contains(got.stdout+got.stderr, text) != absent
	}
	if !ok {
		m.t.Errorf("%s\nwant status %d and %q, got %d:\n%s%s", what, status, texts, got.status, got.stdout, got.stderr)
	}
}

// outside runs a script without ua, which must succeed.
func (m *machine) outside(script string) string {
	m.t.Helper()
	got := m.run(m.command("sh", "-ec", script))
	if got.status != 0 {
		m.t.Fatalf("%s: %+v", script, got)
	}
	return got.stdout
}

// server starts a program that ends with the test, and waits for its port.
func (m *machine) server(address, name string, args ...string) {
	m.t.Helper()
	cmd := m.start(name, args...)
	m.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	network := "tcp"
	if filepath.IsAbs(address) {
		network = "unix"
	}
	m.until(name+" listens", func() bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
}

func freePort(t *testing.T) string {
	l := listen(t, "127.0.0.1:0")
	defer l.Close()
	return portOf(l)
}
