package serve

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/pquerna/otp/totp"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/config"
)

type object = map[string]any

// site is a server with a key for each role and a clock that the test moves. Every reply is held to openapi.yaml.
type site struct {
	*testing.T
	*server
	spec    *openapi3.T
	router  routers.Router
	keys    map[role]string
	clock   time.Time
	logged  []audit.Event
	logFail error
}

func newSite(t *testing.T, settings config.Serve) *site {
	s := &site{T: t, server: newServer(settings, t.TempDir()), keys: map[role]string{}, clock: time.Now()}
	s.url, s.redact, s.now = &url.URL{Scheme: "http", Host: "localhost:8740"}, new(secrets.Redactor).Redact, func() time.Time { return s.clock }
	s.log = func(e audit.Event) error { s.logged = append(s.logged, e); return s.logFail }
	var err error
	for _, r := range roles {
		s.keys[r], err = s.makeKey(owner, string(r), r)
		s.must(err)
	}
	s.spec, err = openapi3.NewLoader().LoadFromFile("openapi.yaml")
	s.must(err)
	s.router, err = legacy.NewRouter(s.spec)
	s.must(errors.Join(err, s.prepareAuth(t.Context())))
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) equal(what string, got, want any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s *site) send(token, line string, body any, header ...string) (status int, reply object) {
	s.Helper()
	method, path, _ := strings.Cut(line, " ")
	text, _ := json.Marshal(body)
	r := httptest.NewRequestWithContext(s.Context(), method, "http://localhost:8740/api/v1/"+path, bytes.NewReader(text))
	r.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	for pair := range slices.Chunk(header, 2) {
		if r.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			r.Host = pair[1]
		}
	}
	w := httptest.NewRecorder()
	s.handler().ServeHTTP(w, r)
	described, _, err := s.router.FindRoute(r)
	s.must(err)
	s.must(openapi3filter.ValidateResponse(s.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: r, Route: described}, Status: w.Code, Header: w.Header(),
		Body: io.NopCloser(bytes.NewReader(w.Body.Bytes())), Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}))
	_ = json.Unmarshal(w.Body.Bytes(), &reply)
	return w.Code, reply
}

func (s *site) expect(status int, as role, line string, body any) object {
	s.Helper()
	got, reply := s.send(s.keys[as], line, body)
	s.equal(fmt.Sprint(line, " ", body, " ", reply["error"]), got, status)
	return reply
}

func asking(script, class string, more ...any) object {
	q := object{"items": []object{{"script": script, "class": class}}, "timeout_secs": 3600}
	for pair := range slices.Chunk(more, 2) {
		q[pair[0].(string)] = pair[1]
	}
	return q
}

// ask returns a question's path, and what makes a yes to it.
func (s *site) ask(script, class string, more ...any) (path string, yes func(proof ...string) object) {
	s.Helper()
	status := s.expect(201, agent, "POST questions", asking(script, class, more...))
	return fmt.Sprint("questions/", status["id"]), func(proof ...string) object {
		answer := object{"approve": true, "digest": status["digest"]}
		for pair := range slices.Chunk(proof, 2) {
			answer[pair[0]] = pair[1]
		}
		return answer
	}
}

var no = object{"approve": false}

func withProvider(t *testing.T, auth string) (*site, *mockoidc.MockOIDC) {
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Shutdown() })
	return newSite(t, config.Serve{Auth: auth, OIDC: config.OIDC{
		Issuer: provider.Issuer(), Audience: "ua", GroupsClaim: "groups", AllowedGroups: []string{"staff"},
		Roles: map[string]string{"agents": "agent", "approvers": "approver", "admins": "admin"},
	}}), provider
}

func (s *site) token(signer *mockoidc.Keypair, changes jwt.MapClaims, groups ...string) string {
	claims := jwt.MapClaims{"iss": s.OIDC.Issuer, "aud": "ua", "sub": "ann", "email": "ann@example.com", "exp": s.clock.Add(time.Hour).Unix(), "groups": groups}
	for name, value := range changes {
		claims[name] = value
	}
	token, err := signer.SignJWT(claims)
	s.must(err)
	return token
}

func TestEveryRoleOnEveryRoute(t *testing.T) {
	s, provider := withProvider(t, "hybrid")
	var described int
	for path, item := range s.spec.Paths.Map() {
		for method, operation := range item.Operations() {
			if path == "/api/v1/auth" {
				continue
			}
			described++
			line := method + " " + strings.NewReplacer("/api/v1/", "", "{proof}", "totp", "{class}", "write", "{", "", "}", "").Replace(path)
			for _, token := range []string{"", "ua_key_wrong", "a.b.c"} {
				status, _ := s.send(token, line, nil)
				s.equal(line+" by "+token, status, 401)
			}
			for _, r := range roles {
				for _, token := range []string{s.keys[r], s.token(provider.Keypair, nil, "staff", string(r)+"s")} {
					status, reply := s.send(token, line, nil)
					stopped := status == 401 || strings.Contains(fmt.Sprint(reply["error"]), "rule roles")
					s.equal(fmt.Sprint(line, " stops ", r), stopped, !slices.Contains(operation.Extensions["x-roles"].([]any), any(string(r))))
					if r == agent && !stopped && !strings.Contains("GET me, POST questions, GET questions/id, DELETE questions/id,", line+",") {
						t.Errorf("an agent may %s", line)
					}
				}
			}
		}
	}
	s.equal("routes that are described", described, len(routes()))
}

func TestTokens(t *testing.T) {
	s, provider := withProvider(t, "oidc")
	own := provider.Keypair
	other, err := mockoidc.RandomKeypair(2048)
	s.must(err)
	other.Kid, _ = own.KeyID()
	good := s.token(own, nil, "staff", "admins")
	payload := strings.Split(good, ".")[1]
	symmetric, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"iss": s.OIDC.Issuer, "aud": "ua", "sub": "ann", "exp": 1 << 32}).SignedString(own.PublicKey.N.Bytes())
	s.must(err)
	for name, c := range map[string]struct{ token, want string }{
		"good":           {good, "200 admin"},
		"expired":        {s.token(own, jwt.MapClaims{"exp": s.clock.Unix() - 1}, "staff", "admins"), "401"},
		"endless":        {s.token(own, jwt.MapClaims{"exp": nil}, "staff", "admins"), "401"},
		"unsigned":       {base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + payload + ".", "401"},
		"symmetric":      {symmetric, "401"},
		"another key":    {s.token(other, nil, "staff", "admins"), "401"},
		"wrong audience": {s.token(own, jwt.MapClaims{"aud": "mail"}, "staff", "admins"), "401"},
		"empty audience": {s.token(own, jwt.MapClaims{"aud": ""}, "staff", "admins"), "401"},
		"wrong issuer":   {s.token(own, jwt.MapClaims{"iss": "https://other.example"}, "staff", "admins"), "401"},
		"an API key":     {s.keys[admin], "401"},
		"not allowed":    {s.token(own, nil, "admins"), "403"},
		"similar groups": {s.token(own, nil, "staff", "Admins", "not-admins", "admins-x", "admin"), "403"},
		"also an agent":  {s.token(own, nil, "staff", "admins", "agents"), "200 agent"},
	} {
		status, reply := s.send(c.token, "GET me", nil)
		s.equal(name, strings.TrimSuffix(fmt.Sprint(status, " ", reply["role"]), " <nil>"), c.want)
	}
	s.equal("a nested claim", groupsIn(object{"realm_access": object{"roles": []any{"a", 1}}}, "realm_access.roles"), "[a]")
	w := httptest.NewRecorder()
	s.handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/callback?code=a&state=", nil))
	s.equal("a callback with no login", w.Code, 400)
}

func TestAnAnswerCountsOnce(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	path, yes := s.ask("rm a # ghp_"+strings.Repeat("a1B2c3", 6), "destructive")
	_, other := s.ask("rm b", "destructive")
	s.expect(400, approver, "POST "+path+"/answer", other())
	s.expect(400, approver, "POST "+path+"/answer", object{})
	s.logFail = io.ErrShortWrite
	s.expect(500, approver, "POST "+path+"/answer", yes())
	s.logFail = nil
	statuses := make([]int, 8)
	var racers sync.WaitGroup
	for i := range statuses {
		racers.Go(func() { statuses[i], _ = s.send(s.keys[approver], "POST "+path+"/answer", yes()) })
	}
	racers.Wait()
	s.equal("eight answers", slices.Sorted(slices.Values(statuses)), "[200 409 409 409 409 409 409 409]")
	e := s.logged[len(s.logged)-1]
	s.equal("the log", []string{e.Type, e.Verdict, e.Approver, e.Method, e.Proof, e.AskedBy}, "[answered approved key:approver api_key none key:agent]")
	status, _ := s.send(s.localKey, "GET "+path, nil)
	s.equal("to another agent", status, 404)
	s.equal("state", s.expect(200, agent, "GET "+path, nil)["state"], "approved")
	s.expect(410, agent, "GET "+path, nil)
	s.equal("history", s.expect(200, approver, "GET history", nil)["decisions"].([]any)[0].(object)["command"], "rm a # [REDACTED:github_token]")
}

func TestSilenceAndALostSupervisorEndAQuestion(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	short, yes := s.ask("rm a", "destructive", "timeout_secs", 5)
	long, yesToo := s.ask("rm b", "destructive")
	s.clock = s.clock.Add(6 * time.Second)
	s.expect(409, approver, "POST "+short+"/answer", yes())
	s.equal("state", s.expect(200, agent, "GET "+short, nil)["state"], "expired")
	s.equal("waiting", len(s.expect(200, approver, "GET questions", nil)["questions"].([]any)), 1)
	s.clock = s.clock.Add(lease)
	s.expect(409, approver, "POST "+long+"/answer", yesToo())
	s.clock = s.clock.Add(time.Hour)
	s.sweep()
	s.equal("kept", len(s.desk.entries), 0)
}

func TestAKeyThatIsRevokedWhileItWaitsGetsNoYes(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	path, yes := s.ask("rm a", "destructive")
	var poll sync.WaitGroup
	poll.Go(func() { s.expect(401, agent, "GET "+path+"?wait=20", nil) })
	for polled := false; !polled; time.Sleep(time.Millisecond) {
		s.desk.mu.Lock()
		polled = s.desk.entries[strings.TrimPrefix(path, "questions/")].pollers > 0
		s.desk.mu.Unlock()
	}
	s.expect(204, admin, "DELETE keys/agent", nil)
	s.expect(200, approver, "POST "+path+"/answer", yes())
	poll.Wait()
}

func TestAskingAgainIsFlaggedAndThrottled(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	refuse := func(script string) any {
		path, _ := s.ask(script, "destructive")
		flag := s.expect(200, approver, "GET questions", nil)["questions"].([]any)[0].(object)["refusals"]
		s.expect(200, approver, "POST "+path+"/answer", no)
		return flag
	}
	s.equal("flags", []any{refuse("rm a"), refuse("rm a")}, "[0 1]")
	s.expect(429, agent, "POST questions", asking("rm  a", "destructive"))
	s.equal("logged", s.logged[len(s.logged)-1].Kind, "repeated_question")
	s.clock = s.clock.Add(firstPause)
	s.equal("after the pause, and in other words", []any{refuse("rm a"), refuse("rm ./a"), refuse("unlink a")}, "[2 3 4]")
	s.expect(429, agent, "POST questions", asking("rm -f a", "destructive"))
	s.expect(201, agent, "POST questions", asking("rm a", "destructive", "workspace", "/other"))
	s.clock = s.clock.Add(firstPause)
	s.expect(429, agent, "POST questions", asking("rm a", "destructive"))
}

func TestASum(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	path, yes := s.ask("sudo curl x", "network", "items", []object{{"script": "sudo curl x", "class": "network", "commands": []object{{"class": "privileged"}}}})
	s.expect(204, admin, "PUT proofs/privileged", object{"proof": "sum"})
	solve := func() string {
		var a, b int
		_, err := fmt.Sscanf(fmt.Sprint(s.expect(200, approver, "POST "+path+"/challenge", nil)["sum"]), "%d + %d", &a, &b)
		s.must(err)
		return fmt.Sprint(a + b)
	}
	s.expect(403, approver, "POST "+path+"/answer", yes())
	right := solve()
	s.expect(403, approver, "POST "+path+"/answer", yes("sum", "1"))
	s.expect(403, approver, "POST "+path+"/answer", yes("sum", right))
	s.equal("proof", s.expect(200, approver, "POST "+path+"/answer", yes("sum", solve()))["proof"], "sum")
}

func TestTOTP(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	s.expect(403, approver, "POST me/enrolments/totp", nil)
	s.expect(204, admin, "PUT people/key:approver/enrolments/totp", nil)
	secret := s.expect(200, approver, "POST me/enrolments/totp", nil)["secret"].(string)
	code := func() string { code, _ := totp.GenerateCode(secret, s.clock); return code }
	try := func(status int, proof ...string) {
		t.Helper()
		path, yes := s.ask("rm a", "destructive", "proof", "totp")
		s.expect(status, approver, "POST "+path+"/answer", yes(proof...))
	}
	try(403, "totp", code())
	s.expect(403, approver, "PUT me/enrolments/totp", object{"totp": "1"})
	s.expect(204, approver, "PUT me/enrolments/totp", object{"totp": code()})
	s.expect(403, approver, "POST me/enrolments/totp", nil)
	try(403, "totp", code())
	s.clock = s.clock.Add(period * time.Second)
	try(403)
	try(403, "sum", "4")
	try(200, "totp", code())
	for range freeGuesses {
		try(403, "totp", code())
	}
	s.clock = s.clock.Add(period * time.Second)
	s.desk = newDesk() // as after a restart
	try(429, "totp", code())
	s.clock = s.clock.Add(firstLock)
	try(200, "totp", code())
	s.expect(204, admin, "DELETE keys/approver", nil)
	s.expect(401, approver, "GET me", nil)
	s.keys[approver] = s.expect(201, admin, "POST keys", object{"name": "approver", "role": "approver"})["key"].(string)
	s.equal("a new key of that name has", s.expect(200, approver, "GET me", nil)["enrolled"], "[]")
	stored, err := os.ReadFile(s.store.path())
	s.equal("the key is stored", err != nil || bytes.Contains(stored, []byte(s.keys[approver][len(keyPrefix):])), false)
}

func TestOtherSitesAndBadInput(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	path, yes := s.ask("echo \u202e\x1b\n\tls", "write")
	s.equal("shown", s.expect(200, approver, "GET questions", nil)["questions"].([]any)[0].(object)["question"].(object)["items"].([]any)[0].(object)["script"], "echo \\u202e\\x1b\n\tls")
	for header, want := range map[[2]string]int{
		{"Host", "rebound.example:8740"}: 421, {"Host", "localhost.example"}: 421, {"Origin", "http://localhost:3000"}: 403, {"Origin", "null"}: 403,
		{"Sec-Fetch-Site", "same-site"}: 403, {"Content-Type", "text/plain"}: 415,
	} {
		status, _ := s.send(s.keys[approver], "POST "+path+"/answer", yes(), header[:]...)
		s.equal(header[1], status, want)
	}
	s.expect(200, approver, "POST "+path+"/answer", yes())
	for _, q := range []any{nil, "x", asking("", "write"), asking("a", "harmless"), asking("a", "write", "timeout_secs", 0), asking("a", "write", "proof", "pin")} {
		s.expect(400, agent, "POST questions", q)
	}
	s.expect(413, agent, "POST questions", asking(strings.Repeat("a", maxBody), "write"))
	s.expect(400, admin, "POST keys", object{"name": "a/b", "role": "agent"})
	s.expect(409, admin, "POST keys", object{"name": "local", "role": "admin"})
}

func TestAStoredStateStaysReadable(t *testing.T) {
	s := newSite(t, config.Serve{Auth: "api_key"})
	s.must(os.WriteFile(s.store.path(), []byte(`{"v":1,"keys":[{"name":"ann","role":"admin","created":"2026-12-31T10:00:00Z","sha256":"`+hashOf("ua_key_a")+`"}],
		"people":{"key:ann":{"name":"ann","handle":"AA==","totp":{"secret":"AAAA","last_step":1}}},"proofs":{"write":"totp"}}`), 0o600))
	s.keys[admin] = "ua_key_a"
	s.equal("read", []any{s.expect(200, admin, "GET me", nil)["enrolled"], s.expect(200, admin, "GET proofs", nil)["write"]}, "[[totp] totp]")
	s.must(os.WriteFile(s.store.path(), []byte(`{"v":2}`), 0o600))
	s.expect(500, admin, "GET me", nil)
}
