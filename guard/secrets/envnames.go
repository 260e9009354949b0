package secrets

import "strings"

// IsSearchPath reports whether a variable tells a loader or an interpreter
// where to find code, or which to load. FilterEnv keeps these because builds
// need them. A command that runs unasked as read-only should not get them.
func IsSearchPath(name string) bool {
	switch name {
	case "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FRAMEWORK_PATH",
		"DYLD_FALLBACK_LIBRARY_PATH", "DYLD_FALLBACK_FRAMEWORK_PATH",
		"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE",
		"NODE_OPTIONS", "NODE_PATH",
		"RUBYLIB", "RUBYOPT", "GEM_PATH", "GEM_HOME",
		"PERL5LIB", "PERLLIB", "PERL5OPT",
		"CLASSPATH", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS",
		"LUA_PATH", "LUA_CPATH", "PHP_INI_SCAN_DIR", "PHPRC", "TCLLIBPATH",
		"R_LIBS", "R_LIBS_USER", "AWKPATH", "AWKLIBPATH":
		return true
	}
	return false
}

// isInjection lists the variables that make a program run code of their
// choosing, and that no build needs.
func isInjection(name string) bool {
	switch name {
	case "LD_PRELOAD", "LD_AUDIT", "LD_PROFILE", "LD_PROFILE_OUTPUT", "LD_DEBUG_OUTPUT", "LD_ORIGIN_PATH",
		"DYLD_INSERT_LIBRARIES", "GCONV_PATH", "GLIBC_TUNABLES",
		"BASH_ENV", "ENV", "PROMPT_COMMAND", "PS0", "PS4", "SHELLOPTS", "BASHOPTS", "IFS", "ZDOTDIR",
		"BASH_LOADABLES_PATH", "BASH_XTRACEFD",
		"PYTHONSTARTUP", "PYTHONINSPECT", "PERL5DB", "LUA_INIT", "NODE_REPL_EXTERNAL_MODULE", "DOTNET_STARTUP_HOOKS",
		"LESSOPEN", "LESSCLOSE", "GIT_EXTERNAL_DIFF":
		return true
	}
	return strings.HasPrefix(name, "BASH_FUNC_") || strings.HasPrefix(name, "LUA_INIT_")
}

// isHostAgent lists the variables that lead to a program on the host which
// holds credentials or acts as the user.
func isHostAgent(name string) bool {
	switch name {
	case "SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "GIT_ASKPASS", "SUDO_ASKPASS",
		"GPG_AGENT_INFO", "GNOME_KEYRING_CONTROL", "GNOME_KEYRING_PID", "KRB5CCNAME",
		"DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS", "SESSION_MANAGER", "NOTIFY_SOCKET",
		"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SWAYSOCK", "I3SOCK",
		"DOCKER_HOST", "CONTAINER_HOST", "TMUX", "STY", "NVIM", "KITTY_LISTEN_ON", "WEZTERM_UNIX_SOCKET", "WSL_INTEROP",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI":
		return true
	}
	return strings.HasPrefix(name, "VSCODE_IPC_") || strings.HasPrefix(name, "VSCODE_GIT_")
}

// isEssential lists the variables that no directory's odd name may get dropped.
func isEssential(name string) bool {
	switch name {
	case "PATH", "HOME", "PWD", "OLDPWD", "TMPDIR", "SHELL", "LS_COLORS":
		return true
	}
	return false
}

// isSecretName goes by whole words, so KEYTIMEOUT and TOKENIZERS_PARALLELISM
// are no secrets.
func isSecretName(name string) bool {
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	name = strings.TrimRight(strings.ToUpper(name), "_0123456789")
	last := name[alnum.skipBack(name, len(name)):]
	switch last {
	case "FILE", "PATH", "DIR", "HOME", "URL", "URI", "ENDPOINT", "NAME", "TYPE", "HELPER", "PROVIDER", "STORE",
		"LIMIT", "COUNT", "LENGTH", "SIZE", "BUDGET", "TTL", "TIMEOUT", "EXPIRY", "EXPIRATION", "ENABLED":
		// These describe a secret. A value that holds one is still caught.
		return false
	case "HEADERS": // those that a client sends
		return strings.HasSuffix(name, "_CUSTOM_HEADERS") || strings.HasPrefix(name, "OTEL_")
	case "KEY", "KEYS":
		return !isHarmlessKey(strings.TrimSuffix(name, last))
	case "PASS", "PWD", "PW", "PAT", "AUTH", "JWT", "COOKIE", "DSN", "SSHPASS":
		return name != "PWD"
	}
	previous := ""
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r > 127 || !alnum.has(byte(r)) }) {
		for _, suffix := range secretWords {
			if strings.HasSuffix(word, suffix) {
				return true
			}
		}
		if word == "KEY" && isSecretKey(previous+"key") || word != "KEY" && strings.HasSuffix(word, "KEY") && isSecretKey(word) {
			return true
		}
		previous = word
	}
	return strings.HasSuffix(name, "CONNECTION_STRING") || strings.HasPrefix(name, "OP_SESSION_") || name == "BW_SESSION"
}

var secretWords = [...]string{
	"SECRET", "SECRETS", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "CREDS", "AUTHORIZATION",
}

func isHarmlessKey(stem string) bool {
	stem = strings.TrimRight(stem, "_")
	switch stem[alnum.skipBack(stem, len(stem)):] {
	case "PUBLIC", "CACHE", "SORT", "PARTITION", "FOREIGN":
		return true
	}
	return false
}
