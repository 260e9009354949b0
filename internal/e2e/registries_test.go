package e2e

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

func zipped(t *testing.T, files map[string]string) string {
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	for name, text := range files {
		f, err := w.Create(name)
		must(t, err)
		fmt.Fprint(f, text)
	}
	must(t, w.Close())
	return archive.String()
}

// npm fetches from verdaccio on the host's loopback, which the user's settings name.
func (in *island) npm(t *testing.T) {
	testenv.Need(t, "npm", "verdaccio")
	m, address := in.machine(t, ""), "localhost:"+freePort(t)
	m.write("../registry.yaml", "storage: ./storage\npackages: {'**': {access: $all, publish: $all}}\nlog: {type: stdout, level: fatal}\n")
	m.server(address, "verdaccio", "--config", "../registry.yaml", "--listen", address)
	m.write("../home/.npmrc", "\ufeffregistry = http://"+address+"/\r\n//"+address+"/:_authToken=decoy\r\n")
	m.write("../lib/package.json", `{"name": "greeter", "version": "1.0.0"}`)
	m.write("../lib/index.js", `console.log("installed")`)
	m.outside("cd ../lib && npm publish --registry http://" + address + "/")
	m.write("package.json", `{"dependencies": {"greeter": "1.0.0"}}`)
	m.sh("", "npm install --fetch-retries=0", failure, "sandbox.allowed_networks")
	m.configure("sandbox.allowed_networks = ['127.0.0.1/32']")
	m.sh("", "npm install --no-audit", 0)
	equal(t, "the package", m.outside("node -e 'require(\"greeter\")'"), "installed\n")

	// A project's own settings name no mirror.
	m.write(".npmrc", "registry=https://project.example/\n")
	m.sh("", "npm install --fetch-retries=0 other", failure, "to project.example:443")
}

func (in *island) pip(t *testing.T) {
	testenv.Need(t, "/usr/bin/python3", "/usr/bin/pip")
	const wheel = "greeter-1.0-py3-none-any.whl"
	in.files(map[string]string{
		"pypi.org/simple/greeter/": `<a href="https://files.pythonhosted.org/` + wheel + `">` + wheel + `</a>`,
		"files.pythonhosted.org/" + wheel: zipped(t, map[string]string{
			"greeter.py": "", "greeter-1.0.dist-info/RECORD": "", "greeter-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
			"greeter-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
		}),
		"pip.example/simple/greeter/": `<a href="https://files.pythonhosted.org/` + wheel + `">` + wheel + `</a>`,
	})
	m := in.machine(t, "")
	const install = "/usr/bin/python3 -m pip install --no-cache-dir --disable-pip-version-check --upgrade --target lib greeter"
	m.sh("", install, 0, "Successfully installed greeter-1.0")
	m.write("../home/.config/pip/pip.conf", "[global]\ntimeout = 5\nindex-url = https://pip.example/simple\n")
	m.sh("", install, 0, "https://pip.example/simple", "Successfully installed greeter-1.0")
}

// withRustup lends the real user's toolchains, if they are rustup's.
func (m *machine) withRustup() {
	if home, err := exec.Command("rustup", "show", "home").Output(); err == nil {
		m.env = append(m.env, "RUSTUP_HOME="+strings.TrimSpace(string(home)))
	}
}

func (in *island) cargo(t *testing.T) {
	testenv.Need(t, "cargo")
	m := in.machine(t, "")
	m.withRustup()
	m.write("../greeter-1.0.0/Cargo.toml", "[package]\nname = 'greeter'\nversion = '1.0.0'\n")
	m.write("../greeter-1.0.0/src/lib.rs", "pub fn greet() {}")
	crate := m.outside("tar -C .. -cz greeter-1.0.0")
	for _, index := range []string{"index.crates.io", "cargo.example"} {
		in.files(map[string]string{
			index + "/config.json":   `{"dl": "https://static.crates.io/crates"}`,
			index + "/gr/ee/greeter": fmt.Sprintf(`{"name": "greeter", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256([]byte(crate))),
		})
	}
	in.files(map[string]string{"static.crates.io/crates/greeter/1.0.0/download": crate})
	m.write("Cargo.toml", "[package]\nname = 'app'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\ngreeter = '1'\n")
	m.write("src/main.rs", "fn main() { greeter::greet() }")
	m.sh("", "cargo check", 0, "Downloaded greeter")
	m.write("../home/.cargo/config.toml", "[source.crates-io]\nreplace-with = 'mine'\n[source.mine]\nregistry = 'sparse+https://cargo.example/'\n[registry]\ntoken = 'decoy'\n")
	m.sh("", `cargo check && cat "$CARGO_HOME/config.toml"`, 0, "registry `mine`", "!decoy")
}

func (in *island) goModules(t *testing.T) {
	for _, proxy := range []string{"proxy.golang.org", "go.example"} {
		for _, name := range []string{"one", "two"} {
			module, base := "module lib.example/"+name+"\n", proxy+"/lib.example/"+name+"/@v/"
			in.files(map[string]string{
				base + "list": "v1.0.0\n", base + "v1.0.0.info": `{"Version": "v1.0.0"}`, base + "v1.0.0.mod": module,
				base + "v1.0.0.zip": zipped(t, map[string]string{"lib.example/" + name + "@v1.0.0/go.mod": module, "lib.example/" + name + "@v1.0.0/a.go": "package " + name}),
			})
		}
	}
	m := in.machine(t, "", "GONOSUMDB=lib.example")
	m.write("go.mod", "module app\n\ngo 1.21\n")
	m.write("a.go", "package app\n\nimport _ \"lib.example/one\"\n")
	m.sh("", "go mod download -x lib.example/one@v1.0.0 && go get lib.example/one@v1.0.0 && go build", 0, "https://proxy.golang.org/")
	m.write("../home/.config/go/env", "GOPROXY=https://go.example\n")
	m.sh("", "go mod download -x lib.example/two@v1.0.0", 0, "https://go.example/", "!proxy.golang.org")

	// What the host has downloaded needs no network.
	m.outside("GOFLAGS=-modcacherw go mod download lib.example/one@v1.0.0 && ua cache purge")
	m.sh("", "as-build go build", 0, "!refused")
}

func (in *island) maven(t *testing.T) {
	testenv.Need(t, "mvn")
	const parent = "<groupId>g</groupId><artifactId>parent</artifactId><version>1</version>"
	in.files(map[string]string{"maven.example/g/parent/1/parent-1.pom": "<project><modelVersion>4.0.0</modelVersion>" + parent + "<packaging>pom</packaging></project>"})
	m := in.machine(t, "")
	m.write("../home/.m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
		<servers><server><id>mine</id><password>decoy</password></server></servers>
		<mirrors><mirror><id>mine</id><mirrorOf>central</mirrorOf><url>http://maven.example/</url></mirror></mirrors></settings>`)
	m.write("pom.xml", "<project><modelVersion>4.0.0</modelVersion><parent>"+parent+"</parent><artifactId>app</artifactId></project>")
	m.sh("", "mvn -B validate && cat $UA_SCRATCH/../settings/.m2/settings.xml", 0, "Downloaded from mine", "BUILD SUCCESS", "!decoy")
}
