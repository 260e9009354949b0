package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/environ"
)

// Front returns the base URL that stands for a provider's upstream, and what gives a key's stand-in there.
type Front func(provider, upstream string) (base string, standIn func(key string) string, err error)

// providers are those that the gateway speaks for. The first URL is the one that their SDKs read.
var providers = []struct {
	name       string
	urls, keys []string
}{
	{"anthropic", []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"}, []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}},
	{"openai", []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, []string{"OPENAI_API_KEY", "CODEX_API_KEY"}},
}

// wayIn is one upstream behind the gateway.
type wayIn struct {
	base    string
	standIn func(key string) string
}

// pointAtGateway fails where it knows that the tool's requests would go past it.
func (p *planner) pointAtGateway(skip int) (err error) {
	p.plan.StandIns, p.plan.KeyVariables, p.plan.Texts = map[string]string{}, map[string]string{}, map[string]string{}
	args := p.plan.Args[skip:]
	switch p.tool.name {
	case "claude":
		args, err = p.frontClaude(args)
	case "codex":
		args, err = p.frontCodex(args)
	case "opencode":
		err = p.frontOpencode()
	case "":
	default:
		err = fmt.Errorf("%s does not take its model's address from ANTHROPIC_BASE_URL or OPENAI_BASE_URL", p.tool.name)
	}
	p.plan.Args = slices.Concat(p.plan.Args[:skip], args)
	for _, provider := range providers {
		if err == nil && environ.Get(p.plan.Env, provider.urls[0]) == "" {
			_, err = p.open(provider.name, "")
		}
	}
	if err != nil {
		return fmt.Errorf("the model gateway cannot guard this run: %w. To run without it, leave out --dlp and --token-budget, or dlp.enabled and llm.token_budget in the config", err)
	}
	direct := strings.TrimPrefix(cmp.Or(environ.Get(p.Env, "no_proxy"), environ.Get(p.Env, "NO_PROXY"))+",127.0.0.1", ",")
	if direct != "*,127.0.0.1" {
		p.plan.Env = append(p.plan.Env, "NO_PROXY="+direct, "no_proxy="+direct)
	}
	return nil
}

// open fronts a provider, by default at the address in the environment, and sets its variables.
func (p *planner) open(name, upstream string, moreKeys ...string) (w wayIn, err error) {
	for _, provider := range providers {
		if provider.name != name {
			continue
		}
		source := "the base URL in " + p.plan.Name + "'s settings"
		for _, variable := range provider.urls {
			if upstream == "" {
				upstream, source = environ.Get(p.Env, variable), variable
			}
		}
		if w.base, w.standIn, err = p.Front(name, upstream); err != nil {
			return w, fmt.Errorf("%s: %w", source, err)
		}
		for _, variable := range provider.urls {
			p.plan.Env = append(p.plan.Env, variable+"="+w.base)
		}
		for _, variable := range slices.Concat(provider.keys, moreKeys) {
			if key := environ.Get(p.Env, variable); strings.TrimSpace(key) != "" {
				p.plan.StandIns[key], p.plan.KeyVariables[variable] = w.standIn(key), w.standIn(key)
			}
		}
	}
	return w, nil
}

// replaceKey has the tool find a stand-in where one of its files holds a key.
func (p *planner) replaceKey(w wayIn, path, key string) {
	if key == "" {
		return
	}
	p.plan.StandIns[key] = w.standIn(key)
	if resolved, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(p.plan.Mixed, path) {
		text, _ := os.ReadFile(resolved) // it has just been read
		p.plan.Texts[resolved] = p.plan.WithStandIns(string(text))
	}
}

// WithStandIns replaces the keys in a text of JSON.
func (p Plan) WithStandIns(text string) string {
	for key, standIn := range p.StandIns {
		text = strings.ReplaceAll(text, asJSON(key), asJSON(standIn))
	}
	return text
}

func (p *planner) keepsLogin(where string) {
	p.plan.Notices = append(p.plan.Notices, p.plan.Name+"'s requests pass the gateway, but it still holds the login in "+where)
}

// frontOpencode leaves it only the two providers that the gateway speaks for.
func (p *planner) frontOpencode() error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	settings, err := decode("", []byte(environ.Get(p.Env, variable)))
	if err != nil {
		return fmt.Errorf("%s: %w", variable, err)
	}
	files := slices.Concat([]string{environ.Get(p.Env, "OPENCODE_CONFIG")}, p.paths(p.tool.settings))
	for name, standard := range map[string]string{"anthropic": "https://api.anthropic.com/v1", "openai": ""} {
		keys := []string{"provider", name, "options", "baseURL"}
		upstream := textAt(settings, keys...)
		for _, file := range files {
			upstream = cmp.Or(upstream, textAt(load(file), keys...))
		}
		upstream = cmp.Or(upstream, environ.Get(p.Env, strings.ToUpper(name)+"_BASE_URL"), standard)
		for _, file := range p.inProject("opencode.json", "opencode.jsonc") {
			if own := textAt(load(file), keys...); own != "" && own != upstream {
				return errProjectURL(file, strings.ToUpper(name)+"_BASE_URL")
			}
		}
		w, err := p.open(name, upstream)
		if err != nil {
			return err
		}
		setAt(settings, w.base, keys...)
	}
	settings["enabled_providers"] = []string{"anthropic", "openai"}
	p.plan.Env = append(p.plan.Env, variable+"="+asJSON(settings))
	p.plan.Notices = append(p.plan.Notices, "behind the gateway opencode has only the providers anthropic and openai")
	if logins := p.expand("$DATA/opencode/auth.json"); len(load(logins)) > 0 {
		p.keepsLogin(logins)
	}
	return nil
}

func (p *planner) inProject(names ...string) (paths []string) {
	for _, dir := range slices.Compact([]string{p.Workspace, p.Dir}) {
		for _, name := range names {
			if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

func errProjectURL(file, variable string) error {
	return fmt.Errorf("%s names another base URL, and a file in the workspace cannot say where your key goes; if it is right, export it as %s", file, variable)
}

// load returns no settings for a file that is missing or damaged, of which readSettings tells.
func load(path string) object {
	text, _ := os.ReadFile(path)
	settings, _ := decode(path, text)
	return settings
}

func valueAt(value any, keys ...string) any {
	for _, key := range keys {
		parent, _ := value.(object)
		value = parent[key]
	}
	return value
}

func textAt(value any, keys ...string) string {
	text, _ := valueAt(value, keys...).(string)
	return text
}

func setAt(settings object, value any, keys ...string) {
	for _, key := range keys[:len(keys)-1] {
		if _, ok := settings[key].(object); !ok {
			settings[key] = object{}
		}
		settings = settings[key].(object)
	}
	settings[keys[len(keys)-1]] = value
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // it has been decoded from JSON
	return string(text)
}

// flagValues calls each with the value of every use of some flags, and the places where that use begins and ends.
func flagValues(args, flags []string, each func(value string, from, to int)) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case len(args[i]) > 2 && args[i][2] != '=' && slices.Contains(flags, args[i][:2]):
			each(args[i][2:], i, i+1)
		case !slices.Contains(flags, flag):
		case joined:
			each(value, i, i+1)
		case i+1 < len(args):
			each(args[i+1], i, i+2)
			i++
		}
	}
}
