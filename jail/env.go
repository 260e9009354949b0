package jail

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/environ"
)

// Environ returns env with the variables that point a program at the jail's
// own directories.
func (j *Jail) Environ(env []string) []string {
	if j.mode == Off {
		return env
	}
	env = environ.Set(j.withCaches(env), "XDG_CACHE_HOME", j.locate(cacheDir))
	env = j.withProxy(env)
	// LeakSanitizer needs ptrace, and would wait for ever for its killed helper.
	for _, name := range []string{"ASAN_OPTIONS", "LSAN_OPTIONS"} {
		env = environ.Set(env, name, strings.TrimSuffix("detect_leaks=0:"+environ.Get(env, name), ":"))
	}
	// Root's tar would give files to users that the jail does not have.
	if os.Getuid() == 0 {
		env = environ.Set(env, "TAR_OPTIONS", strings.TrimSpace("--no-same-owner "+environ.Get(env, "TAR_OPTIONS")))
	}
	env = environ.Set(env, "UA_SCRATCH", j.locate(scratchDir))
	if tmp := environ.Get(env, "TMPDIR"); !j.layers.Namespaces || tmp != "" && !j.everyGrantWrites(tmp) {
		env = environ.Set(env, "TMPDIR", j.locate("/tmp"))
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
	const own = "localhost,.localhost,127.0.0.1,0.0.0.0,::1"
	return append(env, "NO_PROXY="+own, "no_proxy="+own)
}

func (j *Jail) withCaches(env []string) []string {
	for _, v := range cacheVariables {
		env = environ.Set(env, v[0], j.locate(cacheDir)+v[1])
	}
	return env
}

// toolEnviron is Environ for a tool, whose own cache is part of its state.
func (j *Jail) toolEnviron(env []string) []string {
	if tmp := environ.Get(env, "TMPDIR"); tmp != "" && (!j.layout.shows(tmp) || j.layout.holder(tmp).Writer != Read) {
		env = environ.Set(env, "TMPDIR", "/tmp")
	}
	return j.withCaches(env)
}

// Scratch returns the directories that every grant may write.
func (j *Jail) Scratch() []string {
	if j.layers.Namespaces || j.mode == Off {
		return ScratchDirs()
	}
	return []string{j.locate("/tmp"), j.locate(scratchDir)}
}

// Added returns the Spec's Readable and Writable paths, as the jail shows them.
func (j *Jail) Added() []string { return j.added }

// Granted returns the directories that some grants may write and others not.
func (j *Jail) Granted() (dirs []string) {
	for _, e := range j.layout {
		if e.Writer == Build {
			dirs = append(dirs, e.Path)
		}
	}
	return dirs
}

// ScratchDirs is Scratch of any whole jail.
func ScratchDirs() []string { return []string{"/tmp", "/dev/shm", scratchDir, "/var/tmp"} }

// locate returns where commands find one of the jail's own directories.
func (j *Jail) locate(dir string) string {
	if e := j.layout[dir]; !j.layers.Namespaces && e.Source != "" {
		return e.Source
	}
	return dir
}

func (j *Jail) everyGrantWrites(dir string) bool {
	dir, _, exists := j.Files().Stat(dir)
	return exists && j.layout.holder(dir).Writer == Read
}
