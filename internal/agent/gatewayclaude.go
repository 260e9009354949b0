package agent

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// otherClouds send Claude Code's requests elsewhere, in dialects of their own.
var otherClouds = []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_AWS", "ANTHROPIC_UNIX_SOCKET"}

// frontClaude puts the gateway in --settings too, since the env of any settings outranks the environment.
func (p *planner) frontClaude(args []string) (_ []string, err error) {
	const baseURL = "ANTHROPIC_BASE_URL"
	given, givenFile, rest := object{}, "", args
	flagValues(args, []string{"--settings"}, func(value string, from, to int) {
		text := []byte(value)
		if givenFile = ""; !strings.HasPrefix(strings.TrimSpace(value), "{") {
			givenFile = fspath.Join(p.Dir, p.expand(value))
			text, err = os.ReadFile(givenFile)
		}
		if rest = slices.Concat(args[:from], args[to:]); err == nil {
			given, err = decode("", text)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("--settings: %w", err)
	}
	// The user's own, in the order of their rank.
	files := slices.Concat([]string{givenFile}, p.paths(p.tool.settings), p.plan.Mixed)
	layers := []object{given}
	for _, file := range files[1:] {
		layers = append(layers, load(file))
	}
	variable := func(name string) string {
		for _, layer := range layers {
			if value := valueAt(layer, "env", name); value != nil {
				return fmt.Sprint(value)
			}
		}
		return environ.Get(p.Env, name)
	}
	if err := p.checkClaude(variable); err != nil {
		return nil, err
	}
	w, err := p.open("anthropic", variable(baseURL))
	if err != nil {
		return nil, err
	}
	for i, layer := range layers {
		for _, name := range providers[0].keys {
			p.replaceKey(w, files[i], textAt(layer, "env", name))
		}
		if p.replaceKey(w, files[i], textAt(layer, "primaryApiKey")); layer["apiKeyHelper"] != nil {
			p.keepsLogin("apiKeyHelper")
		} else if layer["primaryApiKey"] != nil && fspath.WithinAny(files[i], p.plan.State) {
			p.keepsLogin(files[i])
		}
	}
	if login := p.expand("$DIR/.credentials.json"); load(login)["claudeAiOauth"] != nil {
		p.keepsLogin(login)
	}
	setAt(given, w.base, "env", baseURL)
	setAt(given, false, "sandbox", "enabled")
	for _, name := range otherClouds { // settings are read again when they change
		setAt(given, "", "env", name)
	}
	p.plan.Override = p.plan.WithStandIns(asJSON(given))
	return append([]string{"--settings", OverridePath}, rest...), nil
}

// checkClaude refuses the settings that would lead past the gateway.
func (p *planner) checkClaude(variable func(name string) string) error {
	const baseURL = "ANTHROPIC_BASE_URL"
	managed, _ := filepath.Glob("/etc/claude-code/managed-settings.d/*.json")
	managed = append(managed, "/etc/claude-code/managed-settings.json", p.expand("$DIR/remote-settings.json"))
	project := p.inProject(".claude/settings.json", ".claude/settings.local.json")
	for _, name := range otherClouds {
		values := []string{variable(name)}
		for _, file := range slices.Concat(managed, project) {
			values = append(values, fmt.Sprint(cmp.Or(valueAt(load(file), "env", name), "")))
		}
		if slices.ContainsFunc(values, func(value string) bool { return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(value)) }) {
			return fmt.Errorf("with %s claude does not use %s", name, baseURL)
		}
	}
	for _, file := range slices.Concat(managed, project) {
		switch own := textAt(load(file), "env", baseURL); {
		case own == "":
		case slices.Contains(managed, file):
			return fmt.Errorf("%s sets %s, and outranks ua", file, baseURL)
		case own != variable(baseURL):
			return errProjectURL(file, baseURL)
		}
	}
	return nil
}
