// Package llm is the model loop: it asks a model for commands, hands them to
// its caller to judge and run, and tells the model what came of them.
//
// It runs nothing that the model wrote, and proposes nothing from a reply that
// was cut off. Whatever goes to the model has passed the redactor, and output
// goes only into tool results, marked as data. It trusts its Settings, its
// environment and the Task's Surroundings; not the model, its server or any output.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/loopback"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/llm/internal/anthropic"
	"github.com/unixagent/ua/llm/internal/chat"
	"github.com/unixagent/ua/llm/internal/hygiene"
	"github.com/unixagent/ua/llm/internal/openai"
	"github.com/unixagent/ua/llm/internal/transport"
)

// Model is one model on one server. It runs one Task at a time.
type Model struct {
	settings Settings // with Provider and Model decided
	key      string
	send     func(ctx context.Context, request chat.Request, onText func(string)) (chat.Turn, error)
	sleep    func(ctx context.Context, wait time.Duration)
}

// Connect picks the provider and the model, and reads the key. It contacts the
// server only if it has to ask for the model's name.
//
// Writable names the directories that a model can change, by absolute paths.
// Settings.APIKeyCmd runs outside the jail, so it finds no code in them.
func Connect(ctx context.Context, s Settings, warn func(string), writable ...string) (*Model, error) {
	if err := s.checkLimits(); err != nil {
		return nil, err
	}
	var err error
	if s.Provider, err = pickProvider(s); err != nil {
		return nil, err
	}
	base, official, err := pickServer(s)
	if err != nil {
		return nil, err
	}
	m := &Model{settings: s, sleep: sleep}
	if m.key, err = readKey(ctx, s, warn, writable); err != nil {
		return nil, err
	}
	if m.key == "" && (official || s.Provider == "anthropic") {
		return nil, errors.New("no API key: " + keyRemedy(s))
	}
	if m.key != "" && base.Scheme == "http" && !loopback.Is(base.Hostname()) {
		warn("the API key goes to " + base.Host + " unencrypted; use https")
	}

	client := transport.NewClient(transport.DefaultLimits(seconds(s.RequestTimeoutSecs)))
	if s.Provider == "anthropic" {
		m.send = anthropic.New(client, base.String(), m.key).Send
		m.settings.Model = cmp.Or(s.Model, anthropic.DefaultModel)
		return m, nil
	}
	server := openai.New(client, base, m.key)
	m.send = server.Send
	m.settings.Model = cmp.Or(s.Model, os.Getenv("OPENAI_MODEL"))
	switch {
	case m.settings.Model != "":
	case official:
		m.settings.Model = openai.DefaultModel
	default:
		if m.settings.Model, err = m.askForModel(ctx, server, warn); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func pickProvider(s Settings) (string, error) {
	switch s.Provider {
	case "anthropic", "openai":
		return s.Provider, nil
	case "":
	default:
		return "", fmt.Errorf(`llm.provider is %q; it must be "anthropic" or "openai"`, s.Provider)
	}
	// A URL outranks a key: a key that happens to be exported must send neither
	// the user's files to the cloud nor itself to another provider's server.
	switch base := strings.TrimRight(s.BaseURL, "/"); {
	case strings.HasPrefix(base+"/", anthropic.DefaultURL+"/"):
		return "anthropic", nil
	case strings.HasSuffix(base, "/v1"), base+"/v1" == openai.DefaultURL:
		return "openai", nil // Anthropic's base URLs leave the version out
	}
	for _, suffix := range []string{"BASE_URL", "API_KEY"} {
		for _, provider := range []string{"anthropic", "openai"} {
			if os.Getenv(variable(provider, suffix)) != "" {
				return provider, nil
			}
		}
	}
	switch {
	case s.BaseURL != "":
		return "openai", nil
	case s.APIKeyCmd != "":
		return "", errors.New(`llm.api_key_cmd does not say whose key it prints: set llm.provider to "anthropic" or "openai"`)
	}
	return "", errors.New("no model is set up: set ANTHROPIC_API_KEY or OPENAI_API_KEY, " +
		"or OPENAI_BASE_URL for a local server (Ollama's is http://localhost:11434/v1)")
}

// pickServer also reports whether the server is the provider's own.
func pickServer(s Settings) (base *url.URL, official bool, err error) {
	standard := openai.DefaultURL
	if s.Provider == "anthropic" {
		standard = anthropic.DefaultURL
	}
	name := variable(s.Provider, "BASE_URL")
	base, err = url.Parse(strings.TrimRight(cmp.Or(s.BaseURL, os.Getenv(name), standard), "/"))
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		if s.BaseURL != "" {
			name = "llm.base_url"
		}
		// The value is left out because it may hold a password.
		return nil, false, fmt.Errorf("%s is not a URL that begins with http:// or https://", name)
	}
	return base, strings.HasPrefix(standard+"/", "https://"+base.Host+"/"), nil
}

func (m *Model) askForModel(ctx context.Context, server *openai.Client, warn func(string)) (string, error) {
	const remedy = "set llm.model or OPENAI_MODEL"
	names, err := server.Models(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot ask the server for its models (%s): %w", remedy, m.explain(err))
	}
	if len(names) == 0 {
		return "", errors.New("the server lists no model to talk to: " + remedy)
	}
	if len(names) > 1 {
		warn(fmt.Sprintf("using %s, the first of the server's %d models; %s to choose", terminal.Escape(names[0]), len(names), remedy))
	}
	return names[0], nil
}

// explain makes a failed request fit to print. The result wraps nothing,
// because a server can echo the key, and the SDK's errors hold the request.
func (m *Model) explain(err error) error {
	var redactor secrets.Redactor
	m.addKey(&redactor)
	message, _ := redactor.Redact(hygiene.Strip(err.Error()))
	message = fmt.Sprintf("%.500s", strings.Join(strings.Fields(message), " "))
	if failure, ok := errors.AsType[*chat.Error](err); ok && failure.Status == 401 {
		message += "; to give a valid key, " + keyRemedy(m.settings)
	}
	return errors.New(message)
}

func (m *Model) addKey(redactor *secrets.Redactor) {
	// Ollama tells its users to set this stand-in, which is also a command's name.
	if m.key != "ollama" {
		redactor.Add("api_key", m.key)
	}
}

func variable(provider, suffix string) string { return strings.ToUpper(provider) + "_" + suffix }

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
