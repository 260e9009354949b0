package agent

import (
	"fmt"
	"strings"
	"testing"
)

func TestAToolIsPointedAtTheGateway(t *testing.T) {
	front := func(provider, upstream string) (string, func(string) string, error) {
		return "gw/" + provider + "/" + upstream, func(key string) string { return fmt.Sprint("in-", provider, len(key)) }, nil
	}
	const claude, codex = ".claude/settings.json", ".codex/config.toml"
	const providers = "model_provider = 'a'\n[profiles.p]\nmodel_provider = 'b'\n[model_providers]\na = { base_url = 'A', env_key = 'A_KEY' }\nb.base_url = 'B'"
	for _, c := range []struct {
		line, env string
		files     map[string]string
		want      []string
	}{
		{"aider", "OPENAI_API_BASE=U OPENAI_API_KEY=kk no_proxy=a", nil, []string{"OPENAI_BASE_URL=gw/openai/U", "ANTHROPIC_BASE_URL=gw/anthropic/ ", "kk:in-openai2", "NO_PROXY=a,127.0.0.1"}},
		{"claude -p go", "ANTHROPIC_BASE_URL=U", map[string]string{claude: "\ufeff" + `{"env": {"ANTHROPIC_BASE_URL": "S", "ANTHROPIC_AUTH_TOKEN": "kkk"}}`},
			[]string{`"ANTHROPIC_BASE_URL":"gw/anthropic/S"`, `"ANTHROPIC_AUTH_TOKEN": "in-anthropic3"`, "[--settings " + OverridePath + " -p go]"}},
		{`claude --settings={"model":"m","env":{"ANTHROPIC_API_KEY":"k"}} go`, "", nil, []string{`"model":"m"`, `"ANTHROPIC_API_KEY":"in-anthropic1"`, `"enabled":false`, OverridePath + " go]"}},
		{"claude", "", map[string]string{".claude/.credentials.json": `{"claudeAiOauth": {}}`}, []string{"still holds the login"}},
		{"claude", "CLAUDE_CODE_USE_BEDROCK=1", nil, []string{"cannot guard this run: with CLAUDE_CODE_USE_BEDROCK"}},
		{"claude", "", map[string]string{"ws/" + claude: `{"env": {"ANTHROPIC_BASE_URL": "P"}}`}, []string{"cannot say where your key goes"}},
		{"codex go", "", map[string]string{".codex/auth.json": `{"OPENAI_API_KEY": "kk"}`}, []string{`openai_base_url="gw/openai/"`, `"in-openai2"`}},
		{"codex exec -c a=b go", "A_KEY=k", map[string]string{codex: providers}, []string{`a=b -c model_provider="a" -c model_providers.a.base_url="gw/openai/A"`, "k:in-openai1"}},
		{"codex -p p", "", map[string]string{codex: providers}, []string{`model_providers.b.base_url="gw/openai/B"`}},
		{"codex -cmodel_providers.a.base_url=C", "", map[string]string{codex: providers}, []string{`"gw/openai/C"`}},
		{"codex -c model_provider=ollama", "", nil, []string{"has no base_url"}},
		{"opencode", "", nil, []string{`"baseURL":"gw/anthropic/https://api.anthropic.com/v1"`, `"enabled_providers":["anthropic","openai"]`}},
		{"gemini", "", nil, []string{"cannot guard this run: gemini"}},
	} {
		plan, err := launch(t, Launch{Env: strings.Fields(c.env), Front: front}, c.files, strings.Fields(c.line)...)
		for _, want := range c.want {
			if got := fmt.Sprint(plan.Args, plan.Env, plan.Override, plan.StandIns, plan.Texts, plan.Notices, err); !strings.Contains(got, want) {
				t.Errorf("%s: lacks %s: %s", c.line, want, got)
			}
		}
	}
}
