package jail

// The tables in this file decide what a jail shows. A leading ~ is the user's
// home, and $NAME is a variable of the user's environment.

// systemDirs are read-only in every jail.
var systemDirs = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	"/etc", "/opt", "/sys", "/nix/store", "/run/current-system", "/snap",
}

// devices are the only device files in a jail, beside its own ptys.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// homeSecrets are hidden even where a shown directory holds them.
var homeSecrets = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".pki",
	".netrc", ".git-credentials", ".npmrc", ".yarnrc.yml", ".pypirc", ".pgpass", ".my.cnf",
	".vault-token", ".terraform.d", ".terraformrc", ".s3cfg", ".boto", ".env",
	".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".m2/settings.xml", ".gradle/gradle.properties",
	".config/gh", ".config/glab-cli", ".config/hub", ".config/git/credentials", ".config/gcloud",
	".config/op", ".config/rclone", ".config/sops", ".config/containers/auth.json",
	".config/google-chrome", ".config/chromium", ".config/BraveSoftware", ".mozilla", ".thunderbird",
	".local/share/keyrings", ".local/share/kwalletd", ".cache/huggingface/token",
	".bash_history", ".zsh_history", ".python_history", ".psql_history", ".mysql_history", ".Xauthority",
}

// startUpFiles lie in the home, and the user's shells, git or desktop run what they say.
var startUpFiles = []string{
	".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".zshenv", ".zprofile", ".zshrc", ".zlogin",
	".gitconfig", ".vimrc", ".vim", ".emacs", ".emacs.d", ".tmux.conf", ".xprofile", ".xinitrc", "bin", ".local/bin",
	".config/git", ".config/fish", ".config/nvim", ".config/systemd", ".config/autostart", ".config/environment.d",
}

// commonDirs lie in the home, and hold a directory for each program.
var commonDirs = []string{".cache", ".config", ".local/share", ".local/state"}

// toolSecrets are the logins of agent tools, hidden from all but the tool
// itself. Each of toolSecretVariables moves one.
var (
	toolSecrets         = []string{".claude", ".claude.json", ".codex", ".gemini", ".pi", ".local/share/opencode"}
	toolSecretVariables = []string{"$CLAUDE_CONFIG_DIR", "$CODEX_HOME", "$GEMINI_CLI_HOME/.gemini", "$PI_CODING_AGENT_DIR", "$XDG_DATA_HOME/opencode"}
)

// resolverFiles are what a tool needs of the host to find its provider.
var resolverFiles = []string{"/etc/resolv.conf", "/run/systemd/resolve"}

// certificateFiles hold a company's own certificate authority.
var certificateFiles = []string{
	"$SSL_CERT_FILE", "$SSL_CERT_DIR", "$NODE_EXTRA_CA_CERTS", "$REQUESTS_CA_BUNDLE", "$CURL_CA_BUNDLE",
	"$GIT_SSL_CAINFO", "$CARGO_HTTP_CAINFO", "$PIP_CERT", "$npm_config_cafile", "$NPM_CONFIG_CAFILE", "$AWS_CA_BUNDLE",
}

// toolScraps are all that a tool may make in its home beside its state. They
// end with the run. Anything else there could be a start-up file.
var toolScraps = []string{".cache", ".local/state"}

// The shells that ua stands in for in a tool's jail. Most tools start their
// own helpers with one of the plain ones, and no command.
var (
	commandShells = []string{"bash", "zsh"}
	plainShells   = []string{"sh", "dash", "ksh"}
)

// systemSecrets are hidden from an ordinary user whose groups can read them.
// For root, all of /etc that others cannot read is hidden too.
var systemSecrets = []string{
	"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/sudoers", "/etc/sudoers.d",
	"/etc/ssl/private", "/etc/pki/tls/private", "/etc/letsencrypt", "/etc/krb5.keytab",
	"/etc/wireguard", "/etc/NetworkManager/system-connections", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
	"/etc/kubernetes", "/etc/rancher",
}

// machineSecrets matter only when the whole machine is shown.
var machineSecrets = []string{
	"/var/backups", "/var/lib/kubelet/pki", "/var/lib/cloud", "/var/lib/sss", "/var/lib/tailscale",
}

// protectedPaths lie in the workspace. Agent tools, editors, direnv and git
// obey them outside the jail, so only an approval that names one can write it.
var protectedPaths = []string{
	"CLAUDE.md", "CLAUDE.local.md", ".claude", ".mcp.json",
	"AGENTS.md", "AGENTS.override.md", ".codex",
	"GEMINI.md", ".gemini", "opencode.json", "opencode.jsonc", ".opencode", ".pi",
	".cursor", ".cursorrules", ".windsurfrules", ".clinerules", ".github/copilot-instructions.md",
	".envrc", ".unixagent.toml",
	".vscode/tasks.json", ".vscode/launch.json", ".vscode/settings.json", ".vscode/mcp.json", ".zed", ".idea",
	".git/hooks",
}
