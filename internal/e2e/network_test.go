package e2e

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/proxy"

	"github.com/unixagent/ua/internal/testenv"
)

func TestNetwork(t *testing.T) {
	if !onIsland(t) {
		return
	}
	testenv.Need(t, "curl")
	in := newIsland(t)
	for name, test := range map[string]func(*testing.T){
		"grants": in.grants, "grants on Landlock 2": in.grantsOnLandlock2, "lists": in.lists, "questions": in.questions, "modes": in.modes,
		"unaware programs": in.unawarePrograms, "upstream": in.upstream, "ports": in.ports, "many connections": in.manyConnections,
		"gem": in.gem, "npm": in.npm, "pip": in.pip, "cargo": in.cargo, "go": in.goModules, "maven": in.maven,
		"git over HTTPS": in.gitOverHTTPS, "git over SSH": in.gitOverSSH, "gh": in.gh, "signing": in.signing,
		"detours": in.detours, "GitHub login": in.gitHubLogin,
	} {
		t.Run(name, test)
	}
}

const allowNetwork = "--allow network"

func (in *island) grants(t *testing.T) { in.checkGrants(in.machine(t, ""), "127.0.0.1:4000") }
func (in *island) grantsOnLandlock2(t *testing.T) {
	in.checkGrants(in.machine(t, "", "UA_LANDLOCK_ABI=2"), "127.0.0.1:4001")
}

// checkGrants takes an address of its own, since jails without namespaces share the ports.
func (in *island) checkGrants(m *machine, address string) {
	m.sh(allowNetwork, "curl -sS https://api.github.com/ http://GitHub.COM./", 0, "hello from api.github.com", "hello from github.com")
	m.sh(allowNetwork, `curl -sS --socks5-hostname "${HTTP_PROXY#http://}" https://gitlab.com/`, 0, "hello from gitlab.com")
	e := m.logged("connection")[0]
	if e.Host == "" || e.Verdict != "allowed" || !strings.HasPrefix(e.Command, "curl") || *e.BytesSent == 0 || *e.BytesReceived == 0 {
		m.t.Errorf("logged: %+v", e)
	}

	// Other classes reach nothing, by any road, even beside a command that does.
	m.outside("curl -sS http://github.com/ --noproxy '*'")
	for _, class := range []string{"read", "build", "write"} {
		for _, road := range []string{"", "--noproxy '*'", "--socks5-hostname ${HTTP_PROXY#http://}", "--noproxy '*' --resolve github.com:80:" + publicAddress} {
			m.sh("--allow network,write", "as-network sleep 20 & as-"+class+" curl -fsS "+road+" http://github.com/; status=$?; kill $!; exit $status", failure, "rule no-grant", "!hello")
		}
	}
	// All share the jail's loopback.
	m.sh(allowNetwork, "as-read probe answer-once tcp "+address+" & until as-network probe dial tcp "+address+"; do sleep 0.02; done", 0, "ok")

	// A package manager reaches the registries, and only those.
	m.write("npm", "#!/bin/sh\nexec curl -fsS \"$@\"\n")
	m.sh("--allow write", "./npm https://registry.npmjs.org/ https://static.crates.io/", 0, "hello from registry.npmjs.org", "hello from static.crates.io")
	m.sh("--allow write", "./npm https://github.com/", failure, "to github.com:443", "rule registries")
	m.sh("--allow write", "npm_config_registry=https://mine.example/ ./npm https://mine.example/", failure, "rule registries")
	m.sh("", "as-build curl -fsS https://pypi.org/", failure, `sandbox.fetchers = ["as-build"]`)
	m.configure("sandbox.fetchers = ['make']\nsandbox.allowed_networks = ['10.1.0.0/16']")
	m.sh("", "as-build curl -fsS https://pypi.org/", failure, `sandbox.fetchers = ["as-build", "make"]`)
	m.sh(allowNetwork, "curl -fsS http://"+privateAddress, failure, `sandbox.allowed_networks = ["`+privateAddress+`/32", "10.1.0.0/16"]`)
}

func (in *island) lists(t *testing.T) {
	m := in.machine(t, `[sandbox]
allowed_domains = ["*.Example.org", "example.net:443", "db.corp"]
denied_domains = ["secret.example.org"]`)
	m.sh(allowNetwork, "curl -fsS https://a.b.example.org/ https://user:x@example.net/", 0, "hello from a.b.example.org", "hello from example.net")
	for url, says := range map[string]string{
		"https://github.com/":              `sandbox.allowed_domains = ["github.com", "*.example.org", "example.net:443", "db.corp"] in ` + m.home,
		"https://a.example.org.leak.test/": "to a.example.org.leak.test:443",
		"https://leakexample.org/":         "not on the list",
		"http://example.net/":              "to example.net:80",
		"https://secret.example.org/":      "rule denied_domains",
		"http://db.corp/":                  `sandbox.allowed_networks = ["` + privateAddress + `/32"]`,
	} {
		m.sh(allowNetwork, "curl -fs "+url+" 2> /dev/null", failure, says, "!hello")
		m.sh(allowNetwork, "curl -fs --noproxy '*' "+url, failure, says, "!hello")
	}
	m.sh(allowNetwork, "curl -fsS --connect-to leak.test:443:example.net:443 https://leak.test/", failure, "rule server-name")
	m.sh(allowNetwork, "curl -fs https://later.example/", failure, "`ua allow host later.example`")
	m.outside("ua allow host later.example && ua allow host secret.example.org")
	m.sh(allowNetwork, "curl -fs https://later.example/", 0, "hello from later.example")
	m.sh(allowNetwork, "curl -fs https://secret.example.org/", failure, "rule denied_domains")
	m.sh("", "as-build curl -fs https://later.example/", failure, "rule no-grant")
	in.resolved.Range(func(name, _ any) bool {
		if strings.Contains(name.(string), "leak") || name == "secret.example.org." {
			t.Errorf("%s was resolved", name)
		}
		return true
	})
	if e := m.logged("violation")[0]; e.Host == "" || e.Verdict != "refused" || e.Command == "" {
		t.Errorf("logged: %+v", e)
	}

	m.configure("[sandbox]\nallowed_networks = ['10.9.8.0/24']\nallowed_domains = ['db.corp']")
	m.sh(allowNetwork, "curl -fsS http://db.corp/ http://"+privateAddress+"/", 0, "hello from db.corp", "hello from "+privateAddress)
	m.expect("the log", m.run(m.command("ua", "log")), 0, "s, example.net:443, allowed, ", "bytes sent", "s, secret.example.org:443, refused")
	m.configure("sandbox.allowed_domains = ['example.net', '$DEFAULT']")
	m.sh(allowNetwork, "curl -fsS https://github.com/ https://example.net/ https://other.example/", failure,
		"hello from github.com", "hello from example.net", `sandbox.allowed_domains = ["other.example", "$DEFAULT", "example.net"] in`)
	m.configure("[sandbox]\nallowed_domains = []")
	m.sh(allowNetwork, "curl -fsS https://github.com/ || curl -fsS https://pypi.org/", failure, "!hello")
	m.configure("[sandbox]\nallowed_domains = ['github.com'")
	m.sh(allowNetwork, "curl -fsS https://github.com/", 125, "!hello")
}

// TestPinnedNames has an island of its own, since it changes /etc/hosts there.
func TestPinnedNames(t *testing.T) {
	if !onIsland(t) {
		return
	}
	testenv.Need(t, "curl")
	must(t, os.WriteFile(os.Getenv(islandVariable)+"/hosts", []byte(publicAddress+" other.example Pinned.example # a comment\n"+privateAddress+" pinned.corp\n"), 0o644))
	m := newIsland(t).machine(t, "[sandbox]\nallowed_domains = ['pinned.example']\ndenied_domains = ['pinned.corp']\nallowed_networks = ['10.9.8.0/24']")
	const get = "curl -fsS --noproxy '*' "
	m.sh(allowNetwork, get+"https://pinned.example/", 0, "hello from pinned.example")
	m.sh(allowNetwork, get+"https://other.example/", failure, "rule server-name")
	m.sh(allowNetwork, get+"http://pinned.corp/", failure, "rule denied_domains")
	m.sh("", "as-build "+get+"https://pinned.example/", failure, "rule no-grant")
}

func (in *island) questions(t *testing.T) {
	m := in.machine(t, "sandbox.registries = 'ask'")
	in.HandleFunc("seen.example/away", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "https://unseen.example/", http.StatusFound)
	})
	user, cmd := m.atTerminal("ua", "sh", "-c", "curl -fsS https://seen.example/; curl -fsSL https://seen.example/away; curl -fsSL https://seen.example/away")
	user.Expect("to seen.example")
	user.Expect("quit: ")
	user.Type("y")
	user.Expect("hello from seen.example")
	for _, c := range [][2]string{{"n", "the user said no"}, {"y", "hello from unseen.example"}} {
		user.Expect("to unseen.example:443")
		user.Expect("quit: ")
		user.Type(c[0])
		user.Expect(c[1])
	}
	equal(t, "status", m.wait(cmd), 0)
	user, cmd = m.atTerminal("ua", "sh", "--allow", "network", "-c", "curl -fsS https://seen.example/; true")
	user.Expect("quit: ")
	user.Type("q")
	equal(t, "status after q", m.wait(cmd), 126)

	// A yes to a host covers the ports that the user saw or would expect.
	l := listen(t, publicAddress+":0")
	serveHTTP(l, in)
	in.HandleFunc("seen.example/aside", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://seen.example:"+portOf(l), http.StatusFound)
	})
	for url, says := range map[string]string{"seen.example:" + portOf(l): "hello from", "seen.example/aside": "rule allowed_domains"} {
		script := "curl -fsSL http://" + url + "; true"
		m.approveAfter(m.sh("", script, 126), "--once")
		m.sh("", script, 0, says)
	}

	// With nobody to ask, the user can approve it afterwards.
	m.write("npm", "#!/bin/sh\nexec curl -fsS \"$@\"\n")
	for script, says := range map[string]string{
		"curl -fsS https://seen.example/":                         "sandbox.allowed_domains",
		"./npm https://pypi.org/ https://files.pythonhosted.org/": `sandbox.registries = "allow"`,
	} {
		m.approveAfter(m.sh("--allow network,write", script, failure, says), "--once")
		m.sh("--allow network,write", script, 0, "hello", "!refused")
	}
}

func (m *machine) approveAfter(refusal result, scope string) {
	m.t.Helper()
	_, id, _ := strings.Cut(refusal.stderr, "`ua approve ")
	m.outside("ua approve " + scope + " " + id[:min(len(id), 12)])
}

func (in *island) modes(t *testing.T) {
	m := in.machine(t, "sandbox.network = 'none'", "HTTPS_PROXY=http://proxy.corp:3128")
	m.sh(allowNetwork, "env; curl -fsS https://github.com/", failure, "!hello", "!PROXY")
	m.configure("sandbox.network = 'full'\nsandbox.denied_domains = ['*:443']")
	m.sh("", "as-build curl -fsS http://anywhere.example/ http://db.corp/ http://localhost/", 0, "hello from anywhere", "hello from db.corp", "hello from localhost")
	m.sh("", "as-build curl -fsS https://anywhere.example/", failure, "rule denied_domains")
	m.sh("", "as-read curl -fsS http://anywhere.example/", failure, "rule no-grant")
}

func (in *island) unawarePrograms(t *testing.T) {
	testenv.Need(t, "node", "java", "/usr/bin/python3")
	m := in.machine(t, "")
	m.write("Get.java", `class Get { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }`)
	m.sh(allowNetwork, `as-network node -e 'fetch("https://github.com/").then(r => r.text()).then(console.log)'`, 0, "hello from github.com")
	m.sh(allowNetwork, "as-network java Get.java http://github.com/", 0, "hello from github.com")
	m.sh(allowNetwork, `as-network /usr/bin/python3 -c 'import urllib.request as u; print(u.urlopen("https://github.com/").read())'`, 0, "hello from github.com")
	m.sh(allowNetwork, `as-network node -e 'fetch("https://other.example/")'`, failure, "to other.example:443")
}

func (in *island) gem(t *testing.T) {
	testenv.Need(t, "gem")
	m := in.machine(t, "")
	m.outside(`mkdir ../index && cd ../index && ruby -rzlib -rrubygems/package -e '
		spec = Gem::Specification.new { |s| s.name, s.version, s.summary, s.authors = "greeter", "1.0", "x", ["x"] }
		Gem::Package.build spec, true
		File.binwrite "greeter-1.0.gemspec.rz", Zlib.deflate(Marshal.dump(spec))
		%w[specs latest_specs prerelease_specs].each { |list| File.binwrite "#{list}.4.8.gz", Zlib.gzip(Marshal.dump([["greeter", spec.version, "ruby"]])) }'`)
	for _, host := range []string{"rubygems.org/", "index.rubygems.org/", "gem.example/"} {
		in.HandleFunc(host, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFile(w, r, m.ws+"/../index/"+cmp.Or(strings.Trim(path.Base(r.URL.Path), "/"), "absent"))
		})
	}
	m.sh("", "gem install -NV greeter", 0, "https://rubygems.org/", "1 gem installed")
	m.write("../home/.gemrc", "---\n:sources:\n- https://me:decoy@gem.example/\n")
	m.sh("", "gem install -NV -i two greeter", 0, "https://gem.example/", "1 gem installed", "!decoy", "!rubygems.org")
}

// upstream stands for a company's proxy.
func (in *island) upstream(t *testing.T) {
	const password = "decoy-proxy-password"
	var asked sync.Map
	l := listen(t, privateAddress+":0")
	serveHTTP(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+password)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		if asked.Store(r.Host, true); r.Method != http.MethodConnect {
			(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}).ServeHTTP(w, r)
			return
		}
		server, err := net.Dial("tcp", r.Host)
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		if err == nil && hijackErr == nil {
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(server, client); server.Close() }()
			_, _ = io.Copy(client, server)
			client.Close()
		}
	}))
	proxy := "http://me:" + password + "@proxy.corp:" + portOf(l)
	m := in.machine(t, "", "HTTPS_PROXY="+proxy, "http_proxy="+proxy, "NO_PROXY=.corp")
	m.write("../home/.npmrc", "registry=https://me:decoy-registry-password@npm.corp/\n//npm.corp/:_authToken=decoy-token\nproxy="+proxy+"\n")
	m.write("npm", "#!/bin/sh\nenv; cat $NPM_CONFIG_USERCONFIG; exec curl -fsS \"$@\"\n")
	m.sh(allowNetwork, "curl -fsS https://github.com/ http://gitlab.com/; curl -fsS --noproxy '*' https://bitbucket.org/", 0, "hello from github.com", "hello from gitlab.com", "hello from bitbucket.org")
	for _, host := range []string{"github.com:443", "gitlab.com", "bitbucket.org:443"} {
		if _, ok := asked.Load(host); !ok {
			t.Errorf("%s did not go through it", host)
		}
	}
	m.sh("--allow write", "./npm https://npm.corp/", failure, "sandbox.allowed_networks", "registry=https://npm.corp/", "!decoy")
	m.configure("sandbox.allowed_networks = ['" + privateAddress + "/32']")
	m.sh("--allow write", "./npm https://npm.corp/", 0, "hello from npm.corp", "!decoy")
	m.sh("--allow write", "./npm https://other.corp/", failure, "rule registries")

	// Under ua run the mirrors and the proxy are the launch's, and not a call's.
	m.expect("a call's own", m.run(m.command("ua", "run", "--allow", "write", "--", "sh", "-c",
		`echo "tool $HTTPS_PROXY" >&2; npm_config_registry=https://mine.example/ $SHELL -c './npm https://npm.corp/ https://mine.example/' > out; grep -c decoy out; grep hello out`)),
		0, "0\nhello from npm.corp\n", "to mine.example:443", "tool "+proxy)
}

func (in *island) ports(t *testing.T) {
	granted, closed, published := listen(t, "127.0.0.1:0"), listen(t, "127.0.0.1:0"), freePort(t)
	go greet(granted)
	go greet(closed)
	m := in.machine(t, "")
	socket, err := net.Listen("unix", m.home+"/db.sock")
	must(t, err)
	defer socket.Close()
	go greet(socket)
	m.configure("[sandbox]\nhost_ports = [" + portOf(granted) + "]\nunix_sockets = ['~/db.sock']")
	m.sh("", "as-read probe dial tcp localhost:"+portOf(granted), 0, "ok")
	m.sh(allowNetwork, "as-network probe dial tcp localhost:"+portOf(closed), 1, "ECONNREFUSED")
	m.sh(allowNetwork, `curl -fsS --noproxy '' -x "$HTTP_PROXY" http://localhost:`+portOf(closed), failure, "loopback address")
	m.sh("", "as-build probe dial unix ~/db.sock", 0, "ok")
	m.sh("", "as-read probe dial unix ~/db.sock", 1)
	m.outside("probe dial tcp localhost:" + portOf(closed))

	m.env = append(m.env, "UA_WORKSPACE="+m.ws)
	m.expect("a server", m.run(m.command("ua", "--publish", published+":3000", "-c", "as-read probe answer-once tcp 127.0.0.1:3000 &")), 0)
	m.until("the host reaches it", func() bool { return dial("tcp", "127.0.0.1:"+published) == nil })
	m.sh("--publish "+portOf(closed)+":3000", "true", 0, "is not published")
	m.sh("--publish 70000", "true", 125, "is not a port")
}

func (in *island) manyConnections(t *testing.T) {
	m := in.machine(t, "")
	l := listen(t, publicAddress+":0")
	go func() { // it answers when all are open
		var all []net.Conn
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			if all = append(all, conn); len(all) == manyConnections {
				for _, conn := range all {
					fmt.Fprint(conn, "hello")
					conn.Close()
				}
				all = nil
			}
		}
	}()
	m.configure("[sandbox]\nconnections_per_minute = 0\nallowed_domains = ['many.example']")
	m.outside("mkfifo go")
	cmd := m.start("ua", "sh", "--allow", "network,write", "-c", "for n in 1 2; do as-network probe dial-many many.example:"+portOf(l)+" > done$n; cat go; done")
	var counts []int
	for _, name := range []string{"done1", "done2"} {
		m.until(name, func() bool { text, _ := os.ReadFile(m.ws + "/" + name); return len(text) > 0 })
		equal(t, name, m.outside("cat "+name), "ok\n")
		m.until("all are logged", func() bool { return len(m.logged("connection")) == manyConnections*(len(counts)+1) })
		sockets := strings.Count(m.outside(fmt.Sprintf("ls -l /proc/%d/fd/ 2>&1 || true", cmd.Process.Pid)), "socket:")
		counts = append(counts, sockets)
		m.outside("echo > go")
	}
	const slack = 4 // the command may not have ended yet
	if m.wait(cmd) != 0 || counts[0] == 0 || counts[0] > 20 || counts[1] > counts[0]+slack {
		t.Errorf("the supervisor's sockets after each round: %v", counts)
	}
}

const manyConnections = 1000

// dialMany holds that many open at once, half of them through the proxy's port.
func dialMany(address string) error {
	errs := make(chan error, manyConnections)
	socks, err := proxy.SOCKS5("tcp", strings.TrimPrefix(os.Getenv("HTTP_PROXY"), "http://"), nil, nil)
	for i := range manyConnections {
		go func() {
			dialer := []proxy.Dialer{socks, proxy.Direct}[i%2]
			conn, err := dialer.Dial("tcp", address)
			if err == nil {
				defer conn.Close()
				if text, _ := io.ReadAll(conn); string(text) != "hello" {
					err = errors.New("no greeting")
				}
			}
			errs <- err
		}()
	}
	for i := 0; i < manyConnections && err == nil; i++ {
		err = <-errs
	}
	return err
}
