package secrets

import (
	"encoding/base64"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const base62 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

func randomString(rng *rand.Rand, alphabet string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(b)
}

// fake builds a token at run time, so that no scanner finds one in this file.
func fake(prefix string, n int) string { return prefix + fakeOf(base62, n) }

func fakeOf(alphabet string, n int) string {
	return randomString(rand.New(rand.NewPCG(7, uint64(n))), alphabet, n)
}

func fakeHex(n int) string { return fakeOf("0123456789abcdef", n) }

func expect(t *testing.T, r *Redactor, text, want string) {
	t.Helper()
	got, _ := r.Redact(text)
	if got != want {
		t.Errorf("Redact(%q)\n got %q\nwant %q", text, got, want)
	}
	if again, kinds := r.Redact(got); again != got || kinds != nil {
		t.Errorf("a second Redact of %q gave %q, %v", got, again, kinds)
	}
}

func TestEveryShapeInEveryPlace(t *testing.T) {
	for _, sh := range shapes {
		if len(sh.prefix)+sh.min < minTokenLen {
			t.Errorf("%s is shorter than the words that are searched", sh.prefix)
		}
		alphabet := strings.Map(func(c rune) rune {
			if sh.body.has(byte(c)) {
				return c
			}
			return -1
		}, base62)
		token := sh.prefix + fakeOf(alphabet, max(sh.min, 32))
		for _, place := range []string{"@", "use @.", `{"a":"x\n@"}`, "\x1b[01;31m@\x1b[0m", "a%20@&b", "API_TOKEN=@", "é@é", "/v1/@?x"} {
			expect(t, nil, strings.Replace(place, "@", token, 1), strings.Replace(place, "@", "[REDACTED:"+sh.kind+"]", 1))
		}
	}
}

func TestRedactsInContext(t *testing.T) {
	uuid := "0b9f7c1e-52aa-4d0e-" + "9c3b-6f1d2e8a7b45"
	for _, c := range []struct{ place, secret, kind string }{
		{"§", "sk-" + "ant-api03-" + fakeOf(base62+"-_", 95), "anthropic_key"},
		{"§", "ghp" + "_" + strings.Repeat("a", 36), "github_token"},
		{"§", "sk" + "-" + strings.Repeat("x", 48), "api_key"},
		{"§", "AKIA" + "IOSFODNN7EXAMPLE", "aws_key"},
		{"§", "xoxb" + "-1234567890-1234567890-" + fake("", 24), "slack_token"},
		{"§", "glpat" + "-" + fake("", 27) + ".01.1a2b3c4d5", "gitlab_token"},
		{"got §.", fake("ey"+"J", 17) + "." + fake("ey"+"J", 40) + "." + fake("", 43), "jwt"},
		{"postgres://app:§@db:5432/x", "s3cr@t", "url_password"},
		{"redis://:§@cache", "letmein", "url_password"},
		{"git clone https://§@example.com/a.git", fakeHex(40), "url_password"},
		{`curl -H "Authorization: Bearer §" x`, fakeHex(20), "authorization"},
		{"proxy-authorization: Basic §", "dXNlcjpw" + "YXNz", "authorization"},
		{`{"Authorization": "token §"}`, fakeHex(40), "authorization"},
		{"sent Bearer § once", fakeHex(32), "authorization"},
		{"curl -u admin:§ x", "hunter22", "password"},
		{"PGPASSWORD=§ psql", "swordfish", "password"},
		{"export DB_PASS='§'; ls", "p&ss;w0rd", "password"},
		{"mysql --password=§ db", "swordfish", "password"},
		{"login --password § -v", "hunter2", "password"},
		{"  password: §\n", "hunter2", "password"},
		{`{\"password\":\"§\"}`, "hunter2", "password"},
		{"Server=x;Password=§;Db=y", "swordfish", "password"},
		{"<password>§</password>", "hunter2", "password"},
		{"machine x login me password §", "hunter222", "password"},
		{"aws_secret_access_key = §", "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY", "secret"},
		{"HEROKU_API_KEY=§", uuid, "secret"},
		{"X-Api-Key: §", fakeHex(32), "secret"},
		{`config["clientSecret"] = "§"`, fakeHex(24), "secret"},
		{"https://x/?access_token=§&a=1", fakeHex(16), "secret"},
		{"//registry.npmjs.org/:_authToken=§", uuid, "secret"},
		{"value § here", fake("", 40), "high_entropy"},
		{"§", fake("", 43) + "=", "high_entropy"},
		{"§\ndone", fake("", 76) + "\n" + strings.Repeat("AAAz", 19) + "\nQQ==", "high_entropy"},
		{"TOKEN=§ make", fakeHex(5000), "secret"},
		{"[REDACTED:§]", fake("ghp"+"_", 20), "github_token"},
	} {
		expect(t, nil, strings.Replace(c.place, "§", c.secret, 1), strings.Replace(c.place, "§", "[REDACTED:"+c.kind+"]", 1))
	}
}

func TestLeavesOrdinaryTextAlone(t *testing.T) {
	for _, text := range []string{
		"",
		"commit " + fakeHex(40),
		"image@sha256:" + fakeHex(64),
		"0B9F7C1E-52AA-4D0E-9C3B-6F1D2E8A7B45 0b9f7c1e-52aa-4d0e-9c3b-6f1d2e8a7b45",
		"golang.org/x/sys v0.50.0/go.mod h1:" + fake("", 43) + "=",
		`"integrity": "sha512-` + fakeOf(base62+"+/", 86) + `=="`,
		"  integrity sha1-" + fake("", 27) + "= sha512-" + fake("", 86) + "==",
		"resolution: {integrity: sha512-" + fake("", 86) + "==}",
		`checksum = "` + fakeHex(64) + `"`,
		"  checksum: 10c0/" + fakeHex(128),
		"    --hash=sha256:" + fakeHex(64) + " \\",
		"six.py,sha256=" + fake("", 43) + ",34549",
		`"contentHash": "` + fake("", 86) + `=="`,
		`"h1:` + fake("", 43) + `=",`,
		"256 SHA256:" + fake("", 43) + " me@host (ED25519)",
		"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + fake("", 43),
		"data:image/png;base64," + fake("", 200),
		"toolu_01" + fake("", 30),
		"/tmp/" + fake("", 40) + "/out.txt",
		"/var/folders/zz/" + fake("", 32) + "/T/",
		"node_modules/.cache/" + fake("", 32),
		"src/main/java/com/Example/HTTP2ClientV3Factory/Impl2",
		"TestParsePKCS1PrivateKeyWithRSA2048AndSHA256 rewriteValueAMD64_OpAMD64VPMOVSXBWMasked128",
		"task-management-system-overview sk-learn-model-selection-guide pk-customer-order-items",
		"npm_config_registry npm_package_devDependencies_typescript hf_hub_download",
		"ASIA_PACIFIC_REGION_SETTINGS",
		"iVBORw0KGgo" + fake("", 65) + "\n" + fake("", 76),
		"PrivateKey: testEd25519PrivateKey,",
		"token = lexer.nextToken2(); password = config.db2.password; secret := os.Getenv(name)",
		"password: string; apiKey: undefined; if token == 12345678abcd {",
		"connect(password=password, token=access_token)",
		`API_KEY=$API_KEY TOKEN="${TOKEN}" PASSWORD=<password> SECRET=******** --token "$(cat t)"`,
		"TLS_KEY=/etc/ssl/private/server1.key CACHE_KEY=linux-amd64-v2 max_tokens=10000000",
		"Authorization: Bearer $TOKEN, the Bearer authentication scheme",
		"https://user:${PASS}@host http://host:8080/a@b http://host:80?to=a@b ssh://git@host:22/x git@host:a/b",
		"docker run -u 1000:1000 x; date -u +%H:%M:%S",
		"enter your password again, or the password expires",
		"--- PASS: TestSHA256 (0.00s)",
	} {
		expect(t, nil, text, text)
	}
}

func TestMarkerNeverHidesACommand(t *testing.T) {
	for _, text := range []string{
		`PASSWORD="hunter22$(rm -rf build)"`,
		"PASSWORD=hunter22;rm -rf build",
		"TOKEN=abcd1234`rm -rf build`",
		"echo '" + keyLine("BEGIN") + "\n" + fake("", 64) + "'\nrm -rf build\necho '" + keyLine("END") + "'",
	} {
		if got, kinds := new(Redactor).Redact(text); !strings.Contains(got, "rm -rf build") || kinds == nil {
			t.Errorf("Redact(%q) = %q", text, got)
		}
	}
}

func TestKindsComeOnceAndInOrder(t *testing.T) {
	github := fake("ghp"+"_", 36)
	_, kinds := new(Redactor).Redact(github + " a://b:cdef@g " + github)
	if want := []string{"github_token", "url_password"}; !slices.Equal(kinds, want) {
		t.Errorf("got %v, want %v", kinds, want)
	}
}

func TestKnownValues(t *testing.T) {
	const value, marker = `correct "horse" battery`, "[REDACTED:phrase]"
	var r Redactor
	r.Add("phrase", value+"\n")
	r.Add("pin", "tiger7")
	r.Add("tiny", "abc")
	r.Add("not a kind]", "overlapping-one")
	r.Add("other", "one-overlapping")
	r.Add("odd", "REDACTED")
	r.Add("lines", "the first long line\nthe second long line")
	for text, want := range map[string]string{
		"x" + value + "y":             "x" + marker + "y",
		strconv.Quote(value):          `"` + marker + `"`,
		"q=" + url.QueryEscape(value): "q=" + marker,
		base64.StdEncoding.EncodeToString([]byte(value + "\n")): marker,
		"tiger7 tiger77 abc":          "[REDACTED:pin] tiger77 abc",
		"overlapping-one-overlapping": "[REDACTED:other]",
		"overlapping-one":             "[REDACTED:secret]",
		"[REDACTED:tiger7]":           "[[REDACTED:odd]:[REDACTED:pin]]",
		"2: the second long line":     "2: [REDACTED:lines]",
		value + fake("ghp"+"_", 20):   marker + "[REDACTED:github_token]",
	} {
		expect(t, &r, text, want)
	}
}

func TestConcurrentUse(t *testing.T) {
	var r Redactor
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			value := "value-number-" + strconv.Itoa(i)
			r.Add("test", value)
			expect(t, &r, value, "[REDACTED:test]")
		})
	}
	wg.Wait()
}

// pieces are what the detectors react to, for texts that no table thinks of.
func pieces() []string {
	return []string{
		keyLine("BEGIN"), keyLine("END"), "-----BEGIN CERTIFICATE-----", "-----END ", "-----BEGIN ", "-----", "\n", `\n`, `\`, " ", `"`, "=", ":", "@", "/", ".", "-",
		"password", "TOKEN=", "Authorization: ", "Bearer ", "-u ", "://", "sk-", "eyJ", "AKIA", "h1:", "$", "%", "[", "m", "abcd", "hunter22",
		"[REDACTED:", "secret]", fake("", 64), fake("", 20), fakeHex(32), "\xff",
	}
}

func checkIdempotent(t *testing.T, text string) {
	t.Helper()
	var r Redactor
	r.Add("test", "hunter22")
	once, _ := r.Redact(text)
	if twice, _ := r.Redact(once); twice != once || strings.Contains(once, "hunter22") {
		t.Fatalf("%q\nonce  %q\ntwice %q", text, once, twice)
	}
}

func TestMixturesAreIdempotent(t *testing.T) {
	rng, all := rand.New(rand.NewPCG(3, 4)), pieces()
	for range 30_000 {
		var text string
		for range rng.IntN(12) {
			text += all[rng.IntN(len(all))]
		}
		checkIdempotent(t, text)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add(strings.Join(pieces(), ""))
	f.Add(strings.Join(pieces(), "\n"))
	f.Fuzz(checkIdempotent)
}
