package jail

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/statedir"
)

// Environ returns env with the variables that point a program at the jail's
// own directories.
func (j *Jail) Environ(env []string) []string {
	if j.mode == Off {
		return env
	}
	env = environ.Set(j.withCaches(env), "XDG_CACHE_HOME", j.Locate(cacheDir))
	if env = j.withProxy(env); !j.layers.Namespaces {
		env = j.planned().withGitCopies(env)
	}
	// LeakSanitizer needs ptrace, and would wait for ever for its killed helper.
	for _, name := range []string{"ASAN_OPTIONS", "LSAN_OPTIONS"} {
		env = environ.Set(env, name, strings.TrimSuffix("detect_leaks=0:"+environ.Get(env, name), ":"))
	}
	// Root's tar would give files to users that the jail does not have.
	if os.Getuid() == 0 {
		env = environ.Set(env, "TAR_OPTIONS", strings.TrimSpace("--no-same-owner "+environ.Get(env, "TAR_OPTIONS")))
	}
	// Other groups than the user's own show as one unknown. Git would take each such file for changed, and read it.
	var workspace syscall.Stat_t
	if j.layers.Namespaces && syscall.Stat(j.planned().spec.Workspace, &workspace) == nil && int(workspace.Gid) != os.Getegid() {
		n, _ := strconv.Atoi(environ.Get(env, "GIT_CONFIG_COUNT"))
		env = append(environ.Set(env, "GIT_CONFIG_COUNT", strconv.Itoa(n+1)), fmt.Sprintf("GIT_CONFIG_KEY_%d=core.checkStat", n), fmt.Sprintf("GIT_CONFIG_VALUE_%d=minimal", n))
	}
	env = environ.Set(env, "UA_SCRATCH", j.Locate(scratchDir))
	if tmp := environ.Get(env, "TMPDIR"); j.needsTmpDir(tmp) || tmp != "" && !j.everyGrantWrites(tmp) {
		env = environ.Set(env, "TMPDIR", j.Locate("/tmp"))
	}
	return env
}

// withProxy puts the jail's proxy in the place of the user's, which may have a password.
func (j *Jail) withProxy(env []string) []string {
	env = slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToLower(variable), "=")
		return strings.HasSuffix(name, "_proxy") || name == "npm_config_noproxy"
	})
	if !j.layers.Proxy {
		return env
	}
	// No ALL_PROXY: Python's clients fail on one that names SOCKS, even if they do not use it.
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy"} {
		env = append(env, fmt.Sprintf("%s=http://127.0.0.1:%d", name, j.proxyPort))
	}
	if j.layers.OnHost() { // which has no UDP
		env = environ.Set(env, "RES_OPTIONS", "use-vc")
	}
	const own = "localhost,.localhost,127.0.0.1,0.0.0.0,::1"
	return append(env, "NO_PROXY="+own, "no_proxy="+own)
}

func (j *Jail) withCaches(env []string) []string {
	cache := j.Locate(cacheDir)
	for _, v := range slices.Concat(cacheVariables, homeVariables) {
		if dir := environ.Get(env, v[0]); !filepath.IsAbs(dir) || !j.planned().granted(filepath.Clean(dir)) { // or the project keeps its own
			env = environ.Set(env, v[0], cache+v[1])
		}
	}
	for _, v := range movedVariables {
		if dir := environ.Get(env, v[0]); filepath.IsAbs(dir) {
			if dir, _, _ = j.Files().Stat(dir); !j.planned().writable(dir) {
				env = environ.Set(env, v[0], cache+v[1])
			}
		}
	}
	if environ.Get(env, "GEM_HOME") == "" { // the installed gems stay on Ruby's path
		env = append(env, "GEM_HOME="+cache+"/gems")
	}
	for _, v := range j.caches.variables {
		env = environ.Set(env, v[0], v[1])
	}
	// Hard links do not cross mounts, and uv would warn of that at each install.
	env = environ.Set(env, "UV_LINK_MODE", cmp.Or(environ.Get(env, "UV_LINK_MODE"), "copy"))
	// Without the flag, rm could not delete the cache.
	env = environ.Set(env, "GOFLAGS", strings.TrimSpace("-modcacherw "+cmp.Or(environ.Get(env, "GOFLAGS"), j.caches.goFlags)))
	if host := j.caches.goModules; host != "" && !j.layers.Confines() { // the supervisor hands out no settings, and there is no network
		env = environ.Set(env, "GOPROXY", statedir.AsGoProxy(host)+"off")
	}
	maven := "-Duser.home=" + j.Locate(SettingsDir) + " -Dmaven.repo.local=" + cache + "/" + mavenStore
	return environ.Set(env, "MAVEN_OPTS", strings.TrimSpace(maven+" "+environ.Get(env, "MAVEN_OPTS")))
}

// toolEnviron is Environ for a tool, whose own cache is part of its state.
func (j *Jail) toolEnviron(env []string) []string {
	if tmp := environ.Get(env, "TMPDIR"); j.needsTmpDir(tmp) || tmp != "" && (!j.planned().shows(tmp) || j.planned().holder(tmp).Writer != Read) {
		env = environ.Set(env, "TMPDIR", j.Locate("/tmp"))
	}
	if cache := filepath.Join(j.planned().home, toolScraps[0]); j.Locate(cache) != cache {
		env = environ.Set(env, "XDG_CACHE_HOME", j.Locate(cache))
	}
	for _, v := range cacheVariables { // even from the workspace, where a build could leave it something to run
		env = environ.Set(env, v[0], j.Locate(cacheDir)+v[1])
	}
	return env
}

// needsTmpDir tells a jail whose /tmp lies elsewhere, or whose /var/tmp only looks writable: SQLite would choose that.
func (j *Jail) needsTmpDir(given string) bool {
	return j.Locate("/tmp") != "/tmp" || given == "" && j.layers.OnHost()
}

// Scratch returns the directories that every grant may write.
func (j *Jail) Scratch() []string {
	if j.layers.Namespaces || j.mode == Off {
		return ScratchDirs()
	}
	var dirs []string
	for _, e := range j.planned().layout {
		if e.Kind == bind && e.Writer == Read {
			dirs = append(dirs, e.Path)
		}
	}
	return dirs
}

// Added returns the Spec's Readable and Writable paths, as the jail shows them.
func (j *Jail) Added() []string { return j.planned().added }

// Granted returns the directories that some grants may write and others not.
func (j *Jail) Granted() (dirs []string) {
	for _, e := range j.planned().layout {
		if e.Writer == Build {
			dirs = append(dirs, e.Path)
		}
	}
	return dirs
}

// ScratchDirs is Scratch of any whole jail.
func ScratchDirs() []string { return []string{"/tmp", "/dev/shm", scratchDir, "/var/tmp"} }

// Locate returns where commands find one of the jail's own directories, such as SettingsDir.
func (j *Jail) Locate(dir string) string { return cmp.Or(j.planned().located[dir], dir) }

func (j *Jail) everyGrantWrites(dir string) bool {
	dir, _, exists := j.Files().Stat(dir)
	return exists && j.planned().holder(dir).Writer == Read
}
