package registry

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/environ"
)

// homes give the tools a place for their downloads, in the jail's cache.
var homes = [][2]string{
	{"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"CARGO_HOME", CargoHome}, {"GRADLE_USER_HOME", "gradle"}, {"MAVEN_USER_HOME", "m2"},
	{"GEM_SPEC_CACHE", "gem-specs"}, {"BUNDLE_USER_HOME", "bundle"}, {"BUN_INSTALL_CACHE_DIR", "bun"}, {"YARN_GLOBAL_FOLDER", "yarn-global"},
}

// CargoHome is Cargo's directory in the cache.
const CargoHome = "cargo"

const defaultGoProxy = "https://proxy.golang.org,direct"

// Environ returns env for a jail whose commands can download: into cache, and
// with the copies of the user's settings in dir.
func Environ(env []string, home, cache, dir string) []string {
	own := env
	for _, h := range homes {
		env = environ.Set(env, h[0], filepath.Join(cache, h[1]))
	}
	prepend := func(name, value string) {
		env = environ.Set(env, name, strings.TrimSpace(value+" "+environ.Get(own, name)))
	}
	prepend("GOFLAGS", "-modcacherw") // or the cache could not simply be deleted
	prepend("MAVEN_OPTS", "-Duser.home="+dir+" -Dmaven.repo.local="+filepath.Join(cache, "m2/repository"))
	return environ.Set(env, "GOPROXY", hostModules(own, home)+cmp.Or(environ.Get(own, "GOPROXY"), defaultGoProxy))
}

// hostModules returns the host's downloads as the first entry of a GOPROXY, if there are any.
func hostModules(env []string, home string) string {
	dir := filepath.Join(cmp.Or(environ.Get(env, "GOMODCACHE"), home+"/go/pkg/mod"), "cache/download")
	if _, err := os.Stat(dir); err != nil || strings.ContainsAny(dir, ",|") {
		return ""
	}
	return (&url.URL{Scheme: "file", Path: dir}).String() + ","
}

// GoProxy returns GOPROXY for a command. The host's downloads know no newer
// version, so they come last for one that looks for such.
func (s Settings) GoProxy(env []string, home string, args []string) string {
	host, proxy := hostModules(env, home), cmp.Or(s.goProxy, defaultGoProxy)
	asksForNews := slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"get", "-u", "-versions"}, arg) || strings.Contains(arg, "@")
	})
	if !asksForNews || host == "" || proxy == "off" {
		return host + proxy
	}
	first, rest, _ := strings.Cut(proxy, ",")
	return strings.TrimSuffix(first+"|"+host+rest, ",")
}
