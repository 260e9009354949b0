package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/unixagent/ua/internal/statedir"
	"github.com/unixagent/ua/internal/testenv"
)

func (m *machine) state() string {
	return statedir.Path(m.home+"/.local/share/unixagent", m.ws)
}

// lastingShell starts a jail that lasts, and returns a function that runs a line in it and returns a line.
func (m *machine) lastingShell() (ask func(string) string, end func()) {
	cmd := m.command("ua", "sh")
	in, err := cmd.StdinPipe()
	must(m.t, err)
	out, err := cmd.StdoutPipe()
	must(m.t, err)
	must(m.t, cmd.Start())
	lines := bufio.NewReader(out)
	return func(line string) string {
			fmt.Fprintln(in, line)
			answer, _ := lines.ReadString('\n')
			return strings.TrimSpace(answer)
		}, func() {
			in.Close()
			m.wait(cmd)
		}
}

func TestTheHostsDownloadsNeverChange(t *testing.T) {
	for name, c := range map[string]struct{ env, file, setting, host, inside string }{
		"usual":         {"", "", "", "go/pkg/mod", "$GOMODCACHE"},
		"Landlock 2":    {"UA_LANDLOCK_ABI=2", "", "", ".cargo/registry", "$CARGO_HOME/registry"},
		"a variable":    {"GOPATH=~/a,b c:/nowhere", "", "", "a,b c/pkg/mod", "$GOMODCACHE"},
		"XDG":           {"XDG_CACHE_HOME=~/c", "", "", "c/pip", "$PIP_CACHE_DIR"},
		"go env -w":     {"", ".config/go/env", "GOMODCACHE=~/mod\n", "mod", "$GOMODCACHE"},
		"npmrc":         {"", ".npmrc", "\ufeffcache = ~/n\r\n", "n/_cacache", "$npm_config_cache/_cacache"},
		"settings.xml":  {"", ".m2/settings.xml", "<settings>\n <localRepository>${user.home}/r</localRepository>\n</settings>", "r", "$MAVEN_USER_HOME/repository"},
		"Gradle itself": {"", "", "", ".gradle/wrapper", "$GRADLE_USER_HOME/wrapper"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			if c.env != "" {
				m.env = append(m.env, strings.Replace(c.env, "~", m.home, 1))
			}
			if c.file != "" {
				m.write("../home/"+c.file, strings.Replace(c.setting, "~", m.home, 1))
			}
			for _, file := range []string{"changed", "deleted", "dir/file"} {
				m.write("../home/"+c.host+"/"+file, "host ")
			}
			m.write("poison", "#!/bin/sh\ncd \"$1\" && printf jail >> changed && rm -r deleted dir && mkdir dir && echo new > dir/new\n")
			before, inside := m.contents(), `"`+c.inside+`"`
			if weaker() { // there are no layers, and the jail has stores of its own
				m.sh("--allow write", "as-build ./poison "+inside+"; as-write ./poison ~/'"+c.host+"'", failure)
				equal(t, "the home", m.contents(), before)
				m.outside("./poison ~/'" + c.host + "'")
				return
			}
			m.sh("", "as-read ./poison "+inside+" || as-build true && as-read ./poison "+inside, failure, "Read-only file system")
			m.sh("", "as-build ./poison "+inside, 0)
			// What the jail has written lasts, and what it has deleted of the host's is back.
			m.sh("", "cd "+inside+" && cat changed dir/new deleted dir/file", 0, "host jailnew\nhost host ")
			equal(t, "the home", m.contents(), before)

			must(t, os.Mkdir(m.ws+"/../other", 0o700))
			m.sh("--workspace ../other", "cat "+inside+"/changed; test ! -e "+inside+"/dir/new", 0, "host ", "!jail\n", "!host jail")
			m.outside("./poison ~/'" + c.host + "'")
			if m.contents() == before {
				t.Error("the control changed nothing")
			}
		})
	}
}

func TestJailsOfOneWorkspaceDownloadAtOnce(t *testing.T) {
	m := newMachine(t)
	m.write("../home/go/pkg/mod/shared/host", "")
	m.write("get", "#!/bin/sh\ncd \"$GOMODCACHE/shared\" && mkdir $1 && echo $1 > $1/f && chmod 555 $1 && echo done\n")
	first, endFirst := m.lastingShell()
	second, endSecond := m.lastingShell()
	equal(t, "the first", first("as-build ./get a"), "done")
	equal(t, "the second", second("as-build ./get b"), "done")

	// A jail finds what the host downloads, even after it has looked in vain.
	const look = `as-build cat "$GOMODCACHE/shared/late" || echo missing`
	equal(t, "before", second(look), "missing")
	m.write("../home/go/pkg/mod/shared/late", "found\n")
	equal(t, "after", second(look), "found")

	// A new allowance leaves its overlay as it is.
	m.write("../home/notes/f", "allowed\n")
	m.outside("ua allow read ~/notes")
	equal(t, "the allowance", second("cat ~/notes/f"), "allowed")
	equal(t, "the second, allowed more", second("as-build ./get i"), "done")

	endFirst()
	m.sh("", `cat "$GOMODCACHE/shared/a/f"`, 0, "a\n")
	equal(t, "the second, later", second(`as-build cat "$GOMODCACHE/shared/b/f"`), "b")
	endSecond()
	m.sh("", `ls "$GOMODCACHE/shared"`, 0, "a\nb\nhost\ni\nlate\n")

	// They outlast the host's, and a kill.
	must(t, os.RemoveAll(m.home+"/go"))
	m.sh("", `ls "$GOMODCACHE/shared"`, 0, "a\nb\n", "!host")
	m.write("../home/go/pkg/mod/shared/host", "")
	cmd := m.start("ua", "sh", "-c", "as-build ./get c && as-build touch got && sleep 60")
	m.until("the download", func() bool { return strings.Contains(m.files(), "got") })
	must(t, cmd.Process.Kill())
	m.wait(cmd)
	m.sh("", `cat "$GOMODCACHE/shared/c/f"`, 0, "c\n")

	// Bare calls have a supervisor that ends after them.
	m.env = append(m.env, "UA_WORKSPACE="+m.ws)
	m.outside(`for name in d e f g h; do ua -c "as-build ./get $name"; ua sh -c "cat \"\$GOMODCACHE/shared/$name/f\""; done`)
}

func TestDownloadsUnderAnAgentTool(t *testing.T) {
	m := newMachine(t)
	m.write("../home/go/pkg/mod/f", "host ")
	m.write("get", "#!/bin/sh\nprintf jail >> \"$GOMODCACHE/f\"\n")
	m.write("../home/bin/tool", "#!/bin/sh\n$SHELL -c 'as-build ./get' && $SHELL -c 'cat $GOMODCACHE/f' && echo && cat ~/go/pkg/mod/f && ! touch ~/go/pkg/mod/f\n")
	got := m.run(m.command("ua", "run", "--", m.home+"/bin/tool"))
	m.expect("ua run", got, 0)
	equal(t, "what its commands see, and then the tool", got.stdout, "host jail\nhost ")
	m.sh("", `cat "$GOMODCACHE/f"`, 0, "host jail")
}

func TestLinksInACacheLeadNowhere(t *testing.T) {
	m := newMachine(t)
	m.write("../home/private/f", "decoy")
	m.write("../home/private/_cacache/f", "decoy")
	m.sh("", `as-build ln -s ~/private "$npm_config_cache" && as-build mkdir -p "$GOMODCACHE" && as-build ln -s ~/private "$GOMODCACHE/sub"`, 0)
	m.write("../home/.npm/_cacache/f", "host")
	m.write("../home/go/pkg/mod/f", "host")
	before := m.contents()
	m.sh("", `cat "$npm_config_cache/_cacache/f"; ! cat "$GOMODCACHE/sub/f"`, 0, "host", "!decoy")
	m.sh("", `cd "$GOMODCACHE" && as-build sh -c 'rm sub && mkdir sub && echo jail > sub/f'`, 0)
	m.sh("", `cat "$GOMODCACHE/sub/f"`, 0, "jail")
	equal(t, "the home", m.contents(), before)
}

func TestDownloadsThatAreNotReused(t *testing.T) {
	m := newMachine(t)
	m.write("../home/.m2/repository/com/secret/f", "decoy")
	m.write("../home/.gradle/caches/modules-2/f", "module")
	m.write("../home/.gradle/gradle.properties", "decoy")
	const show = `cat "$MAVEN_USER_HOME/repository/com/secret/f"`
	m.sh("", show, 0, "decoy")
	m.configure("sandbox.denied_paths = ['~/.m2/repository/com/secret']")
	m.sh("", show, failure, "!decoy")

	// Gradle has a read-only cache of its own.
	m.sh("", `cd "$GRADLE_RO_DEP_CACHE" && cat modules-2/f && ! cat ../gradle.properties && ! as-build touch modules-2/f`, 0, "module", "!decoy")

	// A cache in the workspace is the project's own.
	m.write("cache/_cacache/f", "")
	m.env = append(m.env, "npm_config_cache="+m.ws+"/cache", "GOBIN="+m.home+"/bin")
	m.sh("", `as-build touch "$npm_config_cache/new" && as-build mkdir -p "$GOBIN" && ls cache`, 0, "new")
}

func TestABuildReplacesNoProgramAmongTheDownloads(t *testing.T) {
	m := newMachine(t)
	m.write("../home/go/pkg/mod/toolchain/bin/tool", "#!/bin/sh\necho host\n")
	m.env = append(m.env, "PATH="+m.home+"/go/pkg/mod/toolchain/bin:"+binDir+":/usr/bin:/bin")
	for _, flags := range []string{"", "--host"} {
		m.sh(flags, `as-build sed -i s/host/jail/ "$GOMODCACHE/toolchain/bin/tool" && as-read tool`, 0, "host")
	}
}

func TestCachesWithoutOverlays(t *testing.T) {
	testenv.Need(t, "unshare", "mount")
	for name, c := range map[string]struct{ mount, check string }{
		"in the host's downloads": {"tmpfs ~/go/pkg/mod/sub", "true"},
		"under ua's data":         {"ramfs ~/.local/share", `as-build sh -c 'dir=${GOPROXY#file://}; cat "${dir%%,*}/f" && ! touch "${dir%%,*}/f"'`},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.write("../home/go/pkg/mod/cache/download/f", "")
			m.write("check", c.check+` && cat "$GOMODCACHE/new"`)
			m.write("steps", `mkdir -p ~/go/pkg/mod/sub ~/.local/share && mount none -t `+c.mount+`
				ua sh -c 'as-build mkdir -p "$GOMODCACHE" && as-build cp steps "$GOMODCACHE/new"'
				ua sh check && test ! -e ~/go/pkg/mod/new && ua doctor`)
			contains(t, m.outside("unshare -Urm sh -e steps"), "no overlay on "+m.home+"/go/pkg/mod")
			m.expect("with one", m.run(m.command("ua", "doctor")), 0, "!no overlay")
		})
	}
}

func (m *machine) caches(args ...string) (all []statedir.Info) {
	m.t.Helper()
	got := m.run(m.command("ua", append([]string{"cache", "--json"}, args...)...))
	m.expect("ua cache", got, 0)
	for line := range strings.Lines(got.stdout) {
		var info statedir.Info
		must(m.t, json.Unmarshal([]byte(line), &info))
		all = append(all, info)
	}
	return all
}

func TestListAndPurgeCaches(t *testing.T) {
	m := newMachine(t)
	ua := func(line string, status int, texts ...string) {
		t.Helper()
		m.expect(line, m.run(m.command("ua", strings.Fields(line)...)), status, texts...)
	}
	equal(t, "caches at first", len(m.caches()), 0)
	ua("cache purge", 0, "has no cache")
	m.write("../home/go/pkg/mod/f", "")
	m.write("../home/private/f", "decoy")
	m.write("litter", `#!/bin/sh
for dir in "$XDG_CACHE_HOME" "$GOMODCACHE" "$UA_SCRATCH"; do
	cd "$dir" && head -c 1000000 /dev/zero > big && ln -s ~/private link && mkfifo pipe &&
	mkdir -p closed/read-only "$(printf 'd/%.0s' $(seq 300))" && touch closed/read-only/f && chmod 500 closed/read-only && chmod 0 closed || exit
done`)
	m.sh("", "as-build ./litter", 0)
	before := m.contents()
	for _, name := range []string{"old", "gone", "busy"} {
		m.outside("mkdir ../" + name + " && cd ../" + name + " && ua sh -c true")
	}
	m.outside("rmdir ../gone")
	caches := m.caches()
	if len(caches) != 4 || caches[3].Workspace != m.ws || caches[3].Bytes < 3e6 || caches[3].InUse || caches[0].Bytes > 1e6 {
		t.Fatalf("listed: %+v", caches)
	}
	must(t, os.Chtimes(caches[2].Path+"/workspace.json", time.Time{}, time.Now().Add(-72*time.Hour)))
	ua("cache", 0, "SIZE", " MB", m.ws)

	m.sh("--allow write", "ua cache purge --all", 125, "`ua cache` does not work inside a jail")
	ua("cache purge --older-than soon", 125, "such as 30d")
	ua("cache purge --all ../old", 125, "only one of")
	ua("cache purge ../old ../home", 125, `"../home" has no cache`)
	ua("cache purge --older-than 1w", 0, "!/old")
	ua("cache purge --older-than 2d", 0, "/old", "!/gone")
	ua("cache purge ../gone", 0, "/gone")
	equal(t, "purged here", m.caches("purge")[0].Path, m.state())
	if _, err := os.Lstat(m.state()); err == nil {
		t.Error("the cache is still there")
	}
	equal(t, "the home", m.contents(), before)

	m.sh("", "true", 0)
	busy := *m
	busy.ws = filepath.Join(m.ws, "../busy")
	ask, end := busy.lastingShell()
	equal(t, "the busy jail", ask("echo kept > /tmp/f; echo ready"), "ready")
	ua("cache", 0, "in use")
	ua("cache purge ../busy", 125, "a jail is using it", "ua jobs")
	ua("cache purge --all", 0, m.ws, "busy stays")
	equal(t, "its file", ask("cat /tmp/f"), "kept")
	end()
	ua("cache purge --all", 0, "/busy")
	equal(t, "caches at last", len(m.caches()), 0)
}
