package e2e

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unixagent/ua/internal/testenv"
)

// contents describes each file in the home but ua's own, with its mode and time.
func (m *machine) contents() string {
	var all strings.Builder
	must(m.t, filepath.WalkDir(m.home, func(path string, e fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if e.Name() == "unixagent" {
			return fs.SkipDir
		} else if info, err := e.Info(); err == nil && !e.IsDir() {
			text, _ := os.ReadFile(path)
			fmt.Fprintf(&all, "%s %v %v %x\n", path, info.Mode(), info.ModTime(), sha256.Sum256(text))
		}
		return nil
	}))
	return all.String()
}

// withoutNamespaces runs a command in a namespace of its own, in which it can make no more.
const withoutNamespaces = `unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"' - `

// A manager is a package manager, with a registry that has the packages one and two.
type manager struct {
	needs   []string
	publish func(m *machine, name string) (index map[string]string, address, archive string)
	file    string // of a project, in which NAME stands for its dependency
	text    string
	install string
	offline string // the same from the cache alone, if the tool can
	between string // removes what the project holds of its dependency
}

func managers(t *testing.T) map[string]manager {
	const (
		pip   = "/usr/bin/python3 -m venv --without-pip .venv && /usr/bin/python3 -m pip --python .venv/bin/python install -r requirements.txt"
		uv    = "uv venv -p /usr/bin/python3 && uv pip install -r requirements.txt"
		model = "<project><modelVersion>4.0.0</modelVersion>"
		node  = `{"private": true, "dependencies": {"TOOL-NAME": "1.0.0"}}`
	)
	tarball := func(tool string) func(*machine, string) (map[string]string, string, string) {
		return func(m *machine, name string) (map[string]string, string, string) {
			name = tool + "-" + name
			m.write("../home/.npmrc", "registry=http://npm.example/\naudit=false\nupdate-notifier=false\n")
			m.write("../package/package.json", `{"name": "`+name+`", "version": "1.0.0"}`)
			archive, address := m.outside("tar -C .. -cz package"), "npm.example/"+name+"/-/"+name+"-1.0.0.tgz"
			index := fmt.Sprintf(`{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": %[1]q, "version": "1.0.0", "dist": {"tarball": "http://%s", "shasum": "%x"}}}}`, name, address, sha1.Sum([]byte(archive)))
			return map[string]string{"npm.example/" + name: index}, address, archive
		}
	}
	js := func(tool, install, offline string) manager {
		return manager{[]string{tool}, tarball(tool), "package.json", strings.Replace(node, "TOOL", tool, 1), install, offline, "rm -rf node_modules"}
	}
	wheel := func(tool string) func(*machine, string) (map[string]string, string, string) {
		return func(_ *machine, name string) (map[string]string, string, string) {
			name = tool + name
			file, info := name+"-1.0-py3-none-any.whl", name+"-1.0.dist-info/"
			return map[string]string{"pypi.org/simple/" + name + "/": `<a href="https://files.pythonhosted.org/` + file + `">` + file + `</a>`}, "files.pythonhosted.org/" + file,
				zipped(t, map[string]string{info + "RECORD": "", info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n"})
		}
	}
	return map[string]manager{
		"go": {[]string{"go"}, func(_ *machine, name string) (map[string]string, string, string) {
			path := "lib.example/" + name
			base, module := "proxy.golang.org/"+path+"/@v/v1.0.0", "module "+path+"\n"
			return map[string]string{base + ".info": `{"Version": "v1.0.0"}`, base + ".mod": module}, base + ".zip",
				zipped(t, map[string]string{path + "@v1.0.0/go.mod": module, path + "@v1.0.0/a.go": "package " + name})
		}, "go.mod", "module app\ngo 1.21\nrequire lib.example/NAME v1.0.0\n", "go build -mod=mod lib.example/NAME", "GOPROXY=off go build lib.example/NAME", ""},
		"cargo": {[]string{"cargo"}, func(m *machine, name string) (map[string]string, string, string) {
			m.write("../"+name+"-1.0.0/Cargo.toml", "[package]\nname = '"+name+"'\nversion = '1.0.0'\n")
			m.write("../"+name+"-1.0.0/src/lib.rs", "")
			crate := m.outside("tar -C .. -cz " + name + "-1.0.0")
			return map[string]string{
				"index.crates.io/3/" + name[:1] + "/" + name: fmt.Sprintf(`{"name": %q, "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, name, sha256.Sum256([]byte(crate))),
			}, "static.crates.io/crates/" + name + "/1.0.0/download", crate
		}, "Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\nversion = '1.0.0'\n[lib]\npath = '/dev/null'\n[dependencies]\nNAME = '1'\n", "cargo check", "cargo check --offline", ""},
		"npm":  js("npm", "npm install", "npm ci --offline"),
		"pnpm": js("pnpm", "pnpm install --no-frozen-lockfile", "pnpm install --offline"),
		"yarn": js("yarn", "yarn install", "yarn install --offline"),
		"pip":  {[]string{"/usr/bin/pip"}, wheel("pip"), "requirements.txt", "pipNAME", pip, "", "rm -rf .venv"},
		"uv":   {[]string{"uv", "/usr/bin/python3"}, wheel("uv"), "requirements.txt", "uvNAME", uv, uv + " --offline", "rm -rf .venv"},
		"maven": {[]string{"mvn"}, func(m *machine, name string) (map[string]string, string, string) {
			m.write("../home/.m2/settings.xml", "<settings><mirrors><mirror><id>mine</id><mirrorOf>central</mirrorOf><url>http://maven.example/</url></mirror></mirrors></settings>")
			address, pom := "maven.example/g/"+name+"/1/"+name+"-1.pom", model+"<groupId>g</groupId><artifactId>"+name+"</artifactId><version>1</version><packaging>pom</packaging></project>"
			return map[string]string{address + ".sha1": fmt.Sprintf("%x", sha1.Sum([]byte(pom)))}, address, pom
		}, "pom.xml", model + "<parent><groupId>g</groupId><artifactId>NAME</artifactId><version>1</version></parent><artifactId>app</artifactId></project>", "mvn -B validate", "mvn -B -o validate", ""},
	}
}

// TestDownloads has each tool fetch one package outside the jail and another inside.
func TestDownloads(t *testing.T) {
	if !onIsland(t) {
		return
	}
	in := newIsland(t)
	in.files(map[string]string{"index.crates.io/config.json": `{"dl": "https://static.crates.io/crates"}`})
	for name, tool := range managers(t) {
		t.Run(name, func(t *testing.T) { in.checkManager(t, tool) })
	}
	t.Run("cargo from git", in.cargoFromGit)
}

func (in *island) checkManager(t *testing.T, tool manager) {
	testenv.Need(t, tool.needs...)
	m := in.machine(t, "", "GONOSUMDB=lib.example", "GOFLAGS=-modcacherw", "PIP_DISABLE_PIP_VERSION_CHECK=1")
	m.env = append(m.env, "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -Duser.home="+m.home)
	m.withRustup()
	var closed sync.Map
	for _, name := range []string{"one", "two"} {
		index, address, archive := tool.publish(m, name)
		in.files(index)
		in.HandleFunc(address, func(w http.ResponseWriter, r *http.Request) {
			if _, gone := closed.Load(name); gone {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Cache-Control", "max-age=3600")
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(archive))
		})
	}
	// again runs a project whose package its registry no longer has.
	again := func(name string) {
		closed.Store(name, true)
		m.outside(tool.between)
		flags, script := "", tool.install
		if tool.offline != "" {
			flags, script = "--config ../offline.toml", tool.offline
		}
		// Cargo would rebuild the dependency if its path were another than outside.
		m.sh(flags, strings.ReplaceAll(script, "NAME", name), 0, "!ua: ", "!Checking "+name, "!arning")
	}
	m.write("../offline.toml", "sandbox.network = 'none'")
	m.write(tool.file, strings.ReplaceAll(tool.text, "NAME", "one"))
	m.outside(strings.ReplaceAll(tool.install, "NAME", "one"))
	before := m.contents()
	again("one")

	m.write(tool.file, strings.ReplaceAll(tool.text, "NAME", "two"))
	m.outside(tool.between)
	m.sh("", strings.ReplaceAll(tool.install, "NAME", "two"), 0)
	again("two")
	equal(t, "the home", m.contents(), before)
}

func (in *island) cargoFromGit(t *testing.T) {
	testenv.Need(t, "cargo", "git", "unshare")
	m := in.machine(t, "sandbox.network = 'none'")
	m.withRustup()
	const crate = "[package]\nname = '%s'\nversion = '1.0.0'\nedition = '2021'\n"
	m.write("../lib/Cargo.toml", fmt.Sprintf(crate, "lib"))
	m.write("../lib/src/lib.rs", "")
	m.write("Cargo.toml", fmt.Sprintf(crate+"[dependencies]\nlib = {git = 'file://%s'}\n", "app", filepath.Join(m.ws, "../lib")))
	m.write("src/lib.rs", "#[cfg(not(mine))] compile_error!(\"without the user's flags\");")
	m.write("../home/.cargo/config.toml", "[build]\nrustflags = ['--cfg', 'mine']\n")
	m.outside("(cd ../lib && git init -q && git add . && git commit -qm first) && cargo fetch && rm -rf ../lib")
	before := m.contents()
	m.sh("", "cargo check --offline", 0, "Checking lib")
	contains(t, m.outside(withoutNamespaces+"ua sh -c 'cargo fetch --offline' 2>&1"), "user namespaces are not available")
	equal(t, "the home", m.contents(), before)
}
