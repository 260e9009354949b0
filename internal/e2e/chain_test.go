package e2e

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"

	"github.com/unixagent/ua/internal/testenv"
)

const (
	data               = "../home/.local/share/unixagent/"
	firstKey, laterKey = "first-key-0123456789-0123456789-0123", "later-key-0123456789-0123456789-0123"
)

func (m *machine) ua(args string, status int, texts ...string) result {
	m.t.Helper()
	got := m.run(m.command("ua", strings.Fields(args)...))
	m.expect(args, got, status, texts...)
	return got
}

func TestTheLogProvesItselfWithNoSetUp(t *testing.T) {
	m := newMachine(t)
	m.write(data+"audit.jsonl", `{"v":1,"ts":"2999-01-01T00:00:00Z","session":"0123456789abcdef","type":"proposed","command":"old"}`+"\n")
	m.ua("log verify", 0, "has no chain")
	m.sh("", "echo one", 0)
	m.ua("log rotate-key", 0, "The key is now")
	m.sh("", "cat "+data+"audit.key", failure, "!version 1")
	m.ua("log verify", 0, "is intact", "unchanged since the chain began: 1")
	m.outside("cp " + data + "audit.jsonl copy; cp " + data + "audit.jsonl.anchor copy.anchor")
	m.ua("log verify --log copy", 0, "copy is intact")
	m.ua("log verify --log copy copy", 125, "the log itself")
	m.ua("log verify --expect=", 125, "is empty")
	m.outside(`rm copy.anchor; sed -i 's/,"seq":.*/}/' copy`)
	m.ua("log verify --log copy", 1, "it was stripped")
	if os.Getuid() != 0 {
		m.outside("chmod 400 " + data + "audit.jsonl.anchor")
		m.sh("", "echo ran", 125, "audit.jsonl.anchor: permission denied", "!ran\n")
		m.outside("chmod 600 " + data + "audit.jsonl.anchor")
	}
	m.outside("cd " + data + "; grep 'version 1' audit.key; sed -i '3s/one/two/' audit.jsonl")
	m.ua("log verify", 1, "audit.jsonl:3: it was edited")
	m.ua("log verify --json", 1, `"line":3,"kind":"edited"`)
	m.outside("rm " + data + "audit.key")
	m.sh("", "echo ran", 125, "nothing runs without the audit log's key", "!ran\n")
	m.ua("log rotate-key", 0)
	m.ua("log verify", 1, "does not have")
}

func TestKeysFromAFileOrAVariable(t *testing.T) {
	m := newMachine(t)
	m.configure("[audit.integrity]\nkey_file = '" + m.ws + "/key'")
	m.sh("", "true", 125, "it is missing")
	m.write("key", "short")
	m.sh("", "true", 125, "32 or more")
	m.write("key", "\ufeff"+firstKey+"\r\n")
	m.sh("", "cat key", failure, "!"+firstKey)
	m.configure("env.allow = ['*']\n[audit.integrity]\nkey_source = 'env'")
	m.sh("", "true", 125, "the variable UA_AUDIT_KEY")
	m.env = append(m.env, "UA_AUDIT_KEY="+laterKey+","+firstKey, "OTHER_KEY=shown")
	m.sh("", "env", 0, "OTHER_KEY", "!UA_AUDIT_KEY")
	m.ua("log verify", 0, "is intact")
	m.env = append(m.env, "UA_AUDIT_KEY="+laterKey)
	m.ua("log verify", 1, "old_key_files")
	m.configure("[audit.integrity]\nkey_source = 'env'\nold_key_files = ['" + m.ws + "/key']")
	m.ua("log verify", 0)
}

// counted stands before a server. Once it is closed, so is the server.
func counted(t *testing.T, address string) (*httptest.Server, *atomic.Int32) {
	requests, proxy := new(atomic.Int32), httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server, requests
}

// checkSource runs commands on a remote key, rotates that, and takes the source away.
func (m *machine) checkSource(settings, address string, store func()) {
	m.t.Helper()
	server, requests := counted(m.t, address)
	m.configure("[audit.integrity]\ncache_secs = 20\n" + strings.ReplaceAll(settings, "$URL", server.URL))
	m.sh("", "env", 0, "!VAULT_TOKEN", "!VAULT_SECRET_ID")
	first := requests.Load()
	for range 3 {
		m.sh("", "true", 0)
	}
	equal(m.t, "round trips after the first command", requests.Load(), max(first, 1))
	store()
	m.ua("log rotate-key", 0)
	m.outside("rm -r " + data + "keys") // as after a restart
	m.ua("log verify", 0, "is intact")
	equal(m.t, "keys in the log", m.outside(`grep -o '"key":"[0-9a-f]*","prev' `+data+"audit.jsonl | sort -u | wc -l"), "2\n")
	m.outside("! grep -r -- -key-0123 " + data)
	server.Close()
	m.ua("log rotate-key", 125)
	m.sh("", "true", 0)
	m.outside("rm -r " + data + "keys")
	m.sh("", "echo ran", 125, "nothing runs without the audit log's key", "connection refused", "!ran\n")
}

func TestKeysFromVault(t *testing.T) {
	if !onIsland(t) {
		return
	}
	testenv.Need(t, "vault")
	address := "127.0.0.1:" + freePort(t)
	operator := newSerialMachine(t, "VAULT_ADDR=http://"+address, "VAULT_TOKEN=root")
	operator.server(address, "vault", "server", "-dev", "-dev-root-token-id=root", "-dev-listen-address="+address)
	signer, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	const account = "system:serviceaccount:ci:ua"
	pod, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
		"sub": account, "aud": []string{"vault"}, "nbf": 1, "iat": 1, "exp": 1 << 32, "kubernetes.io": object{"namespace": "ci", "serviceaccount": object{"name": "ua", "uid": "1"}},
	}).SignedString(signer)
	must(t, err)
	cluster := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":{"authenticated":true,"audiences":["vault"],"user":{"username":%q,"uid":"1"}}}`, account)
	}))
	defer cluster.Close()
	operator.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cluster.Certificate().Raw})))
	operator.write("policy", `path "secret/*" { capabilities = ["read"] }`)
	role := strings.Fields(operator.outside(`{ until vault secrets list | grep -q secret/; do sleep 0.2; done
		vault secrets enable -path=old -version=1 kv; vault policy write ua policy; vault auth enable approle; vault auth enable kubernetes
		vault write auth/approle/role/ua token_policies=ua; vault write auth/kubernetes/config kubernetes_host=` + cluster.URL + ` kubernetes_ca_cert=@ca.pem disable_local_ca_jwt=true
		vault write auth/kubernetes/role/ua bound_service_account_names=ua bound_service_account_namespaces=ci audience=vault token_policies=ua; } >&2
		vault read -field=role_id auth/approle/role/ua/role-id; echo; vault write -f -field=secret_id auth/approle/role/ua/secret-id`))
	for name, c := range map[string]struct{ mount, settings, env, rotated string }{
		"kv1":        {"old", "vault.kv_version = 1", "VAULT_TOKEN=root", laterKey + "," + firstKey},
		"kv2":        {"secret", "", "VAULT_TOKEN=root", laterKey},
		"approle":    {"secret", "vault.auth = 'approle'\nvault.role = '" + role[0] + "'", "VAULT_SECRET_ID=" + role[1], laterKey},
		"kubernetes": {"secret", "vault.auth = 'kubernetes'\nvault.role = 'ua'\nvault.secret_file = '~/pod'", "A=b", laterKey},
	} {
		t.Run(name, func(t *testing.T) {
			m := newSerialMachine(t, c.env)
			m.write("../home/pod", pod+"\n")
			put := "vault kv put -mount=" + c.mount + " " + name + " key="
			operator.outside(put + firstKey)
			m.checkSource(fmt.Sprintf("key_source = 'vault'\nvault.address = '$URL'\nvault.mount = '%s'\nvault.path = '%s'\n%s", c.mount, name, c.settings), address, func() { operator.outside(put + c.rotated) })
		})
	}
	m := newSerialMachine(t, "VAULT_ADDR=http://"+address, "VAULT_TOKEN=wrong")
	m.configure("[audit.integrity]\nkey_source = 'vault'\nvault.path = 'kv2'")
	m.sh("", "true", 125, "permission denied")
}

func TestKeysFromAWS(t *testing.T) {
	if !onIsland(t) {
		return
	}
	testenv.Need(t, "moto_server", "curl")
	port := freePort(t)
	m := newSerialMachine(t, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true")
	m.server("127.0.0.1:"+port, "moto_server", "-p", port)
	_, id, _ := strings.Cut(m.outside(`curl -sS --aws-sigv4 aws:amz:us-east-1:kms -u test:test -H 'X-Amz-Target: TrentService.CreateKey' -H 'Content-Type: application/x-amz-json-1.1' -d '{}' http://127.0.0.1:`+port), `"KeyId": "`)
	m.checkSource(fmt.Sprintf("key_source = 'aws_kms'\naws_kms = { key_id = '%.36s', endpoint = '$URL' }", id), "127.0.0.1:"+port, func() {})
	equal(t, "envelopes", m.outside("grep -c ciphertext "+data+"audit.aws_kms.json"), "2\n")
	m.outside("rm " + data + "audit.aws_kms.json")
	m.sh("", "true", 125, "audit.aws_kms.json is missing")
}

func TestCollectorsGetEveryLineAndDelayNone(t *testing.T) {
	m := newMachine(t, "OTEL_EXPORTER_OTLP_HEADERS=X-Team=a%20b")
	viaSyslog, viaOTLP := make(chan string, 1000), make(chan string, 1000)
	var up atomic.Bool
	otlp := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var logs logspb.LogsData
		if body, _ := io.ReadAll(r.Body); !up.Load() || r.URL.Path != "/v1/logs" || r.Header.Get("X-Team") != "a b" || proto.Unmarshal(body, &logs) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		for _, record := range logs.ResourceLogs[0].ScopeLogs[0].LogRecords {
			viaOTLP <- record.Body.GetStringValue()
		}
	}))
	defer otlp.Close()
	syslog := listen(t, "127.0.0.1:0")
	m.configure(fmt.Sprintf("[audit.export]\nsyslog = 'tcp://%s'\notlp = '%s'", syslog.Addr(), otlp.URL))
	m.sh("", "echo 'one\nline'", 0) // while the one accepts nothing and the other fails
	m.sh("", "mkfs /dev/null", 126)
	go func() {
		for conn, err := syslog.Accept(); err == nil; conn, err = syslog.Accept() {
			for in, size := bufio.NewReader(conn), 0; ; {
				if _, err := fmt.Fscanf(in, "%d ", &size); err != nil {
					break
				}
				message := make([]byte, size)
				_, _ = io.ReadFull(in, message)
				viaSyslog <- string(message)
			}
			conn.Close()
		}
	}()
	m.ua("log export", 125, "audit.export.otlp: the collector answers 503")
	m.ua("doctor", 0, "audit.export.otlp is behind")
	up.Store(true)
	m.sh("", "echo more", 0)
	log, err := os.ReadFile(m.ws + "/" + data + "audit.jsonl")
	must(t, err)
	for line := range strings.Lines(string(log)) {
		for _, from := range []chan string{viaSyslog, viaOTLP} {
			if got := within(t, from); !strings.HasSuffix(got+"\n", line) || from == viaSyslog && strings.HasPrefix(got, "<84>1 ") != strings.Contains(line, `"blocked"`) {
				t.Fatalf("got %s, want %s", got, line)
			}
		}
	}
	m.ua("log export", 0)
	equal(t, "sent twice", len(viaSyslog)+len(viaOTLP), 0)
	m.sh("", ": "+strings.Repeat("long ", 4000), 0)
	if got := within(t, viaSyslog); len(got) != 8000 || !strings.Contains(got, `,"mac":"`) {
		t.Errorf("a long line has come as %d bytes", len(got))
	}
}

func within[T any](t *testing.T, from <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return got
}
