package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestToolPolicy(t *testing.T) {
	const lists = "mcp.allowed_tools = [{ server = 'gh', tool = 'get*' }]\nmcp.denied_tools = [{ server = '*', tool = '*_secret' }]\n"
	for text, want := range map[string]string{
		"":                                     ",,,",
		lists:                                  ",mcp.denied_tools,mcp.allowed_tools,mcp.allowed_tools",
		lists + "mcp.tool_policy = 'denylist'": ",mcp.denied_tools,,",
		lists + "mcp.tool_policy = 'none'":     ",,,",
		"mcp.tool_policy = 'allowlist'":        strings.Repeat(",mcp.allowed_tools", 4)[1:],
	} {
		m := mustLoad(t, files{"config.toml": text}).MCP
		equal(t, strings.Join([]string{m.Forbids("gh", "get/a"), m.Forbids("gh", "get/a_secret"), m.Forbids("gh", "put"), m.Forbids("other", "get")}, ","), want)
	}
	if c := mustLoad(t, files{"config.toml": lists + "mcp.tool_policy = 'none'"}); len(c.Warnings) != 2 {
		t.Errorf("warnings of idle lists: %q", c.Warnings)
	}
}

func TestAServersLimitsDefaultToTheCommonOnes(t *testing.T) {
	m := mustLoad(t, files{"config.toml": "[mcp.servers.a]\ncalls_per_minute = 0\nenv = ['A']\n[mcp]\nburst = 3"}).MCP
	equal(t, []Server{m.Server("a"), m.Server("b")}, []Server{{Env: []string{"A"}, Burst: 3}, {CallsPerMinute: 120, Burst: 3}})
}

func TestGatewayErrors(t *testing.T) {
	for text, want := range map[string]string{
		"dlp.patterns.id = '(a'":                         "config.toml:1: dlp.patterns.id: error parsing regexp",
		"dlp.patterns.id = 'a*'":                         "it matches the empty text",
		`dlp.patterns.id = "\bE1"`:                       "single quotes",
		"dlp.patterns.'a]' = 'a'":                        "letters, digits",
		"dlp.kinds = ['emails']":                         `the nearest is "email"`,
		"mcp.denied_tools = ['rm']":                      "must be a table, such as {",
		"[[mcp.denied_tools]]\ntool = 'rm'":              "needs both a server and a tool",
		"mcp.ask_tools = [{ server = 'a', tol = 'b' }]":  `the nearest is "tool"`,
		"mcp.ask_tools = [{ server = 'a', tool = '[' }]": "give a name, or a pattern",
		"[mcp.servers.'../a']":                           "cannot name a server",
		"[mcp.servers.a]\ndomains = []":                  `config.toml:2: unknown key "mcp.servers.a.domains"`,
	} {
		_, err := load("", install(t, files{"config.toml": text})+"/system.toml")
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAProjectOnlyTightensTheGateways(t *testing.T) {
	user := files{"config.toml": "dlp.enabled = true\nllm.token_budget = 9\n[mcp]\nallowed_tools = [{ server = 'a', tool = '*' }]\ndenied_tools = [{ server = 'a', tool = 'x' }]"}
	for _, line := range []string{
		"dlp.enabled = false", "dlp.kinds = ['email']", "dlp.keep = ['*']", "dlp.attachments = 'pass'", "dlp.patterns.a = 'e'", "dlp.log_bodies = false", "llm.token_budget = 0",
		"mcp.tool_policy = 'none'", "mcp.tool_policy = 'denylist'", "mcp.allowed_tools = []", "mcp.allowed_tools = [{ server = '*', tool = '*' }]", "mcp.fail_closed = false",
		"mcp.on_change = 'alert'", "mcp.calls_per_minute = 0", "mcp.servers.a.writable_paths = ['~']",
	} {
		c, workspace := project(t, user, line)
		got := laid(t, c, workspace)
		if equal(t, []any{line, got.DLP, got.MCP, got.LLM}, []any{line, c.DLP, c.MCP, c.LLM}); len(got.Warnings) == 0 {
			t.Errorf("%s: no warning", line)
		}
	}
	c, workspace := project(t, user, "llm.token_budget = 5\n[mcp]\nauto_trust_first = false\nburst = 1\ndenied_tools = [{ server = 'a', tool = 'y' }]\nask_tools = [{ server = 'a', tool = 'z' }]")
	got := laid(t, c, workspace)
	equal(t, []any{got.Warnings, got.LLM.TokenBudget, got.MCP.AutoTrustFirst, got.MCP.Burst, got.MCP.Forbids("a", "x"), got.MCP.Forbids("a", "y"), got.MCP.Asks("a", "z")},
		[]any{[]string(nil), 5, false, 1, "mcp.denied_tools", "mcp.denied_tools", true})
}
