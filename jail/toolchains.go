package jail

// The paths in these tables are written as in paths.go.

// toolchainRoots are read-only where they exist. None holds credentials.
var toolchainRoots = []string{
	"$GOROOT", "$GOMODCACHE", "~/go/pkg/mod", "~/sdk",
	"$RUSTUP_HOME", "~/.rustup", "~/.cargo/registry",
	"$NVM_DIR/versions", "~/.nvm/versions", "~/.volta", "~/.local/share/fnm", "~/.npm-global",
	"$PYENV_ROOT", "~/.pyenv", "$VIRTUAL_ENV", "$CONDA_PREFIX", "~/.local/lib",
	"~/.local/share/uv/python", "~/.local/share/uv/tools", "~/.local/share/pipx/venvs", "~/.local/pipx/venvs",
	"$JAVA_HOME", "~/.sdkman/candidates",
	"~/.rbenv", "~/.asdf", "~/.tool-versions", "~/.local/share/mise/installs",
	"/home/linuxbrew/.linuxbrew",
}

// toolchainMarks recognise a toolchain unpacked anywhere: the parent of a bin
// directory on PATH is shown when it holds one of these.
var toolchainMarks = []string{"pkg/tool", "lib/node_modules/npm", "lib/rustlib", "lib/jrt-fs.jar", "pyvenv.cfg"}

// cacheVariables send build caches to the workspace's own, so that a build
// cannot poison what the host's tools load later.
var cacheVariables = [][2]string{
	{"GOCACHE", "/go-build"},
	{"npm_config_cache", "/npm"},
	{"PIP_CACHE_DIR", "/pip"},
	{"UV_CACHE_DIR", "/uv"},
	{"CCACHE_DIR", "/ccache"},
}
