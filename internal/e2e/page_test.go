package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/pquerna/otp/totp"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/testenv"
)

// screenshotsVariable names a directory for pictures of the page.
const screenshotsVariable = "UA_TEST_SCREENSHOTS"

// phone is Chromium with a small screen and an authenticator.
type phone struct {
	t   *testing.T
	ctx context.Context
}

func newPhone(t *testing.T) phone {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.NoSandbox, chromedp.Env("HOME="+t.TempDir()),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP rebound.example 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	p := phone{t, ctx}
	p.do(chromedp.EmulateViewport(390, 844), chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		if _, err := cdp.Call(ctx, target, webauthn.Enable, webauthn.EnableParams{}); err != nil {
			return err
		}
		_, err := cdp.Call(ctx, target, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
			Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
		}})
		return err
	}))
	return p
}

func (p phone) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, steps...))
}

func (p phone) eval(script string) string {
	p.t.Helper()
	text, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("(async () => {"+script+"})().then(String, String)", chromedp.EvalAwaitPromise))
	must(p.t, err)
	return text
}

// see waits for a text, across any navigation.
func (p phone) see(text string) {
	p.t.Helper()
	var shown string
	for deadline := time.Now().Add(20 * time.Second); !strings.Contains(shown, text); time.Sleep(50 * time.Millisecond) {
		if shown, _ = chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText")); time.Now().After(deadline) {
			p.t.Fatalf("the page lacks %q:\n%s", text, shown)
		}
	}
}

func (p phone) tap(selector string) {
	p.t.Helper()
	p.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.Sleep(800*time.Millisecond), chromedp.Click(chromedp.CSS(selector)))
}

func (p phone) shoot(name string) {
	p.t.Helper()
	equal(p.t, "the page's width in "+name, p.eval("return document.documentElement.scrollWidth"), "390")
	if dir := os.Getenv(screenshotsVariable); dir != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		must(p.t, err)
		must(p.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
}

func TestThePageOnAPhone(t *testing.T) {
	if !onIsland(t) {
		return
	}
	testenv.Need(t, "chromium")
	provider, err := mockoidc.Run()
	must(t, err)
	defer func() { _ = provider.Shutdown() }()
	provider.QueueUser(&mockoidc.MockUser{Subject: "7", Email: "bo@example.com", Groups: []string{"on-call"}})
	m := newSerialMachine(t, "UA_OIDC_CLIENT_SECRET="+provider.ClientSecret)
	m.configure(fmt.Sprintf("[serve]\nauth = 'hybrid'\noidc = { issuer = '%s', client_id = '%s', roles.on-call = 'approver' }", provider.Issuer(), provider.ClientID))
	d, p := m.serve("127.0.0.1:0"), newPhone(t)
	p.do(chromedp.Navigate(d.url))
	p.see("Sign in with your organisation")
	p.shoot("sign-in")
	p.tap("#by-oidc a")
	p.see("bo@example.com (approver)")

	markup := `touch '<img src=x onerror="document.title=1">' ` + strings.Repeat("long", 30)
	end := m.beginScript(markup + " && curl -d @notes https://example.com/upload")
	p.see(markup)
	equal(t, "markup", p.eval(`return document.title + document.querySelectorAll("article img").length`), "(1) ua0")
	p.shoot("question")
	p.tap("article .no")
	m.expect("denied", end(), 126, "bo@example.com said no")
	p.see("denied by bo@example.com")

	d.send("PUT people/oidc:7/enrolments/totp", nil, nil)
	p.tap("#enrol-totp button")
	p.see("Scan this")
	p.shoot("enrol")
	secret := p.eval(`return document.querySelector("#enrol-totp code").textContent`)
	enter := func(selector string, later time.Duration) {
		code, err := totp.GenerateCode(secret, time.Now().Add(later))
		must(t, err)
		p.do(chromedp.SendKeys(selector, code+"\r"))
	}
	enter("#enrol-totp input", 0)
	d.send("PUT proofs/write", object{"proof": "totp"}, nil)
	end = m.beginScript("touch a b")
	p.tap("#questions .yes")
	enter("#questions input", 30*time.Second)
	m.expect("with a code", end(), 0)

	d.send("PUT proofs/destructive", object{"proof": "webauthn"}, nil)
	endA := m.beginScript("rm a")
	p.see("rm a")
	p.tap("#questions .yes")
	p.see("you have not enrolled")
	d.send("PUT people/oidc:7/enrolments/webauthn", nil, nil)
	p.tap("#enrol-webauthn button")
	p.do(chromedp.WaitNotPresent("#enrol-webauthn"))
	endB := m.beginScript("rm b")
	d.await(2)
	equal(t, "a signature for one question", p.eval(`
		const {api} = await import("/api.js"), [a, b] = (await api("GET", "questions")).questions;
		await api("POST", "questions/" + a.id + "/challenge");
		const c = await api("POST", "questions/" + b.id + "/challenge"), publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(c.webauthn);
		const bound = await crypto.subtle.digest("SHA-256", new TextEncoder().encode([c.nonce, b.id, b.digest].join(" ")));
		const webauthn = (await navigator.credentials.get({publicKey})).toJSON();
		const use = (q) => api("POST", "questions/" + q.id + "/answer", {approve: true, digest: q.digest, webauthn}).then((s) => s.state, (e) => e.status);
		return [new Uint8Array(bound).join() == new Uint8Array(publicKey.challenge).join(), await use(a), await use(b), await use(b)]`), "true,403,approved,409")
	m.expect("the signed one", endB(), 0)
	p.see("rm b")
	p.tap("#questions .yes")
	m.expect("with a passkey", endA(), 0)
	last := m.logged(audit.Answered)
	equal(t, "the log", fmt.Sprint(last[len(last)-1].Approver, " ", last[len(last)-1].Proof), "oidc:7 webauthn")

	p.tap("#sign-out")
	p.see("API key")
	p.do(chromedp.SendKeys("#key", d.key+"\r"))
	p.see("ann (admin)")
	p.tap("#admin summary")
	p.do(chromedp.SendKeys("#settings input", "ci\r"))
	p.see("It is shown only now: ua_key_")
	p.shoot("admin")

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>another site") }))
	defer other.Close()
	p.do(chromedp.Navigate(other.URL))
	equal(t, "another site, even with the key", p.eval(`return fetch("`+d.url+`/api/v1/keys", {headers: {Authorization: "Bearer `+d.key+`"}})`), "TypeError: Failed to fetch")
	p.do(chromedp.Navigate(strings.Replace(d.url, "localhost", "rebound.example", 1)))
	p.see("rule serve.url")
}
