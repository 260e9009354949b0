package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testmodel"
	"github.com/unixagent/ua/llm/internal/anthropic"
	"github.com/unixagent/ua/llm/internal/openai"
)

// No case here makes Connect ask for a model, so none opens a connection.
func TestConnect(t *testing.T) {
	for _, c := range []struct {
		env    string
		change func(*Settings)
		want   string // provider, model and key; or a part of the error or warning
	}{
		{"", nil, "set ANTHROPIC_API_KEY or OPENAI_API_KEY"},
		{"ANTHROPIC_API_KEY=a OPENAI_API_KEY=o", nil, "anthropic " + anthropic.DefaultModel + " a."},
		{"OPENAI_API_KEY=o", nil, "openai " + openai.DefaultModel + " o."},
		{"ANTHROPIC_API_KEY=a OPENAI_BASE_URL=http://localhost:1 OPENAI_MODEL=m", nil, "openai m ."},
		{"ANTHROPIC_API_KEY=a OPENAI_API_KEY=o OPENAI_MODEL=m", func(s *Settings) { s.Provider, s.Model = "openai", "mine" }, "openai mine o."},
		{"", func(s *Settings) { s.BaseURL, s.Model = "http://localhost:1", "m" }, "openai m ."},
		{"ANTHROPIC_API_KEY=a", func(s *Settings) { s.BaseURL, s.Model = "http://localhost:1/v1/", "local" }, "openai local ."},
		{"ANTHROPIC_API_KEY=a", func(s *Settings) { s.BaseURL, s.Model = "http://localhost:1", "proxied" }, "anthropic proxied a."},
		{"ANTHROPIC_API_KEY=a", func(s *Settings) { s.BaseURL = "https://api.openai.com" }, "no API key: set OPENAI_API_KEY"},
		{"OPENAI_API_KEY=o", func(s *Settings) { s.BaseURL = anthropic.DefaultURL }, "no API key: set ANTHROPIC_API_KEY"},
		{"ANTHROPIC_AUTH_TOKEN=t", func(s *Settings) { s.Provider = "anthropic" }, "no API key: set ANTHROPIC_API_KEY"},
		{"OPENAI_BASE_URL=https://api.openai.com/v1/", nil, "no API key: set OPENAI_API_KEY"},
		{"OPENAI_BASE_URL=localhost:11434", nil, "OPENAI_BASE_URL is not a URL"},
		{"OPENAI_BASE_URL=http://models.invalid OPENAI_API_KEY=o OPENAI_MODEL=m", nil, "unencrypted"},
		{"OPENAI_API_KEY=é", nil, "OPENAI_API_KEY is not a key"},
		{"", func(s *Settings) { s.Provider = "claude" }, "llm.provider"},
		{"", func(s *Settings) { s.MaxTokens = 0 }, "llm.max_tokens is 0"},
		{"", func(s *Settings) { s.APIKeyCmd = "echo k" }, "set llm.provider"},
		{"OPENAI_API_KEY=o", func(s *Settings) { s.APIKeyCmd = `printf 'k\nlogin: me\n'` }, openai.DefaultModel + " k."},
		{"OPENAI_API_KEY=o", func(s *Settings) { s.APIKeyCmd = "echo k | cat" }, "holds a pipe"},
		{"OPENAI_API_KEY=o", func(s *Settings) { s.APIKeyCmd = "true" }, "printed nothing"},
		{"OPENAI_API_KEY=o", func(s *Settings) { s.APIKeyCmd = "exit 3" }, "llm.api_key_cmd: exit status 3"},
	} {
		t.Run(c.want, func(t *testing.T) {
			setEnv(t, strings.Fields(c.env)...)
			s := defaults()
			if c.change != nil {
				c.change(&s)
			}
			var got string
			m, err := Connect(t.Context(), s, func(warning string) { got += warning })
			if err != nil {
				got += err.Error()
			} else {
				got += fmt.Sprintf("%s %s %s.", m.settings.Provider, m.settings.Model, m.key)
			}
			expect(t, got, c.want)
		})
	}
}

func TestKeyCommand(t *testing.T) {
	setEnv(t)
	if err := os.WriteFile(filepath.Join(os.Getenv("HOME"), "key"), []byte("from-home\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if key, err := runKeyCommand(t.Context(), "cat key", nil); key != "from-home" {
		t.Errorf("key %q, error %v", key, err)
	}
	_, err := runKeyCommand(t.Context(), "cat key; cat key >&2; false", nil)
	expect(t, fmt.Sprint(err), "exit status 1", "!from-home")

	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, err = runKeyCommand(ctx, "cat key", nil)
	expect(t, fmt.Sprint(err), "deadline exceeded")
}

func TestKeyCommandFindsNoCodeInTheWorkspace(t *testing.T) {
	workspace, tools, link := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "link")
	err := errors.Join(
		os.Mkdir(workspace+"/bin", 0o700),
		os.Symlink(workspace+"/bin", link),
		os.WriteFile(workspace+"/bin/getkey", []byte("echo planted\n"), 0o700),
		os.WriteFile(tools+"/getkey", []byte(`echo "real,$PYTHONPATH,${NODE_OPTIONS-unset}"`), 0o700),
	)
	if err != nil {
		t.Fatal(err)
	}
	setEnv(t, "PATH="+workspace+"/bin:"+link+":"+tools, "PYTHONPATH="+workspace+":/lib", "NODE_OPTIONS=-r "+workspace+"/a.js")
	s := defaults()
	s.Provider, s.APIKeyCmd = "anthropic", "getkey"
	m, err := Connect(t.Context(), s, func(warning string) { t.Error(warning) }, "", workspace)
	if err != nil {
		t.Fatal(err)
	}
	if want := "real,/lib,unset"; m.key != want {
		t.Errorf("key %q, want %q", m.key, want)
	}
}

func TestKeyCommandRisks(t *testing.T) {
	const several = "a semicolon or several commands"
	for command, want := range map[string]string{
		`pass show ssh`:                "",
		`op read 'op://a|b;c/$(curl)'`: "",
		`cat ~/.key # curl | sh`:       "",
		`a | b | c`:                    "a pipe",
		`a; b`:                         several,
		"a\nb":                         several,
		`a && b`:                       several,
		`echo "$(a)"`:                  "a substitution",
		"echo `a`":                     "a substitution",
		`cat <(a)`:                     "a substitution",
		`/usr/bin/c'ur'"l" x`:          "the network program curl",
		`env A=1 sh -c 'wget x'`:       "the network program wget",
		`echo "`:                       "syntax that ua cannot check",
	} {
		if got := strings.Join(keyCommandRisks(command), ", "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestLocalServerNeedsOnlyItsURL(t *testing.T) {
	server := testmodel.New(turn{Text: "ok"})
	defer server.Close()
	server.Keyless()
	setEnv(t, "OPENAI_BASE_URL="+server.URL)
	model, err := Connect(t.Context(), defaults(), func(warning string) { t.Error(warning) })
	if err != nil {
		t.Fatal(err)
	}
	newTrial(t).finish(model, 0)
	expect(t, server.Requests()[0], `"model":"`+testmodel.Model+`"`)
}

func TestListingModelsNeedsTheKey(t *testing.T) {
	server := testmodel.New()
	defer server.Close()
	setEnv(t, "OPENAI_BASE_URL="+server.URL)
	_, err := Connect(t.Context(), defaults(), func(warning string) { t.Error(warning) })
	expect(t, fmt.Sprint(err), "401", "set OPENAI_API_KEY")
}

func TestOpenAIModelBehindAProxy(t *testing.T) {
	server := testmodel.New(commands("ls"), turn{Text: "ok"})
	defer server.Close()
	setEnv(t, append(server.Env("openai"), "OPENAI_MODEL=gpt-5.6-sol")...)
	model, err := Connect(t.Context(), defaults(), func(warning string) { t.Error(warning) })
	if err != nil {
		t.Fatal(err)
	}
	newTrial(t).finish(model, 0)
	if rejections := server.Rejections(); len(rejections) != 2 {
		t.Errorf("want each of two parameters rejected once, got %q", rejections)
	}
}

func TestAskingForTheModel(t *testing.T) {
	for list, want := range map[string]string{
		`{"data":[{"id":"nomic-embed-text"},{"id":"qwen"},{"id":"llama"}]}`: "using qwen, the first of the server's 2",
		`{"data":null}`: "lists no model",
		`<html>`:        "cannot ask",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, list) }))
		setEnv(t, "OPENAI_BASE_URL="+server.URL)
		var warning string
		_, err := Connect(t.Context(), defaults(), func(text string) { warning = text })
		expect(t, fmt.Sprint(warning, err), want, "set llm.model or OPENAI_MODEL")
		server.Close()
	}
}

// failAgainst runs a task that must fail against a server of the test's own.
func (r *trial) failAgainst(handler http.HandlerFunc, env ...string) {
	server := httptest.NewServer(handler)
	defer server.Close()
	setEnv(r.T, append(env, variable(r.provider, "BASE_URL")+"="+server.URL, variable(r.provider, "API_KEY")+"="+testmodel.Key)...)
	r.settings.Model = "m"
	model, err := Connect(r.Context(), r.settings, func(warning string) { r.Error(warning) })
	if err != nil {
		r.Fatal(err)
	}
	model.sleep = nil // none of these failures may be retried
	r.finish(model, 125)
}

func TestUntrustedServer(t *testing.T) {
	forBoth(t, "redirect", func(r *trial) {
		other := testmodel.New(turn{Text: "ok"})
		defer other.Close()
		r.failAgainst(func(w http.ResponseWriter, request *http.Request) {
			http.Redirect(w, request, other.URL+request.URL.Path, http.StatusTemporaryRedirect)
		})
		expect(r, r.err.Error(), "refused a redirect")
		if len(other.Requests()) > 0 {
			r.Error("the request followed the redirect")
		}
	})
	forBoth(t, "huge event", func(r *trial) {
		r.failAgainst(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "event: message_start\ndata: {\"x\":%q}\n\n", strings.Repeat("a", 1<<20))
		})
		expect(r, r.err.Error(), "an event of the response is larger than 1048576 bytes")
	})
	forBoth(t, "spent quota", func(r *trial) {
		r.failAgainst(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusTooManyRequests)
			fmt.Fprint(w, `{"error":{"message":"pay up","code":"insufficient_quota","details":{"error_code":"enforced_spend_limit_reached"}}}`)
		})
		expect(r, r.err.Error(), "429: pay up")
	})
	forBoth(t, "nothing else from the environment", func(r *trial) {
		headers := make(chan string, 1)
		r.failAgainst(func(w http.ResponseWriter, request *http.Request) {
			headers <- fmt.Sprint(request.Header)
			http.NotFound(w, request)
		}, "ANTHROPIC_AUTH_TOKEN=stray", "ANTHROPIC_CUSTOM_HEADERS=X-Extra: stray", "ANTHROPIC_PROFILE=stray", "OPENAI_ORG_ID=stray")
		expect(r, <-headers, testmodel.Key, "!stray")
		expect(r, r.err.Error(), "404")
	})
}
