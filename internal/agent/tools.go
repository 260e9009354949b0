package agent

// tool is what we know of one agent tool. In its paths, a leading ~ is the
// home, $DIR is its own directory, and $CONFIG, $DATA and $STATE are XDG's.
type tool struct {
	name, pkg string
	dir       string // its own directory, unless dirVariable moves it
	// dirVariable is a variable that moves it, and what follows the value.
	dirVariable [2]string

	args []string // put before the user's
	env  []string
	// sandboxFlags take a value, which becomes sandboxOff. With none they are dropped.
	sandboxFlags []string
	sandboxOff   string
	sandboxModes []string // turn it on, alone or as the key of a -c; they are dropped
	dirFlags     []string // name further directories to work in
	manyDirs     bool     // as many as follow
	fileFlags    []string // name settings, or code to load
	// bashHooks tells that it gives its hooks to bash, and that a model's command
	// cannot pass for one: it is always wrapped, or has one of the commandMarks.
	bashHooks     bool
	commandMarks  []string // variables
	worktreeFlags []string // have it work in a place that commands do not get
	// sandboxKey is a setting that turns its sandbox on whatever env says. The
	// file that overrideVariable names outranks it, with overrideText.
	sandboxKey, overrideVariable, overrideText string
	takesSh                                    bool // a model's command may go to sh

	keys     []string // variables with its credentials
	state    []string // directories that it may write
	private  []string // within them: code for one run, which no later run may find
	fixed    []string // within them: what names programs or holds instructions
	routine  []string // what it tries to write at every start, and does without
	scraps   []string // what it must write in a fixed directory; it gets that for one run
	settings []string // files that name its hooks, MCP servers and extra directories
	// mixed holds state beside settings, in JSON or TOML. It is replaced by rename.
	mixed string

	// bare makes ua its shell for good. $BASH is a link to ua by that name, in $LINKS.
	// After "alias" comes the text of an alias for the tool.
	bare string
}

// providerKeys are for the tools that take any provider.
var providerKeys = []string{
	"ANTHROPIC_*", "OPENAI_*", "AZURE_OPENAI_*", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "OPENROUTER_API_KEY",
	"DEEPSEEK_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "XAI_API_KEY", "CEREBRAS_API_KEY", "FIREWORKS_API_KEY", "TOGETHER_API_KEY",
	"MOONSHOT_API_KEY", "ZAI_API_KEY", "AI_GATEWAY_API_KEY", "OPENCODE_API_KEY", "AWS_BEARER_TOKEN_BEDROCK",
}

// everyTool is the environment of all. Node and Bun would load code from /tmp,
// which commands can write.
var everyTool = []string{
	"SHELL=$BASH", "NODE_DISABLE_COMPILE_CACHE=1", "BUN_RUNTIME_TRANSPILER_CACHE_PATH=0", "BUN_TMPDIR=~/.cache", "BUN_INSTALL_CACHE_DIR=~/.cache/bun",
}

// helpers are what the tools start for their own purposes.
const helpers = `git gh rg fd fdfind node npm bun which command uname ps pgrep getconf lsb_release ldd locale tput stty id whoami hostname
	tmux xclip xsel wl-copy wl-paste xdg-open notify-send secret-tool gsettings bwrap`

// other is any program that is not among the tools.
var other = tool{keys: providerKeys, takesSh: true}

var tools = []tool{{
	name: "claude", pkg: "@anthropic-ai/claude-code", dir: "~/.claude", dirVariable: [2]string{"CLAUDE_CONFIG_DIR"},
	args: []string{"--settings", `{"sandbox":{"enabled":false},"disableDeepLinkRegistration":"disable"}`},
	env: []string{
		"CLAUDE_CODE_SHELL=$BASH", "CLAUDE_CODE_TMPDIR=/tmp", "DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS=1", // or it does some commands itself
		"CLAUDE_CODE_BASH_EDIT_DIFF=0",                 // for which it runs git in /tmp
	},
	dirFlags: []string{"--add-dir"}, manyDirs: true, bashHooks: true, worktreeFlags: []string{"-w", "--worktree"}, fileFlags: []string{"--settings", "--mcp-config", "--plugin-dir"},
	keys:    []string{"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"},
	state:   []string{"$DIR"},
	private: []string{"$DIR/shell-snapshots", "$DIR/session-env", "$DIR/rm-guard", "$DIR/backups", "$DIR/sessions"},
	fixed: []string{
		"$DIR/settings.json", "$DIR/settings.local.json", "$DIR/remote-settings.json", "$DIR/.config.json", "$DIR/CLAUDE.md", "$DIR/rules",
		"$DIR/commands", "$DIR/agents", "$DIR/skills", "$DIR/hooks", "$DIR/output-styles", "$DIR/workflows", "$DIR/local", "$DIR/plugins",
	},
	routine:  []string{"$DIR/plugins", "$DIR/remote-settings.json"},
	settings: []string{"$DIR/settings.json"}, mixed: "~/.claude.json",
	bare: "export CLAUDE_CODE_SHELL=$BASH CLAUDE_CODE_TMPDIR=/tmp CLAUDE_CODE_DISABLE_IN_PROCESS_SHELL_READS=1 CLAUDE_CODE_BASH_EDIT_DIFF=0",
}, {
	name: "codex", pkg: "@openai/codex", dir: "~/.codex", dirVariable: [2]string{"CODEX_HOME"},
	args:         []string{"-c", `sandbox_mode="danger-full-access"`, "-c", "allow_login_shell=false", "-c", "features.shell_snapshot=false"},
	sandboxFlags: []string{"-s", "--sandbox"}, sandboxOff: "danger-full-access",
	sandboxModes: []string{"--approve-for-me", "sandbox_mode"},
	dirFlags:     []string{"--add-dir", "-C", "--cd"}, takesSh: true, worktreeFlags: []string{"--worktree"},
	bashHooks: true, commandMarks: []string{"CODEX_CI", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID"},
	keys:    []string{"OPENAI_*", "CODEX_API_KEY", "AZURE_OPENAI_*"},
	state:   []string{"$DIR"},
	private: []string{"$DIR/shell_snapshots", "$DIR/tmp", "$DIR/tmp/arg0-linux", "$DIR/.tmp"},
	fixed: []string{
		"$DIR/hooks.json", "$DIR/hooks", "$DIR/.env", "$DIR/AGENTS.md", "$DIR/AGENTS.override.md", "$DIR/rules", "$DIR/prompts",
		"$DIR/agents", "$DIR/skills", "$DIR/plugins", "$DIR/packages", "$DIR/managed_config.toml", "$DIR/*.config.toml",
	},
	routine: []string{"$DIR/plugins"}, scraps: []string{"$DIR/skills/.system"},
	settings: []string{"$DIR/hooks.json"}, mixed: "$DIR/config.toml",
	// It takes its shell from the user's passwd entry alone.
}, {
	name: "gemini", pkg: "@google/gemini-cli", dir: "~/.gemini", dirVariable: [2]string{"GEMINI_CLI_HOME", ".gemini"},
	env:          []string{"GEMINI_SANDBOX=false"},
	sandboxFlags: []string{"-s", "--sandbox"}, dirFlags: []string{"--include-directories"}, fileFlags: []string{"--policy"}, bashHooks: true, worktreeFlags: []string{"-w", "--worktree"},
	sandboxKey: "toolSandboxing", overrideVariable: "GEMINI_CLI_SYSTEM_SETTINGS_PATH", overrideText: `{"security": {"toolSandboxing": false}}`,
	keys:  []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN"},
	state: []string{"$DIR"}, private: []string{"$DIR/tmp/bin"},
	fixed: []string{
		"$DIR/settings.json", "$DIR/.env", "$DIR/GEMINI.md", "$DIR/extensions", "$DIR/commands", "$DIR/agents", "$DIR/skills", "$DIR/policies", "$DIR/hooks",
	},
	settings: []string{"$DIR/settings.json"},
	bare:     `alias PATH=$LINKS:"$PATH" GEMINI_SANDBOX=false gemini`,
}, {
	name: "opencode", pkg: "opencode-ai", dir: "$CONFIG/opencode",
	env:      []string{"OPENCODE_DISABLE_AUTOUPDATE=1"},
	dirFlags: []string{"--dir"},
	keys:     providerKeys,
	state:    []string{"$DATA/opencode", "$STATE/opencode", "$DIR"},
	private:  []string{"$DATA/opentui"}, // its parsers for highlighting
	fixed:    []string{"$DIR", "$DATA/opencode/bin"},
	routine:  []string{"$DIR/package.json", "$DIR/package-lock.json", "$DIR/node_modules", "$DIR/opencode.json", "$DIR/opencode.jsonc"},
	scraps:   []string{"$DIR/.gitignore"},
	settings: []string{"$DIR/opencode.json", "$DIR/opencode.jsonc", "$DIR/config.json"},
	bare:     "alias SHELL=$BASH opencode",
}, {
	name: "pi", pkg: "@mariozechner/pi-coding-agent", dir: "~/.pi/agent", dirVariable: [2]string{"PI_CODING_AGENT_DIR"},
	fileFlags: []string{"-e", "--extension", "--skill"},
	keys:      providerKeys,
	state:     []string{"$DIR"},
	fixed: []string{
		"$DIR/settings.json", "$DIR/models.json", "$DIR/AGENTS.md", "$DIR/CLAUDE.md", "$DIR/SYSTEM.md", "$DIR/APPEND_SYSTEM.md",
		"$DIR/extensions", "$DIR/skills", "$DIR/prompts", "$DIR/bin", "$DIR/git", "$DIR/npm",
	},
	routine:  []string{"$DIR/settings.json", "$DIR/bin"},
	settings: []string{"$DIR/settings.json"},
	bare: `node -e 'const [file, shellPath] = process.argv.slice(1); fs.mkdirSync(path.dirname(file), {recursive: true}); ` +
		`fs.writeFileSync(file, JSON.stringify({...fs.existsSync(file) && require(file), shellPath}, null, 2))' $DIR/settings.json $BASH`,
}}
