package e2e

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/serveapi"
)

// desk is a `ua serve`, as its admin sees it.
type desk struct {
	*machine
	url, key string
	process  *exec.Cmd
	client   *http.Client
}

func (m *machine) serve(listen string) *desk {
	m.t.Helper()
	d := &desk{machine: m, key: strings.TrimSpace(m.ua("serve keys add ann --role admin", 0).stdout), client: http.DefaultClient}
	d.process = exec.CommandContext(m.t.Context(), binDir+"/ua", "serve", "--listen", listen)
	d.process.Env = m.env
	said, err := d.process.StderrPipe()
	must(m.t, err)
	must(m.t, d.process.Start())
	m.t.Cleanup(func() { _ = d.process.Wait() })
	line, _ := bufio.NewReader(said).ReadString('\n')
	if _, err := fmt.Sscanf(line, "ua: serving questions at %s", &d.url); err != nil {
		m.t.Fatal(line)
	}
	return d
}

func (d *desk) send(line string, body, reply any) {
	d.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.url+"/api/v1/"+path, strings.NewReader(strings.TrimSuffix(asText(body, nil), "<nil>")))
	must(d.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + d.key}, "Content-Type": {"application/json"}}
	response, err := d.client.Do(request)
	must(d.t, err)
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode/100 != 2 || reply != nil && json.Unmarshal(text, reply) != nil {
		d.t.Fatalf("%s: %s", line, text)
	}
}

type waiting struct {
	serveapi.Status
	Question serveapi.Question
}

// await returns when so many questions wait.
func (d *desk) await(count int) []waiting {
	d.t.Helper()
	var list struct {
		Version   string
		Questions []waiting
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		list.Questions = nil
		if d.send("GET questions?wait=5&after="+list.Version, nil, &list); len(list.Questions) == count {
			return list.Questions
		}
	}
	d.t.Fatalf("%d questions wait, not %d", len(list.Questions), count)
	return nil
}

func (d *desk) answer(q waiting, yes bool) {
	d.t.Helper()
	d.send("POST questions/"+q.ID+"/answer", object{"approve": yes, "digest": q.Digest}, nil)
}

// begin starts a command, and returns what waits for its end.
func (m *machine) begin(cmd *exec.Cmd) func() result {
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	must(m.t, cmd.Start())
	return func() result {
		status := m.wait(cmd)
		return result{stdout: out.String(), status: status}
	}
}

func (m *machine) beginScript(script string) func() result {
	return m.begin(m.command("ua", "sh", "-c", script))
}

func TestAUsersOwnServerNeedsNoSetUp(t *testing.T) {
	m := newMachine(t)
	m.write("a", "")
	m.write("b", "")
	m.ua("serve --listen 0.0.0.0:0", 125, "without TLS")
	d := m.serve("127.0.0.1:0")
	m.ua("serve --listen 127.0.0.1:0", 125, "runs already")
	end := m.beginScript("rm a")
	d.answer(d.await(1)[0], true)
	m.expect("a yes", end(), 0)
	end = m.beginScript("rm b; curl https://example.com")
	q := d.await(1)[0]
	equal(t, "the question", fmt.Sprintf("%s%v %v", q.Question.Dir, q.Question.Classes(), q.Question.Items[0].Commands[1].Destinations), m.ws+"[network destructive network] [example.com]")
	d.answer(q, false)
	m.expect("a no", end(), 126, "ann said no")
	killed := m.command("ua", "sh", "-c", "rm -f b")
	end = m.begin(killed)
	d.await(1)
	must(t, killed.Process.Signal(syscall.SIGTERM))
	end()
	d.await(0)
	m.configure("approval.timeout_secs = 1")
	m.sh("", "rm -r b", 126, "nobody answered")
	m.configure("")
	end = m.beginScript("rm ./b")
	d.await(1)
	must(t, d.process.Process.Kill())
	m.expect("a lost server", end(), 126, "gave no yes")
	equal(t, "files", m.files(), "b")
	answered := m.logged(audit.Answered)
	equal(t, "the log", fmt.Sprint(answered[0].Method, " ", answered[1].Approver, " ", answered[1].Verdict, " ", m.logged(audit.Approved)[0].Method), "api_key key:ann approved server")
	m.ua("log verify", 0)
}

func TestAnotherMachineAsksOverTLS(t *testing.T) {
	host, m := newMachine(t), newSerialMachine(t)
	model := httptest.NewTLSServer(nil) // for its certificate
	model.Close()
	key, err := x509.MarshalPKCS8PrivateKey(model.TLS.Certificates[0].PrivateKey)
	must(t, err)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: model.Certificate().Raw}))
	host.write("../home/cert.pem", certificate)
	host.write("../home/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	address := "127.0.0.1:" + freePort(t)
	host.configure("[serve]\ntls_cert = '~/cert.pem'\ntls_key = '~/key.pem'\nurl = 'https://" + address + "'")
	d := host.serve(address)
	d.client = model.Client()
	m.write("key", "\ufeff"+host.ua("serve keys add ci --role agent", 0).stdout)
	m.write("a", "")
	settings := fmt.Sprintf("[approval]\nserver = '%s'\nserver_key_file = '%s/key'\n", d.url, m.ws)
	m.configure(settings)
	m.sh("", "rm a", 126, "unknown authority")
	m.configure(settings + "server_ca_file = '" + host.home + "/cert.pem'")
	m.sh("", "cat key", failure, "!ua_key_")
	user, cmd := m.atTerminal("ua", "sh", "-c", "rm a")
	user.Expect("waiting for an answer at https://")
	d.answer(d.await(1)[0], true)
	equal(t, "status", m.wait(cmd), 0)
	host.ua("serve keys revoke ci", 0)
	host.ua("serve keys list", 0, "ann", "!ci")
	m.sh("", "touch b", 126, "unknown or revoked")
	m.configure("approval.server = 'http://ua.example'")
	m.sh("", "true", 125, "use https://")
}

func TestAPolicyDemandsASumOrMore(t *testing.T) {
	m := newMachine(t, "UA_ALLOW=write,destructive")
	m.write("a", "")
	m.write(".unixagent.toml", "proof.write = 'totp'\nproof.destructive = 'none'")
	m.addRules("proof.destructive = 'sum'\n")
	m.sh("", "touch b", 126, "demands the proof totp")
	_, id, _ := strings.Cut(m.sh("", "rm a", 126, "[proof]").stderr, "`ua approve ")
	m.ua("approve --once "+id[:12], 125, "demands a sum")
	for _, c := range []struct{ off, status int }{{1, 126}, {0, 0}} {
		user, cmd := m.atTerminal("ua", "sh", "-c", "rm a")
		user.Expect(wholeQuestion)
		user.Type("y")
		user.Expect("what is ")
		var a, b int
		_, err := fmt.Sscanf(user.Expect("? "), "%d + %d", &a, &b)
		must(t, err)
		user.Type(fmt.Sprint(a+b+c.off, "\r"))
		equal(t, "status", m.wait(cmd), c.status)
	}
	equal(t, "method", m.logged(audit.Approved)[0].Method, "sum")
}

// Bare calls in one workspace share a supervisor.
func TestTwoHundredQuestionsFromFiftySupervisors(t *testing.T) {
	if os.Getenv(binVariable) != "" {
		return // once is enough
	}
	m := newSerialMachine(t)
	d := m.serve("127.0.0.1:0")
	var ends []func() result
	for i := range 200 {
		name := fmt.Sprintf("%d/%d", i/4, i)
		m.write(name, "")
		cmd := m.command("ua", "--workspace", fmt.Sprint(m.ws, "/", i/4), "-c", "rm "+m.ws+"/"+name)
		cmd.Dir += fmt.Sprint("/", i/4)
		if ends = append(ends, m.begin(cmd)); i%20 == 0 {
			d.await(i + 1)
		}
	}
	sessions := map[string]bool{}
	for _, q := range d.await(200) {
		var i int
		_, err := fmt.Sscan(q.Question.Scripts()[strings.LastIndexByte(q.Question.Scripts(), '/')+1:], &i)
		must(t, err)
		d.answer(q, i%3 != 0)
		sessions[q.Question.Session] = true
	}
	equal(t, "supervisors", len(sessions), 50)
	for i, end := range ends {
		got := end()
		_, err := os.Stat(fmt.Sprintf("%s/%d/%d", m.ws, i/4, i))
		equal(t, fmt.Sprint("call ", i, got), fmt.Sprint(got.status, err == nil), map[bool]string{true: "126 true", false: "0 false"}[i%3 == 0])
	}
	m.ua("log verify", 0)
}
