package jail

// The paths in these tables are written as in paths.go. $XDG_CONFIG_HOME and
// its like have their usual defaults.

// toolchainRoots are read-only where they exist, less toolchainSecrets.
var toolchainRoots = []string{
	"$GOROOT", "~/go/bin", "~/sdk", "$GOENV_ROOT", "~/.goenv",
	"$RUSTUP_HOME", "~/.rustup", "~/.cargo/bin", "~/.cargo/env",
	"$NVM_DIR", "~/.nvm", "$VOLTA_HOME", "~/.volta", "$FNM_DIR", "$XDG_DATA_HOME/fnm", "~/.fnm", "~/.nodenv",
	"~/.npm-global",
	"$PYENV_ROOT", "~/.pyenv", "$VIRTUAL_ENV", "$XDG_DATA_HOME/virtualenvs", "~/.local/lib",
	"$CONDA_PREFIX", "~/miniconda3", "~/anaconda3", "~/miniforge3", "~/mambaforge", "~/micromamba", "~/.conda/envs",
	"$UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv/python", "$UV_TOOL_DIR", "$XDG_DATA_HOME/uv/tools", "$XDG_CONFIG_HOME/uv/.python-version",
	"$PIPX_HOME/venvs", "$XDG_DATA_HOME/pipx/venvs", "~/.local/pipx/venvs",
	"$JAVA_HOME", "$MAVEN_HOME", "$SDKMAN_DIR", "~/.sdkman", "~/.jdks", "~/.jenv",
	"~/.rbenv", "$ASDF_DIR", "$ASDF_DATA_DIR", "~/.asdf", "$ASDF_CONFIG_FILE", "~/.asdfrc",
	"$MISE_DATA_DIR", "$XDG_DATA_HOME/mise", "$XDG_STATE_HOME/mise/trusted-configs",
	"/home/linuxbrew/.linuxbrew",
}

// toolchainMarks recognise a toolchain unpacked anywhere: the parent of a bin
// directory on PATH is shown when it holds one of these.
var toolchainMarks = []string{
	"pkg/tool", "lib/rustlib", "lib/node_modules", "pyvenv.cfg", "lib/pkgconfig/python3.pc", "conda-meta",
	"lib/jrt-fs.jar", "jre/lib/rt.jar", "bin/m2.conf", "init.d/readme.txt", "bin/yarn.js",
}

// versionFiles tell a shim which toolchain to run. Those in the directories
// from the workspace up to the home are shown.
var versionFiles = []string{
	".tool-versions", ".go-version", "rust-toolchain", "rust-toolchain.toml", ".nvmrc", ".node-version",
	".python-version", ".java-version", ".sdkmanrc", ".ruby-version",
}

// miseConfigs are copied with only miseSections, since the others set variables and run programs.
var (
	miseConfigs  = []string{"$MISE_GLOBAL_CONFIG_FILE", "$MISE_CONFIG_DIR/config.toml", "$XDG_CONFIG_HOME/mise/config.toml"}
	miseFiles    = []string{"mise.toml", ".mise.toml"} // beside the versionFiles
	miseSections = []string{"tools", "settings", "alias", "tool_alias", "plugins"}
)

// miseTracked is a scrap in memory, since every shim writes there or warns.
const miseTracked = "$XDG_STATE_HOME/mise/tracked-configs"

// toolchainSecrets are hidden as homeSecrets are.
var toolchainSecrets = []string{
	"$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml", "$GRADLE_USER_HOME/gradle.properties", "~/.m2/settings-security.xml",
	"$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "$XDG_CONFIG_HOME/pnpm/auth.ini", "~/.bunfig.toml",
	"$XDG_DATA_HOME/uv/credentials", "$XDG_CONFIG_HOME/pypoetry/auth.toml", "~/.condarc",
	"$XDG_CONFIG_HOME/mise/age.txt", "$XDG_CONFIG_HOME/mise/github_tokens.toml",
}

// prefixSettings lie in an installed toolchain, and are copied without their
// credentials. A prefix is the parent of a bin directory on PATH, or matches one of toolchainPrefixes.
var (
	prefixSettings    = []string{"etc/npmrc", "pip.conf", ".condarc"}
	toolchainPrefixes = []string{
		"$NVM_DIR/versions/node/*", "~/.nvm/versions/node/*", "~/.volta/tools/image/node/*", "$XDG_DATA_HOME/fnm/node-versions/*/installation",
		"~/.nodenv/versions/*", "~/.asdf/installs/nodejs/*", "$XDG_DATA_HOME/mise/installs/node/*",
		"~/.pyenv/versions/*", "$CONDA_PREFIX/envs/*", "~/.npm-global", "$VIRTUAL_ENV", "$CONDA_PREFIX",
		"~/miniconda3", "~/anaconda3", "~/miniforge3", "~/mambaforge", "~/micromamba", "~/.conda/envs/*",
		"~/miniconda3/envs/*", "~/anaconda3/envs/*", "~/miniforge3/envs/*", "~/mambaforge/envs/*", "~/micromamba/envs/*",
	}
)

// cacheVariables send build caches to the workspace's own, so that a build
// cannot poison what the host's tools load later.
var cacheVariables = [][2]string{
	{"GOCACHE", "/go-build"},
	{"npm_config_cache", "/npm"},
	{"PIP_CACHE_DIR", "/pip"},
	{"UV_CACHE_DIR", "/uv"},
	{"CCACHE_DIR", "/ccache"},
}

// homeVariables do the same for downloads and for what tools install. An agent tool's own jail has none of them.
var homeVariables = [][2]string{
	{"GOPATH", "/go"}, {"GOMODCACHE", "/go/pkg/mod"},
	{"CARGO_HOME", "/cargo"}, {"CARGO_INSTALL_ROOT", "/cargo"},
	{"YARN_GLOBAL_FOLDER", "/yarn-global"}, {"pnpm_config_store_dir", "/pnpm-store"}, {"BUN_INSTALL_CACHE_DIR", "/bun"},
	{"SPAWN_WRAP_SHIM_ROOT", ""}, // nyc's, which would be the home
	{"POETRY_CACHE_DIR", "/pypoetry"},
	{"GRADLE_USER_HOME", "/gradle"}, {"MAVEN_USER_HOME", "/m2"},
	{"GEM_SPEC_CACHE", "/gem-specs"}, {"BUNDLE_USER_HOME", "/bundle"},
}

// movedVariables are changed only if the user has set them to a place that no command can write.
var movedVariables = [][2]string{
	{"GOBIN", "/go/bin"}, {"GOTMPDIR", ""}, {"CARGO_TARGET_DIR", "/cargo-target"}, {"SCCACHE_DIR", "/sccache"},
	{"YARN_CACHE_FOLDER", "/yarn"}, {"COREPACK_HOME", "/node/corepack"}, {"NPM_CONFIG_CACHE", "/npm"},
	{"PYTHONPYCACHEPREFIX", "/pycache"}, {"MISE_CACHE_DIR", "/mise"},
}

// A store is where a tool keeps its downloads. The workspace's own lie over the host's.
type store struct {
	name string // in the cache
	host string // the first of these that exists; FILE:KEY is a setting
	// variable, if there is one, leads the tool to the host's path, and the store is
	// mounted there: the tool writes that path into the project, or into the store.
	variable string
}

const (
	goPrograms = "go/bin"
	goStore    = "go/pkg/mod"
	hookStore  = "pre-commit"
	mavenStore = "m2/repository"
	goEnv      = "$XDG_CONFIG_HOME/go/env"
)

var stores = []store{
	{goStore, "$GOMODCACHE " + goEnv + ":GOMODCACHE $GOPATH/pkg/mod " + goEnv + ":GOPATH/pkg/mod ~/go/pkg/mod", "GOMODCACHE"},
	{goPrograms, "$GOPATH/bin ~/go/bin", ""},
	{"npm/_cacache", "$npm_config_cache/_cacache $NPM_CONFIG_CACHE/_cacache ~/.npmrc:cache/_cacache ~/.npm/_cacache", ""},
	{"pnpm-store", "$pnpm_config_store_dir ~/.npmrc:store-dir $XDG_CONFIG_HOME/pnpm/rc:store-dir $PNPM_HOME/store $XDG_DATA_HOME/pnpm/store", "pnpm_config_store_dir"},
	{"pnpm", "$XDG_CACHE_HOME/pnpm", ""},
	{"yarn", "$YARN_CACHE_FOLDER $XDG_CACHE_HOME/yarn", ""},
	{"yarn-global", "$YARN_GLOBAL_FOLDER $XDG_DATA_HOME/yarn/berry ~/.yarn/berry", "YARN_GLOBAL_FOLDER"},
	{"bun", "$BUN_INSTALL_CACHE_DIR ~/.bun/install/cache", "BUN_INSTALL_CACHE_DIR"},
	{"node/corepack", "$COREPACK_HOME $XDG_CACHE_HOME/node/corepack", ""},
	{"node-gyp", "$XDG_CACHE_HOME/node-gyp", ""},
	{"pip", "$PIP_CACHE_DIR $XDG_CACHE_HOME/pip", ""},
	{"uv", "$UV_CACHE_DIR $XDG_CACHE_HOME/uv", "UV_CACHE_DIR"},
	{"pypoetry", "$POETRY_CACHE_DIR $XDG_CACHE_HOME/pypoetry", "POETRY_CACHE_DIR"},
	{hookStore, "$PRE_COMMIT_HOME $XDG_CACHE_HOME/pre-commit", "PRE_COMMIT_HOME"},
	{mavenStore, "~/.m2/settings.xml:<localRepository ~/.m2/repository", ""},
	{"m2/wrapper", "$MAVEN_USER_HOME/wrapper ~/.m2/wrapper", ""},
	{"gradle/wrapper", "$GRADLE_USER_HOME/wrapper ~/.gradle/wrapper", ""},
	{"gradle/jdks", "$GRADLE_USER_HOME/jdks ~/.gradle/jdks", ""},
}

// Cargo's home holds credentials and programs, so the jail's is made of these parts.
var (
	cargoStores = []string{"registry", "git"}
	cargoFiles  = []string{"config.toml", ".package-cache", ".package-cache-mutate", ".global-cache"}
)

// gradleModules is read by Gradle's own setting for a second, read-only cache.
const gradleModules = "$GRADLE_USER_HOME/caches/modules-2 ~/.gradle/caches/modules-2"
