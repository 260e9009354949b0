package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/environ"
)

// frontCodex names the gateway with -c, since Codex reads no base URL from the environment.
func (p *planner) frontCodex(args []string) ([]string, error) {
	given, end, profile := object{}, 0, ""
	flagValues(args, []string{"-c", "--config"}, func(setting string, _, to int) {
		key, value, _ := strings.Cut(setting, "=")
		parsed, err := decode(".toml", []byte("value="+value))
		if end = to; err != nil {
			parsed = object{"value": strings.TrimSpace(value)}
		}
		setAt(given, parsed["value"], strings.Split(strings.TrimSpace(key), ".")...)
	})
	flagValues(args, []string{"-p", "--profile"}, func(name string, _, _ int) { profile = name })
	file := p.expand("$DIR/config.toml")
	own := load(file)
	profile = cmp.Or(profile, textAt(given, "profile"), textAt(own, "profile"))
	layers := []any{given, load(p.expand("$DIR/" + profile + ".config.toml")), valueAt(own, "profiles", profile), own, load("/etc/codex/config.toml")}
	setting := func(keys ...string) (text string) {
		for _, layer := range layers {
			text = cmp.Or(text, textAt(layer, keys...))
		}
		return text
	}
	for _, path := range []string{"/etc/codex/managed_config.toml", p.expand("$DIR/managed_config.toml")} {
		if managed := load(path); managed["model_provider"] != nil || managed["model_providers"] != nil || managed["openai_base_url"] != nil {
			return nil, fmt.Errorf("%s sets the provider, and outranks ua", path)
		}
	}
	provider, key := cmp.Or(setting("model_provider"), "openai"), []string{"openai_base_url"}
	if provider != "openai" {
		key = []string{"model_providers", provider, "base_url"}
	}
	switch {
	case slices.Contains(args, "--oss"):
		return nil, errors.New("with --oss codex finds its server by itself; name that as a provider with a base_url")
	case provider != "openai" && (setting(key...) == "" || strings.Contains(provider, ".")):
		return nil, fmt.Errorf("codex's provider %q has no base_url in %s", provider, file)
	}
	w, err := p.open("openai", setting(key...), setting("model_providers", provider, "env_key"))
	if err != nil {
		return nil, err
	}
	switch logins := p.expand("$DIR/auth.json"); {
	case setting("model_providers", provider, "experimental_bearer_token") != "":
		p.keepsLogin(file)
	case load(logins)["tokens"] != nil && environ.Get(p.Env, "CODEX_API_KEY") == "":
		p.keepsLogin(logins)
	default:
		p.replaceKey(w, logins, textAt(load(logins), "OPENAI_API_KEY"))
	}
	ours := []string{"-c", "model_provider=" + asJSON(provider), "-c", strings.Join(key, ".") + "=" + asJSON(w.base), "-c", "features.enable_request_compression=false"}
	return slices.Insert(slices.Clone(args), end, ours...), nil // the last one counts
}
