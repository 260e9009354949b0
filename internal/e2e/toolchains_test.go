package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// An installation is a toolchain as its manager lays it out. Each program finds its
// version and its library the way the real one does, and prints the library.
type installation struct {
	path    string            // in the home
	env     string            // with ~ for the home
	files   map[string]string // a text that begins with -> is a link's target
	secrets []string
}

const (
	ownLibrary = "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/library\"\n"
	npmLogin   = "prefix=/p\n//registry.example/:_authToken=decoy\n"
)

func shim(target string) string { return "#!/bin/sh\nexec " + target + "\n" }

func installations() map[string]installation {
	return map[string]installation{
		"rustup": {".cargo/bin", "", map[string]string{
			".cargo/bin/tool": "->rustup", ".cargo/bin/rustup": shim("~/.rustup/toolchains/$(cat ~/.rustup/settings.toml)/bin/tool"), ".rustup/settings.toml": "stable",
			".rustup/toolchains/stable/bin/tool": ownLibrary, ".rustup/toolchains/stable/lib/library": "works",
			".cargo/registry/f": "", ".cargo/credentials.toml": "decoy", ".cargo/config.toml": "[registry]\ntoken = 'decoy'\n",
		}, []string{".cargo/credentials.toml", ".cargo/config.toml"}},
		"Cargo's home in a toolchain": {"sdk/cargo/bin", "CARGO_HOME=~/sdk/cargo", map[string]string{
			"sdk/cargo/bin/tool": shim(`cat "$CARGO_HOME/registry/f"`), "sdk/cargo/registry/f": "works", "sdk/cargo/credentials.toml": "decoy",
		}, []string{"sdk/cargo/credentials.toml"}},
		"nvm": {".nvm/versions/node/v20/bin", "NVM_DIR=~/.nvm", map[string]string{
			".nvm/versions/node/v20/bin/tool": "#!/bin/sh\n. $NVM_DIR/nvm.sh\n", ".nvm/nvm.sh": "exec $NVM_DIR/versions/node/$(cat $NVM_DIR/alias/default)/bin/tool", ".nvm/alias/default": "v22",
			".nvm/versions/node/v22/bin/tool": ownLibrary, ".nvm/versions/node/v22/lib/library": "works", ".nvm/versions/node/v22/etc/npmrc": npmLogin, ".npmrc": npmLogin,
		}, []string{".npmrc", ".nvm/versions/node/v22/etc/npmrc"}},
		"an npm prefix": {"node/bin", "", map[string]string{
			"node/bin/tool": "->../lib/node_modules/tool/bin/tool", "node/lib/node_modules/tool/bin/tool": ownLibrary, "node/lib/node_modules/tool/lib/library": "works", "node/etc/npmrc": npmLogin,
		}, []string{"node/etc/npmrc"}},
		"a script of a virtual environment": {".local/bin", "", map[string]string{
			".local/bin/tool": "#!~/.venvs/t/bin/python\n", ".venvs/t/bin/python": ownLibrary, ".venvs/t/lib/library": "works", ".venvs/t/pyvenv.cfg": "", ".venvs/other": "decoy",
		}, []string{".venvs/other"}},
		"conda, not activated": {"miniconda3/condabin", "", map[string]string{
			"miniconda3/condabin/tool": shim("~/miniconda3/bin/python"), "miniconda3/bin/python": ownLibrary, "miniconda3/lib/library": "works",
			"miniconda3/.condarc": "channels:\n  - https://me:decoy@conda.example/\n",
		}, []string{"miniconda3/.condarc"}},
		"Go's programs, off PATH": {"bin", "", map[string]string{
			"bin/tool": shim("${GOPATH:-~/go}/bin/first"), "go/bin/first": shim("~/go/bin/second"), "go/bin/second": shim("printf works"),
		}, nil},
		"yarn global": {".yarn/bin", "", map[string]string{
			".yarn/bin/tool": "->../../.config/yarn/global/node_modules/tool/bin/tool", ".config/yarn/global/.npmrc": npmLogin,
			".config/yarn/global/node_modules/tool/bin/tool": ownLibrary, ".config/yarn/global/node_modules/tool/lib/library": "works",
		}, []string{".config/yarn/global/.npmrc"}},
		"volta": {"v/bin", "VOLTA_HOME=~/v", map[string]string{
			"v/bin/tool": shim("$VOLTA_HOME/tools/image/node/$(cat $VOLTA_HOME/tools/user/platform.json)/bin/tool"), "v/tools/user/platform.json": "20",
			"v/tools/image/node/20/bin/tool": ownLibrary, "v/tools/image/node/20/lib/library": "works",
		}, nil},
		"pyenv": {".pyenv/shims", "", map[string]string{
			".pyenv/shims/tool": shim("~/.pyenv/versions/$(cat ../.python-version)/bin/tool"), "src/.python-version": "3.12", "src/notes": "decoy",
			".pyenv/versions/3.12/bin/tool": ownLibrary, ".pyenv/versions/3.12/lib/library": "works", ".pypirc": "decoy",
			".pyenv/versions/3.12/pip.conf": "[global]\nindex-url = https://me:decoy@pip.example/\n", "src/.nvmrc": "->notes",
		}, []string{".pypirc", ".pyenv/versions/3.12/pip.conf", "src/notes", "src/.nvmrc"}},
		"asdf": {".asdf/shims", "", map[string]string{
			".asdf/shims/tool": shim("~/.asdf/installs/$(cat ~/.asdfrc ~/.tool-versions)/bin/tool"), ".asdfrc": "a/", ".tool-versions": "->dotfiles/versions", "dotfiles/versions": "1", "dotfiles/other": "decoy",
			".asdf/installs/a/1/bin/tool": ownLibrary, ".asdf/installs/a/1/lib/library": "works",
		}, []string{"dotfiles/other"}},
		"mise": {"data/mise/shims", "XDG_DATA_HOME=~/data", map[string]string{
			"data/mise/shims/tool": "->../../../.local/bin/mise", ".local/state/mise/tracked-configs/old": "",
			".local/bin/mise":          "#!/bin/sh\ntouch ~/.local/state/mise/tracked-configs/new && ~/data/mise/installs/$(sed -n 's/^tool = //p' ~/.config/mise/config.toml)/bin/tool\n",
			".config/mise/config.toml": "[env]\nMINE = 'decoy'\n[tools]\ntool = 1\n", ".config/mise/age.txt": "decoy",
			"data/mise/installs/1/bin/tool": ownLibrary, "data/mise/installs/1/lib/library": "works",
		}, []string{".config/mise/config.toml", ".config/mise/age.txt"}},
		"sdkman": {".sdkman/candidates/java/current/bin", "", map[string]string{
			".sdkman/candidates/java/current": "->21", ".sdkman/candidates/java/21/bin/tool": ownLibrary, ".sdkman/candidates/java/21/lib/library": "works",
			".m2/settings.xml": "decoy", ".m2/repository/f": "", ".gradle/gradle.properties": "decoy", ".gradle/caches/modules-2/f": "",
		}, []string{".m2/settings.xml", ".gradle/gradle.properties"}},
		"Maven unpacked": {"tools/maven/bin", "", map[string]string{
			"tools/maven/bin/tool": ownLibrary, "tools/maven/bin/m2.conf": "", "tools/maven/lib/library": "works", "tools/other": "decoy",
		}, []string{"tools/other"}},
		"uv": {".local/bin", "", map[string]string{
			".local/bin/tool": "->../share/uv/tools/tool/bin/tool", ".local/share/uv/tools/tool/bin/tool": shim("~/.local/share/uv/python/3/bin/python"),
			".local/share/uv/python/3/bin/python": ownLibrary, ".local/share/uv/python/3/lib/library": "works", ".local/share/uv/credentials/credentials.toml": "decoy",
		}, []string{".local/share/uv/credentials/credentials.toml"}},
		"go install": {"go/bin", "", map[string]string{
			"go/bin/tool": shim("~/sdk/go1/bin/go"), "sdk/go1/bin/go": ownLibrary, "sdk/go1/lib/library": "works", ".netrc": "decoy", "go/src/private": "decoy",
		}, []string{".netrc", "go/src/private"}},
	}
}

func TestToolchainsInTheHome(t *testing.T) {
	for name, c := range installations() {
		if name == "mise" && weaker() {
			continue // it takes mounts
		}
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			for file, text := range c.files {
				if target, isLink := strings.CutPrefix(text, "->"); isLink {
					must(t, os.MkdirAll(filepath.Dir(filepath.Join(m.home, file)), 0o755))
					must(t, os.Symlink(target, filepath.Join(m.home, file)))
				} else {
					m.write("../home/"+file, strings.Replace(text, "#!~", "#!"+m.home, 1))
				}
			}
			m.ws = m.home + "/src/app"
			must(t, os.MkdirAll(m.ws, 0o755))
			m.env = append(m.env, "PATH="+filepath.Join(m.home, c.path)+":"+binDir+":/usr/bin:/bin")
			if c.env != "" {
				m.env = append(m.env, strings.Replace(c.env, "~", m.home, 1))
			}
			equal(t, "outside", m.outside("tool"), "works")
			script := "as-read tool && as-build tool && ! as-build touch ~/" + c.path + "/planted"
			for _, secret := range c.secrets {
				contains(t, m.outside("cat ~/"+secret), "decoy")
				script += " && { cat ~/" + secret + " || true; }"
			}
			m.sh("", script, 0, "worksworks", "!decoy")
		})
	}
}
