package registry

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unixagent/ua/netproxy"
)

func TestTheTablesParse(t *testing.T) {
	if slices.Contains(slices.Concat(Public(), Forges()), netproxy.Pattern{}) {
		t.Error("one does not")
	}
}

func read(t *testing.T, name, text string, env ...string) Settings {
	home := t.TempDir()
	path := filepath.Join(home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		t.Fatal(err)
	}
	return Read(home, env, "/copies", func(path string) bool { return strings.HasPrefix(path, home) })
}

func TestMirrorsComeWithoutCredentials(t *testing.T) {
	for _, c := range []struct{ name, text, mirrors, copy string }{
		{".npmrc", "; registry=https://old.example\n@Me:registry=https://${HOST}/\n//a.example/:_authToken=decoy\nproxy=http://me:decoy@proxy.example\n", "[a.example:443]", "@Me:registry=https://a.example/\n"},
		{".npmrc", "\xff\xfer\x00e\x00g\x00i\x00s\x00t\x00r\x00y\x00=\x00h\x00t\x00t\x00p\x00:\x00/\x00/\x00a\x00\r\x00\n\x00", "[a:80]", "registry=http://a\n"},
		{".yarnrc", `registry "https://a.example"`, "[a.example:443]", ""},
		{".config/pip/pip.conf", "[global]\nextra-index-url =\n  https://me:de@coy@a.example/simple\n  http://B.example:8080\nproxy = http://decoy@c\n", "[a.example:443 b.example:8080]",
			"[global]\nextra-index-url =\n  https://a.example/simple\n  http://B.example:8080\n"},
		{".cargo/config.toml", "[registries.a]\nindex = \"sparse+https://a.example/\" # decoy\ntoken = \"decoy\"\n[env]\nKEY = 'decoy'\nMODE = 'a'\n[env.TOKEN]\nvalue = 'decoy'\n", "[a.example:443]", "[registries.a]\nindex = \"sparse+https://a.example/\"\n[env]\nMODE = 'a'\n"},
		{".cargo/config.toml", "[build]\ntarget-dir = '/x'\nrustflags = [\n '$ORIGIN',\n]\n[registry]\ntoken = 'decoy'\n[alias]\ni = 'install --git https://b.example/'", "[]",
			"[build]\nrustflags = [\n'$ORIGIN',\n]\n[alias]\ni = 'install --git https://b.example/'\n"},
		{".npmrc", "ignore-scripts=true\n_auth=decoy\n", "[]", "ignore-scripts=true\n"},
		{".m2/toolchains.xml", "<toolchains><!-- decoy --><toolchain><type>jdk</type><provides><version>17</version></provides><configuration><jdkHome>/jdk</jdkHome></configuration></toolchain></toolchains>", "[]",
			"<toolchains><toolchain><type>jdk</type><provides><version>17</version></provides><configuration><jdkHome>/jdk</jdkHome></configuration></toolchain></toolchains>"},
		{".gemrc", "---\n:sources:\n- https://decoy@a.example/\n:rubygems_api_key: decoy\n", "[a.example:443]", ":sources:\n- https://a.example/\n"},
		{".bundle/config", "BUNDLE_MIRROR__ALL: \"https://a.example\"\nBUNDLE_A__EXAMPLE: \"me:decoy\"\n", "[a.example:443]", "BUNDLE_MIRROR__ALL: \"https://a.example\"\n"},
		{".config/go/env", "GOPROXY=https://me:decoy@a.example|https://b.example,direct\nGOAUTH=decoy\n", "[a.example:443 b.example:443]", "GOPROXY=https://a.example|https://b.example,direct\n"},
	} {
		got := read(t, c.name, c.text, "HOST=a.example")
		if copied := strings.Join(slices.Collect(maps.Values(got.Files)), ""); fmt.Sprint(got.Mirrors) != c.mirrors || copied != c.copy {
			t.Errorf("%s: got %v and %q", c.name, got.Mirrors, copied)
		}
	}
	got := read(t, "none", "", "PIP_INDEX_URL=https://me:decoy@a.example/", "OTHER=https://b.example/")
	if fmt.Sprint(got.Mirrors, got.Env) != "[a.example:443] [PIP_INDEX_URL=https://a.example/]" {
		t.Errorf("from variables: %+v", got)
	}
}

func FuzzClean(f *testing.F) {
	f.Add("registry=https://a.example/\n- b\n[c]\n")
	f.Fuzz(func(t *testing.T, text string) {
		r := reader{Settings: Settings{Files: map[string]string{}}, isOwn: func(string) bool { return false }}
		const secret = "\n_authToken=decoy\n"
		if kept := r.clean(text+secret, formats[1].keys); strings.Contains(kept, secret[1:]) && !strings.Contains(text, "decoy") {
			t.Errorf("kept %q", kept)
		}
	})
}
