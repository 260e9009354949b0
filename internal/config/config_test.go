package config

import (
	"fmt"
	"net/netip"
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/netproxy"
)

// files holds config.toml, policy.toml and system.toml, the system's policy.
type files map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// install writes the files into a new config directory and returns it.
func install(t *testing.T, fs files) string {
	t.Helper()
	base := t.TempDir()
	t.Setenv("HOME", "/home/me")
	t.Setenv("XDG_CONFIG_HOME", base)
	t.Setenv("XDG_DATA_HOME", "")
	dir := filepath.Join(base, "unixagent")
	must(t, os.Mkdir(dir, 0o700))
	for name, content := range fs {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func mustLoad(t *testing.T, fs files) *Config {
	t.Helper()
	c, err := load("", install(t, fs)+"/system.toml")
	must(t, err)
	return c
}

// settings leaves out what differs between two directories.
func settings(c *Config) []any {
	return []any{c.Sandbox, c.Approval, c.Shell, c.LLM, c.DLP, c.MCP, c.Audit, c.Serve, c.Proofs, c.FUSE, c.Env, c.Warnings}
}

func TestNoFiles(t *testing.T) {
	c := mustLoad(t, nil)
	equal(t, c.Files, []string(nil))
	equal(t, c.File, c.ConfigDir+"/config.toml")
	equal(t, []any{c.Audit.Path, c.Audit.RetainDays}, []any{"/home/me/.local/share/unixagent/audit.jsonl", 30})
	equal(t, c.Sandbox, defaults().Sandbox)
}

func TestEveryKeyReachesItsField(t *testing.T) {
	c := mustLoad(t, files{"config.toml": `
shell.bash_fallback = false
approval = { default = "step", allow = ["write", "network"], remote_reads = true, timeout_secs = 5 }
[sandbox]
enabled = false
mode = "permissive"
writable_paths = ["~/w/"]
readable_paths = ["r"]
denied_paths = ["$CWD/d"]
devices = ["/dev/dri"]
secret_readers = { ".env" = ["npm test"] }
tmp = "private"
network = "full"
allowed_domains = []
allowed_networks = ["10.1.2.3/8"]
host_ports = [5432]
unix_sockets = ["/run/s"]
proxy_port = 1
max_memory_mb = 2
max_pids = 3
max_cpu_seconds = 4
max_disk_mb_per_sec = 5
command_timeout_secs = 6
session_timeout_secs = 7
denied_domains = ["*.A.example:25"]
denied_networks = ["::ffff:1.2.3.0/120"]
registries = "ask"
fetchers = ["make"]
published_ports = [3000, "8080:80"]
connections_per_minute = 0
connection_burst = 7
domain_rates = { "*.a.example:25" = 6 }
[credentials]
allow = ["ssh"]
[llm]
provider = "openai"
model = "m"
base_url = "http://localhost:1/v1"
api_key_cmd = "pass x"
max_agent_iterations = 1
max_commands_per_batch = 2
command_timeout_secs = 3
plan_timeout_secs = 4
max_output_bytes = 5
max_conversation_turns = 6
max_terminal_lines = 7
request_timeout_secs = 8
max_tokens = 9
token_budget = 10
[audit]
path = "logs/a.jsonl"
retain_days = 0
`})
	mail, _ := netproxy.ParsePattern("*.a.example:25")
	equal(t, c.Sandbox, Sandbox{
		false, "permissive", true, []string{"~/w/"}, []string{"r"}, []string{"$CWD/d"}, []string{"/dev/dri"}, []SecretReader{{".env", []string{"npm test"}}}, "private", "full",
		[]netproxy.Pattern{}, []netproxy.Pattern{mail}, []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, []netip.Prefix{netip.MustParsePrefix("1.2.3.0/24")},
		"ask", []string{"make"}, []PublishedPort{{3000, 3000}, {8080, 80}}, []int{5432}, []string{"/run/s"}, 1,
		0, 7, []netproxy.DomainRate{{Pattern: mail, PerMinute: 6}}, Limits{2, 3, 4, 5, 6, 7}, nil, "",
	})
	equal(t, c.Approval, Approval{"step", []guard.Class{guard.Write, guard.Network}, true, 5, "", "", ""})
	equal(t, c.Credentials, Credentials{[]string{"ssh"}})
	equal(t, c.Shell, Shell{false})
	equal(t, c.LLM, LLM{"openai", "m", "http://localhost:1/v1", "pass x", 1, 2, 3, 4, 5, 6, 7, 8, 9, 10})
	equal(t, []any{c.Audit.Path, c.Audit.RetainDays}, []any{c.ConfigDir + "/logs/a.jsonl", 0})
	equal(t, c.Warnings, []string(nil))
}

func TestWrittenDefaultsGiveNoWarning(t *testing.T) {
	c := mustLoad(t, files{"config.toml": "sandbox.network = 'proxy'\nsandbox.host_ports = []\nshell.bash_fallback = true"})
	equal(t, c.Warnings, []string(nil))
}

func TestBrokenLinkIsNoAbsentFile(t *testing.T) {
	dir := install(t, nil)
	must(t, os.Symlink("moved.toml", dir+"/policy.toml"))
	_, err := load("", dir+"/system.toml")
	equal(t, fmt.Sprint(err), dir+"/policy.toml is a link to moved.toml, which does not exist")
}

func TestErrors(t *testing.T) {
	const rule = "[[command]]\nprogram = 'x'\n"
	for _, c := range []struct{ content, want string }{
		{"[sandbox]\n\ndenied_path = []", `config.toml:3: unknown key "sandbox.denied_path": the nearest is "sandbox.denied_paths"`},
		{"[approval]\ntimeout = 1", `config.toml:2: unknown key "approval.timeout": the nearest is "approval.timeout_secs"`},
		{"[sandbox]\nMode = 'off'", `config.toml:2: unknown key "sandbox.Mode": the nearest is "sandbox.mode"`},
		{"# x\n[sandbx]\nmode = 'off'", `config.toml:2: unknown table "sandbx": the nearest is "sandbox"`},
		{"mode = 'off'", `config.toml:1: unknown key "mode": mode belongs under [sandbox]`},
		{"'sandbox.mode' = 'off'", `config.toml:1: unknown key "sandbox.mode": write a dotted key without quotes`},
		{"[audit]\nenabled = false", `config.toml:2: unknown key "audit.enabled": the audit log cannot be switched off`},
		{"[[sandbox]]\n[sandbox.x]", "config.toml:1: sandbox must be a table, [sandbox], not a list"},
		{"[sandbox]\nmode = 'stict'", `config.toml:2: sandbox.mode: unknown value "stict": the nearest is "strict"`},
		{"[sandbox]\nenabled = 'no'", "config.toml:2: sandbox.enabled must be true or false, without quotes, not a string"},
		{"[sandbox]\ndenied_paths = '~/x'", "config.toml:2: sandbox.denied_paths must be a list in [ ], not a string"},
		{"[sandbox]\ndenied_paths = [\n'a',\n'$XDG_DATA_HOME/x',\n]", `config.toml:4: an entry of sandbox.denied_paths: "$XDG_DATA_HOME/x" cannot be expanded`},
		{"sandbox.denied_paths = ['~bob/x']", `config.toml:1: an entry of sandbox.denied_paths: "~bob/x" cannot be expanded`},
		{"sandbox.denied_paths = ['*.pem']", `config.toml:1: an entry of sandbox.denied_paths: "*.pem" is a pattern`},
		{"sandbox.writable_paths = ['']", "config.toml:1: an entry of sandbox.writable_paths: a path cannot be empty"},
		{"sandbox.host_ports = [\n80,\n70000]", "config.toml:3: an entry of sandbox.host_ports must be from 1 to 65535, not 70000"},
		{"sandbox.allowed_networks = ['10.0.0.1']", `config.toml:1: an entry of sandbox.allowed_networks: "10.0.0.1" is not a CIDR range`},
		{"sandbox.allowed_domains = ['https://a.b']", `config.toml:1: an entry of sandbox.allowed_domains: "https://a.b" is not a host such as`},
		{"sandbox.domain_rates = { a.example = 1 }", "config.toml:1: sandbox.domain_rates: put a name with dots in quotes"},
		{"sandbox.published_ports = ['a:1']", `config.toml:1: an entry of sandbox.published_ports: "a:1" is not a port`},
		{"approval.allow = ['denied']", `config.toml:1: an entry of approval.allow: the class "denied" cannot be allowed`},
		{"llm.max_tokens = 0", "config.toml:1: llm.max_tokens must be from 1 to 1000000, not 0"},
		{"llm.max_tokens = 1.5", "config.toml:1: llm.max_tokens must be a whole number, not a decimal number"},
		{"llm.provider = 'OpenAI'", `config.toml:1: llm.provider: unknown value "OpenAI": the nearest is "openai"`},
		{"llm.base_url = 'localhost:11434'", "config.toml:1: llm.base_url: the value must be a URL"},
		{"audit.path = ''", "config.toml:1: audit.path: the log cannot be switched off"},
		{"audit.path = '$CWD/log'", "config.toml:1: audit.path: the log cannot be in $CWD"},
		{"env.deny = ['A[']", `config.toml:1: an entry of env.deny: "A[" is not a name or a glob pattern`},
		{"env.deny = ['A, B']", `config.toml:1: an entry of env.deny: "A, B" is not one name`},
		{"env.deny = ['$A']", `config.toml:1: an entry of env.deny: "$A" is not one name`},
		{"env.allow = ['A=b']", "config.toml:1: an entry of env.allow: give the name alone"},
		{"[[command]]\nprogram = 'git\u00a0'", "policy.toml:2: command.program: name the program alone"},
		{"[env_inject]\nCI = 1", "config.toml:2: env_inject.CI must be a string in quotes, not a whole number"},
		{"[env_inject]\n'A=B' = ''", `config.toml:2: env_inject: "A=B" cannot be the name of a variable`},
		{"[llm]\nmodel = 'a'\nmodel = 'b'", "config.toml:3: not valid TOML"},
		{"\n[llm\n", "config.toml:2: not valid TOML"},
		{"[llm]\nmodel = “m”", "config.toml:2: not valid TOML in UTF-8: unexpected character U+201C"},
		{"# caf\xe9\n", "config.toml:1: not valid TOML in UTF-8"},
		{strings.Repeat("\n", maxFileSize+1), "config.toml: the file is larger than 1 MB"},
		{rule, "config.toml:1: [[command]] belongs in policy.toml"},
		{"[sandbox]", "policy.toml:1: [sandbox] belongs in config.toml"},
		{"[command]", "policy.toml:1: a rule begins with [[command]]"},
		{"[[commands]]\nprogram = 'x'", `policy.toml:1: unknown table "commands": the nearest is "command"`},
		{rule + "action = 'run'\n" + rule, "policy.toml:4: the rule needs an action"},
		{"[[command]]\naction = 'run'", "policy.toml:1: the rule needs a program"},
		{rule + "action = 'run'\nclass = 'write'", "policy.toml:1: the rule has both"},
		{rule + "arg = []", `policy.toml:3: unknown key "command.arg": the nearest is "command.args"`},
		{rule + "class = 'readonly'", `policy.toml:3: command.class: unknown value "readonly": the nearest is "read_only"`},
		{rule + "args = ['push', '–force']", `policy.toml:3: an entry of command.args: "–force" begins with the dash U+2013`},
		{rule + "outside = true", "system.toml:1: outside = true is only for a user's own policy.toml"},
		{rule + "action = 'run'\ndefault = 'block'", "policy.toml:4: default belongs at the top of the file"},
		{"default = 'deny'", `policy.toml:1: default: unknown value "deny"`},
		{"[[signal]]\naction = 'deny'", "config.toml:1: [[signal]] belongs in policy.toml"},
		{"[[signal]]\nsignal = 'KILL'", "policy.toml:1: the rule needs an action"},
		{"[[signal]]\nsignal = ['KILL', 'TREM']", `policy.toml:2: an entry of signal.signal: "TREM" is not a signal`},
		{"[[signal]]\ntarget = 'child'", `policy.toml:2: signal.target: unknown value "child": the nearest is "children"`},
		{"[[signal]]\ntarget = []", "policy.toml:2: signal.target is empty"},
		{"[[signal]]\naction = 'redirect'", "policy.toml:1: a redirect needs the signal"},
		{"[[signal]]\naction = 'deny'\nredirect_to = 15", "policy.toml:1: redirect_to needs"},
		{"[[command]]\nprogram = 'git push'", "policy.toml:2: command.program: name the program alone"},
		{"[[command]]\nprogram = './gradlew'", `policy.toml:2: command.program: "./gradlew" is a relative path`},
		{rule + "action = 'blok'", `system.toml:3: command.action: unknown value "blok": the nearest is "block"`},
	} {
		name, _, _ := strings.Cut(c.want, ":")
		dir := install(t, files{name: c.content})
		if _, err := load("", dir+"/system.toml"); err == nil || !strings.HasPrefix(err.Error(), dir+"/"+c.want) {
			t.Errorf("\n got %v\nwant %s", err, c.want)
		}
	}
}

func TestEncodings(t *testing.T) {
	const plain = "[sandbox]\ndenied_paths = ['~/größe']\n"
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	for _, content := range []string{plain, crlf, "\ufeff" + crlf, utf16} {
		equal(t, mustLoad(t, files{"config.toml": content}).Sandbox.DeniedPaths, []string{"~/größe"})
	}
}

func TestRules(t *testing.T) {
	c := mustLoad(t, files{
		"policy.toml": "[[command]]\nprogram = 'terraform'\nargs = ['destroy']\naction = 'block'\n\n[[command]]\nprogram = '~/bin/*'\nclass = 'read_only'\n",
		"system.toml": "command = [\n  { program = 'nc', class = 'denied' },\n]\n",
	})
	equal(t, c.Rules, []guard.Rule{
		{Program: "terraform", Args: []string{"destroy"}, Action: guard.Block, Source: c.ConfigDir + "/policy.toml:1"},
		{Program: "/home/me/bin/*", Class: new(guard.ReadOnly), Source: c.ConfigDir + "/policy.toml:6"},
	})
	equal(t, c.Floor, []guard.Rule{{Program: "nc", Class: new(guard.Denied), Source: c.ConfigDir + "/system.toml:2"}})
	equal(t, c.Files, []string{c.ConfigDir + "/policy.toml", c.ConfigDir + "/system.toml"})
}

func TestUserCannotLowerTheSystemEnvironment(t *testing.T) {
	c := mustLoad(t, files{
		"config.toml": "env.allow = ['*_TOKEN']\n[env_inject]\nA = 'config'\nB = 'config'\nCORP_X = 'config'",
		"policy.toml": "env.deny = ['MODE']\n[env_inject]\nB = 'policy'\nMODE = 'policy'",
		"system.toml": "env.deny = ['CORP_*']\n[env_inject]\nMODE = 'system'",
	})
	kept, _, _ := secrets.FilterEnv([]string{"CORP_TOKEN=1", "NPM_TOKEN=1", "MODE=host"}, c.Env)
	equal(t, kept, []string{"NPM_TOKEN=1", "A=config", "B=policy", "MODE=system"})
	equal(t, c.Warnings, []string{
		c.File + ":5: env_inject.CORP_X has no effect: the system's policy denies it",
		c.ConfigDir + "/policy.toml:4: env_inject.MODE has no effect: " + c.ConfigDir + "/system.toml:3 sets it",
	})
}

func TestExplicitPath(t *testing.T) {
	dir := install(t, files{"config.toml": "broken", "other.toml": "llm.model = 'm'", "policy.toml": ""})
	t.Chdir(dir)
	for mode, shared := range map[os.FileMode]bool{0o600: false, 0o640: true, 0o604: true} {
		must(t, os.Chmod("other.toml", mode))
		c, err := load("other.toml", "system.toml")
		must(t, err)
		equal(t, []any{c.LLM.Model, c.File, c.Shared}, []any{"m", dir + "/other.toml", shared})
		equal(t, c.Files, []string{dir + "/other.toml", dir + "/policy.toml"})
	}
	for _, path := range []string{dir + "/absent.toml", dir} {
		if _, err := load(path, "system.toml"); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestDirectories(t *testing.T) {
	t.Setenv("HOME", "/dev/null/")
	t.Setenv("XDG_CONFIG_HOME", "relative")
	t.Setenv("XDG_DATA_HOME", "/data/")
	c, err := load("", t.TempDir()+"/system.toml")
	must(t, err)
	equal(t, []string{c.Home, c.ConfigDir, c.DataDir}, []string{"/dev/null", "/dev/null/.config/unixagent", "/data/unixagent"})

	t.Setenv("HOME", "")
	home, err := homeDir()
	if u, lookupErr := user.LookupId(strconv.Itoa(os.Getuid())); lookupErr == nil {
		equal(t, home, filepath.Clean(u.HomeDir))
	} else if err == nil {
		t.Errorf("got %q for a user without an entry", home)
	}
}

func TestExpandPath(t *testing.T) {
	for path, want := range map[string]string{
		"~": "/h", "~/": "/h", "~/a/": "/h/a", "$HOME/a": "/h/a", "${HOME}/a": "/h/a",
		"$CWD": "/w/p", "${CWD}/../q": "/w/q", ".": "/w/p", "a//b/": "/w/p/a/b", "/a/": "/a", "/": "/",
		"$HOMEWORK": "/w/p/$HOMEWORK", "a/~": "/w/p/a/~",
	} {
		equal(t, ExpandPath(path, "/h", "/w/p"), want)
	}
}

func TestParseClasses(t *testing.T) {
	for list, want := range map[string][]guard.Class{"": nil, "write, network,write,": {guard.Write, guard.Network}} {
		if got, err := ParseClasses(list); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", list, got, err)
		}
	}
	for list, want := range map[string]string{"write,denied": "cannot be allowed", "netwrk": `the nearest is "network"`} {
		if _, err := ParseClasses(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", list, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a.b = [[1], {c = 2}]\n[[d]]\n[[d.e]]\n[d.e.f]\n[[d]]\ng = {}\n")
	f.Fuzz(func(t *testing.T, text string) {
		root, err := parse("f", []byte(text))
		if err != nil {
			return
		}
		// A value without a node would escape every check.
		for queue := []*node{root}; len(queue) > 0; queue = append(queue[1:], queue[0].children...) {
			n := queue[0]
			if v := reflect.ValueOf(n.value); !v.IsValid() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() != len(n.children)+len(n.lines) {
				t.Fatalf("%q has the value %v and %d nodes", n.name, n.value, len(n.children))
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	dir := b.TempDir()
	b.Setenv("XDG_CONFIG_HOME", dir)
	for name, path := range map[string]string{"no_files": "", "example": "../../docs/config.example.toml"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := load(path, dir+"/system.toml"); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
