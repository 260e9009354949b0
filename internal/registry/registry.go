// Package registry knows where package managers fetch from: the public
// registries, and the mirrors that the user's own settings name. It reads only
// the user's and the system's files, never a workspace's, and passes on no
// credential from them.
package registry

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/netproxy"
)

// public are the registries with the hosts that they send downloads to.
const public = `
	registry.npmjs.org registry.npmjs.com registry.yarnpkg.com repo.yarnpkg.com
	index.crates.io static.crates.io crates.io
	pypi.org files.pythonhosted.org pypi.python.org
	rubygems.org index.rubygems.org api.rubygems.org
	proxy.golang.org sum.golang.org storage.googleapis.com
	repo.maven.apache.org repo1.maven.org services.gradle.org plugins.gradle.org plugins-artifacts.gradle.org`

// forges are the default of allowed_domains.
const forges = `
	github.com *.github.com *.githubusercontent.com
	gitlab.com *.gitlab.com
	bitbucket.org *.bitbucket.org bbuseruploads.s3.amazonaws.com`

// Public returns the public registries.
func Public() []netproxy.Pattern { return patterns(public, "443", "80") }

// Forges returns GitHub, GitLab and Bitbucket, with their API and content hosts.
func Forges() []netproxy.Pattern { return patterns(forges, "443", "80", "22") }

func patterns(hosts string, ports ...string) (all []netproxy.Pattern) {
	for host := range strings.FieldsSeq(hosts) {
		for _, port := range ports {
			p, _ := netproxy.ParsePattern(host + ":" + port) // a test checks the tables
			all = append(all, p)
		}
	}
	return all
}

// variables name a mirror.
var variables = strings.Fields(`npm_config_registry NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY BUN_CONFIG_REGISTRY
	PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS UV_INDEX UV_INDEX_URL UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL
	CARGO_REGISTRIES_*_INDEX GOPROXY GOSUMDB BUNDLE_MIRROR__* MVNW_REPOURL`)

// A format is one tool's settings, which are read line by line.
type format struct {
	files    string // ~ is the home, $CONFIG is XDG's, and any other $NAME a variable; the last that exists counts
	keys     string // an expression for those that say where to fetch from
	copy     string // the name of the copy that the jail gets, if it gets one
	variable string // names that copy
}

// These change what a build does, and hold no credential.
const (
	npmKeys = `(prefer-)?offline|ignore-scripts|before|min(imum)?-release-age|legacy-peer-deps|(strict-peer|auto-install)-\w+|engine-strict|` +
		`save-(exact|prefix)|package-lock|omit-lockfile-registry-resolved|install-strategy|node-linker|shamefully-hoist|nodedir|audit|fund|update-notifier`
	pipKeys = `no[-_]index|(only|no|prefer)[-_]binary|require[-_](virtualenv|hashes)|break[-_]system[-_]packages|disable[-_]pip[-_]version[-_]check`
	goKeys  = `CGO_\w+|CC|CXX|GOTOOLCHAIN|GOEXPERIMENT|GO111MODULE|GOOS|GOARCH|GOAMD64|GOARM(64)?|GOVCS`

	cargoSections = "build target profile alias resolver unstable"
)

const uvConfig = "uv/uv.toml"

var formats = []format{
	{"/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc", `(@[^:]+:)?registry`, "", ""},
	{"~/.npmrc $NPM_CONFIG_USERCONFIG $npm_config_userconfig", `(@[^:]+:)?registry|cafile|` + npmKeys, "npmrc", "NPM_CONFIG_USERCONFIG"},
	{"~/.yarnrc ~/.yarnrc.yml", `registry|npmRegistryServer`, "", ""},
	{"/etc/pip.conf /etc/xdg/pip/pip.conf", `(extra[-_])?index[-_]url|find[-_]links`, "", ""},
	{"~/.pip/pip.conf $CONFIG/pip/pip.conf $PIP_CONFIG_FILE", `(extra[-_])?index[-_]url|find[-_]links|trusted[-_]host|cert|` + pipKeys, "pip.conf", "PIP_CONFIG_FILE"},
	{"/etc/uv/uv.toml $CONFIG/uv/uv.toml", `(extra-)?index-url|url|name|default|explicit|native-tls`, uvConfig, ""},
	{"~/.cargo/config ~/.cargo/config.toml $CARGO_HOME/config.toml", `registry|index|replace-with|protocol|cainfo|directory|local-registry|offline`, CargoConfig, ""},
	{"$CONFIG/go/env $GOENV", `GOPROXY|GOSUMDB|GONOSUMDB|GONOPROXY|GOPRIVATE|GOINSECURE|` + goKeys, "go.env", "GOENV"},
	{"/etc/gemrc", `:?sources`, "", ""},
	{"~/.gemrc $CONFIG/gem/gemrc", `:?sources|:?ssl_ca_cert`, "gemrc", "GEMRC"},
	{"~/.bundle/config", `BUNDLE_MIRROR__\S+`, "bundle.yml", "BUNDLE_USER_CONFIG"},
}

// CargoConfig is the one copy that must lie in the tool's own home, which is CargoHome in the cache.
const (
	CargoConfig = "config.toml"
	CargoHome   = "cargo"
)

// Settings are the user's.
type Settings struct {
	Mirrors []netproxy.Destination
	// Files are for the jail, by name.
	Files map[string]string
	// Env points the tools at them.
	Env []string

	goProxy string
}

// Read returns the user's settings, for a jail that shows their copies in dir.
// It passes over a file for which isOwn does not hold.
func Read(home string, env []string, dir string, isOwn func(path string) bool) Settings {
	r := reader{Settings: Settings{Files: map[string]string{}}, home: home, env: env, dir: dir, isOwn: isOwn}
	for _, f := range formats {
		var kept string
		for name := range strings.FieldsSeq(f.files) {
			text, whole := r.read(r.expand(name)), ""
			if f.copy == CargoConfig {
				text, whole = splitCargo(text)
			}
			if text = r.clean(text, f.keys) + whole; text != "" {
				kept = text
			}
		}
		if kept != "" && f.copy != "" {
			if r.Files[f.copy] = kept; f.variable != "" {
				r.Env = append(r.Env, f.variable+"="+filepath.Join(dir, f.copy))
			}
		}
	}
	if r.Files[uvConfig] != "" { // as the system's, since UV_CONFIG_FILE would switch the project's off
		r.Env = append(r.Env, "XDG_CONFIG_DIRS="+dir+":"+cmp.Or(environ.Get(env, "XDG_CONFIG_DIRS"), "/etc/xdg"))
	}
	r.readMaven()
	for line := range strings.Lines(r.Files["go.env"]) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), "GOPROXY="); ok {
			r.goProxy = value
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc(variables, func(pattern string) bool { ok, _ := filepath.Match(pattern, name); return ok }) {
			// With its password, the filter has dropped it.
			if value, ok := r.takeURLs(value); ok && name == "GOPROXY" {
				r.goProxy = value
			} else if ok {
				r.Env = append(r.Env, name+"="+value)
			}
		}
	}
	return r.Settings
}

type reader struct {
	Settings
	home, dir string
	env       []string
	isOwn     func(path string) bool
}

func (r *reader) expand(path string) string {
	switch first, rest, _ := strings.Cut(path, "/"); {
	case first == "~":
		return filepath.Join(r.home, rest)
	case first == "$CONFIG":
		return filepath.Join(cmp.Or(environ.Get(r.env, "XDG_CONFIG_HOME"), r.home+"/.config"), rest)
	case strings.HasPrefix(first, "$"):
		return filepath.Join(environ.Get(r.env, first[1:]), rest)
	}
	return path
}

// read returns "" for a file that is missing or not the user's own.
func (r *reader) read(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(path) || !r.isOwn(path) {
		return ""
	}
	text, _ := os.ReadFile(path)
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return string(text)
}

// clean keeps the lines of the keys that match, under their headings, and notes their hosts.
func (r *reader) clean(text, keys string) (kept string) {
	if text == "" {
		return ""
	}
	wanted, anyKey := regexp.MustCompile(`^\s*"?(`+keys+`)"?\s*[=: ]`), regexp.MustCompile(`^\s*"?[\w@/.:-]+"?\s*(=|:\s|:$)`)
	heading, keeping := "", false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || strings.ContainsAny(trimmed[:1], "#;"):
			continue
		case strings.HasPrefix(trimmed, "["):
			heading, keeping = line+"\n", false
			continue
		case wanted.MatchString(line):
			keeping = true
		case anyKey.MatchString(line) || line == trimmed && !strings.ContainsAny(line[:1], "-]"):
			keeping = false
		}
		if !keeping {
			continue
		}
		line, _, _ = strings.Cut(line, " #")
		if line, ok := r.takeURLs(r.withCertificate(os.Expand(line, func(name string) string { return environ.Get(r.env, name) }))); ok {
			kept, heading = kept+heading+line+"\n", ""
		}
	}
	return kept
}

// splitCargo takes out the cargoSections, which are kept but for secrets and for directories to write.
func splitCargo(text string) (rest, whole string) {
	keeping, inEnv := false, false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if heading, ok := strings.CutPrefix(trimmed, "["); ok && strings.IndexAny(heading, `"'`) != 0 {
			section := strings.TrimSpace(heading[:max(0, strings.IndexAny(heading, ".]"))])
			inEnv = strings.HasPrefix(heading, "env]") // a variable with a table of its own is left out
			keeping = inEnv || slices.Contains(strings.Fields(cargoSections), section)
		}
		if !keeping {
			rest += line
		} else if _, kinds := new(secrets.Redactor).Redact(line); len(kinds) == 0 && !strings.HasPrefix(trimmed, "#") && (!inEnv || !setsSecret(trimmed)) &&
			!strings.HasPrefix(trimmed, "target-dir") && !strings.HasPrefix(trimmed, "build-dir") {
			whole += trimmed + "\n"
		}
	}
	return rest, whole
}

// setsSecret tells a line of Cargo's [env] whose variable would be kept out of the jail.
func setsSecret(line string) bool {
	name, value, sets := strings.Cut(line, "=")
	name, _, _ = strings.Cut(name, ".")
	kept, _, _ := secrets.FilterEnv([]string{strings.Trim(name, ` "'`) + "=" + strings.Trim(value, ` "'`)}, secrets.EnvRules{})
	return sets && len(kept) == 0
}

// withCertificate copies the authority that a line names, and names the copy.
func (r *reader) withCertificate(line string) string {
	found := regexp.MustCompile(`^\s*:?(?:cafile|cert|cainfo|ssl_ca_cert)\s*[=:]\s*["']?([^"']+)`).FindStringSubmatch(line)
	if found == nil {
		return line
	}
	name := fmt.Sprintf("ca-%d.pem", len(r.Files))
	r.Files[name] = Certificates(r.read(r.expand(found[1])))
	return strings.Replace(line, found[1], filepath.Join(r.dir, name), 1)
}

// Certificates returns those in a PEM file, without any key beside them.
func Certificates(text string) (kept string) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept += string(pem.EncodeToMemory(block))
		}
	}
	return kept
}

// takeURLs notes the hosts in a text and takes out their passwords. It reports
// false if a secret is left.
func (r *reader) takeURLs(text string) (string, bool) {
	text = regexp.MustCompile(`(https?://)[^/\s"']*@`).ReplaceAllString(text, "$1")
	for _, found := range regexp.MustCompile(`https?://[^\s"',|<>]+`).FindAllString(text, -1) {
		u, err := url.Parse(found)
		if err != nil {
			continue
		}
		host, err := netproxy.CanonicalHost(u.Hostname())
		port, portErr := strconv.ParseUint(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]), 10, 16)
		if d := (netproxy.Destination{Host: host, Port: uint16(port)}); err == nil && portErr == nil && !slices.Contains(r.Mirrors, d) {
			r.Mirrors = append(r.Mirrors, d)
		}
	}
	_, kinds := new(secrets.Redactor).Redact(text)
	return text, len(kinds) == 0
}
