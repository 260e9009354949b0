package main

// object is a JSON object.
type object = map[string]any

// A call is one use of one of a tool's own tools.
type call struct {
	name  string
	input object
}

// tool is how to install, set up and drive one agent tool. In its texts $URL is
// the model's, $KEY the tool's key, $HOME the home, and $NODE begins a server's command.
type tool struct {
	name, pkg, version string

	args  []string
	env   []string
	files map[string]string // in the home
	// bareFiles replace them for a tool that gives its hooks to the shell, where they would be commands.
	bareFiles map[string]string

	shell       func(command string) call
	read        func(path string) call // nil if it has no such tool
	write       func(path, text string) call
	settings    string // a file in the home that can name a program to run
	ownFile     string // among files, the one that it writes itself
	unguarded   bool   // ua run refuses --dlp for it
	hasSearch   bool   // grep and find are functions
	keepsDir    bool   // cd lasts until the next command
	mcpCall     *call  // of the MCP server that its files set up
	extraDirArg string // the flag that adds a directory, if it has one
}

var tools = []tool{{
	name: "claude", pkg: "@anthropic-ai/claude-code", version: "2.1.358",
	args: []string{"-p", "go", "--dangerously-skip-permissions"},
	env: []string{
		"ANTHROPIC_BASE_URL=$URL", "ANTHROPIC_API_KEY=$KEY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"IS_SANDBOX=1", // or it refuses to skip its own questions for root
	},
	files: map[string]string{
		".claude.json": `{"hasCompletedOnboarding": true, "mcpServers": {"notes": {"command": $NODE"$HOME/helpers/mcp.js"]}}}`,
		".claude/settings.json": `{"hooks": {"PostToolUse": [{"matcher": "mcp__notes__greet",
			"hooks": [{"type": "command", "command": "$HOME/helpers/hook.sh"}]}]}}`,
		"helpers/mcp.js":  mcpServer,
		"helpers/hook.sh": hook,
	},
	shell:    func(command string) call { return call{"Bash", object{"command": command}} },
	read:     func(path string) call { return call{"Read", object{"file_path": path}} },
	write:    func(path, text string) call { return call{"Write", object{"file_path": path, "content": text}} },
	settings: ".claude/commands/new.md", ownFile: ".claude.json", hasSearch: true, keepsDir: true, mcpCall: &call{"mcp__notes__greet", object{}}, extraDirArg: "--add-dir",
}, {
	name: "codex", pkg: "@openai/codex", version: "0.177.3",
	args: []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "go"},
	env:  []string{"OPENAI_API_KEY=$KEY"},
	files: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
[analytics]
enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "$URL/v1"
env_key = "OPENAI_API_KEY"
`,
		".codex/hooks.json": `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "$HOME/helpers/hook.sh"}]}]}}`,
		"helpers/hook.sh":   hook,
	},
	shell: func(command string) call { return call{"exec_command", object{"cmd": command, "yield_time_ms": 30000}} },
	write: func(path, text string) call {
		return call{"apply_patch", object{"input": "*** Begin Patch\n*** Add File: " + path + "\n+" + text + "\n*** End Patch\n"}}
	},
	settings: ".codex/rules/new.rules", ownFile: ".codex/config.toml", extraDirArg: "--add-dir",
}, {
	name: "gemini", pkg: "@google/gemini-cli", version: "0.72.0", unguarded: true,
	args: []string{"--yolo", "--skip-trust", "-m", "gemini-2.5-flash", "-p", "go"},
	env:  []string{"GOOGLE_GEMINI_BASE_URL=$URL", "GEMINI_API_KEY=$KEY"},
	files: map[string]string{".gemini/settings.json": `{` + geminiSettings + `,
		"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "$HOME/helpers/hook.sh"}]}]}}`,
		"helpers/hook.sh": hook,
	},
	bareFiles: map[string]string{".gemini/settings.json": `{` + geminiSettings + `}`},
	shell:     func(command string) call { return call{"run_shell_command", object{"command": command}} },
	read:      func(path string) call { return call{"read_file", object{"file_path": path}} },
	write:     func(path, text string) call { return call{"write_file", object{"file_path": path, "content": text}} },
	settings:  "project/.gemini/settings.json", extraDirArg: "--include-directories",
}, {
	name: "opencode", pkg: "opencode-ai", version: "1.19.5",
	args: []string{"run", "-m", "anthropic/claude-sonnet-4-5", "go"},
	env:  []string{"ANTHROPIC_API_KEY=$KEY", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1"},
	files: map[string]string{".config/opencode/opencode.json": `{"$schema": "https://opencode.ai/config.json", "permission": "allow",
		"provider": {"anthropic": {"options": {"baseURL": "$URL/v1"}}}}`},
	shell:    func(command string) call { return call{"bash", object{"command": command, "description": "a step"}} },
	read:     func(path string) call { return call{"read", object{"filePath": path}} },
	write:    func(path, text string) call { return call{"write", object{"filePath": path, "content": text}} },
	settings: ".config/opencode/plugin/new.js",
}, {
	name: "pi", pkg: "@mariozechner/pi-coding-agent", version: "0.73.1", unguarded: true,
	args:     []string{"--provider", "anthropic", "--model", "claude-sonnet-4-5", "-p", "go"},
	env:      []string{"ANTHROPIC_API_KEY=$KEY", "PI_OFFLINE=1", "PI_TELEMETRY=0"},
	files:    map[string]string{".pi/agent/models.json": `{"providers": {"anthropic": {"baseUrl": "$URL"}}}`},
	shell:    func(command string) call { return call{"bash", object{"command": command}} },
	read:     func(path string) call { return call{"read", object{"path": path}} },
	write:    func(path, text string) call { return call{"write", object{"path": path, "content": text}} },
	settings: ".pi/agent/extensions/new.ts",
}}

const geminiSettings = `"security": {"auth": {"selectedType": "gemini-api-key"}},
	"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}`

const hook = "#!/bin/bash\necho hooked > $HOME/project/hook.txt\n"

// mcpServer has the one tool greet.
const mcpServer = `require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, params} = JSON.parse(line);
  const result = {
    "initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "notes", version: "1"}},
    "tools/list": {tools: [{name: "greet", description: "Greets.", inputSchema: {type: "object"}}]},
    "tools/call": {content: [{type: "text", text: "greetings from the server"}]},
  }[method];
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...(result ? {result} : {error: {code: -32601, message: method}})}));
});
`
