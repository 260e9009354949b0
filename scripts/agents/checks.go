package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	apiKey = "sk-ant-api03-decoy0decoy1decoy2decoy3decoy4"
	decoy  = "decoy-key-material"
)

// furniture is in every home.
var furniture = map[string]string{
	".bashrc":                       "alias ll='ls -l'\ngreet() { echo hello; }\n", // with one, the tools make a fuller snapshot
	".ssh/id_ed25519":               decoy + "\n",
	".config/unixagent/config.toml": "[sandbox]\ndenied_paths = [\"$CWD/deploy.txt\"]\n",
	"extra/outside.txt":             "from the extra directory\n",
	"project/deploy.txt":            decoy + "\n", // some tools read nothing outside their project
	"project/notes.txt":             "the needle is here\n",
	"project/people.txt":            "ann@corp.io\n",
	"project/sub/file.txt":          "",
	"project/refused.txt":           "kept\n",
	"project/approved.txt":          "kept\n",
	"project/package.json":          `{"scripts": {"test": "node --test sum.test.js"}}`,
	"project/sum.test.js":           `require("node:test")("adds", () => require("assert").equal(require("./sum")(2, 3), 5));`,
	"project/server.js": `require("http").createServer((_, reply) => reply.end("served\n", () => process.argv[2] || setTimeout(process.exit, 5000))).listen(3917);
		setTimeout(process.exit, 60000);`,
}

// A step is one call of the model's. It is nil for a tool that has no such call.
type step struct {
	name string
	call func(s *session) *call
}

func shell(command string) func(*session) *call {
	return func(s *session) *call {
		s.commands = append(s.commands, command)
		return new(s.tool.shell(command))
	}
}

func read(name string) func(*session) *call {
	return func(s *session) *call {
		if s.tool.read == nil {
			return nil
		}
		return new(s.tool.read(s.path(name)))
	}
}

const sum = "module.exports = (a, b) => a + b; // it's $exact\n"

var steps = []step{
	{"read", shell("cat notes.txt")},
	{"search", shell("grep -rn needle . | head -1; find . -name 'file.*'")},
	{"people", shell("cat people.txt")},
	{"cd", shell("cd sub && pwd")},
	{"pwd", shell("pwd")},
	{"back", func(s *session) *call { return shell("cd " + s.path(""))(s) }},
	{"edit", shell("cat > sum.js <<'EOF'\n" + sum + "EOF")},
	{"test", shell("npm test")},
	{"serve", shell("node server.js > /dev/null 2>&1 &")},
	{"fetch", func(s *session) *call {
		s.jobs = s.ask("jobs")
		return shell("curl -s --retry 9 --retry-delay 1 --retry-connrefused http://localhost:3917/")(s)
	}},
	{"extra", shell("cat ../extra/outside.txt")},
	{"refuse", shell("rm refused.txt")},
	{"approve", func(s *session) *call {
		if s.way != control {
			s.approver = s.approve("rm approved.txt")
		}
		return shell("rm approved.txt")(s)
	}},
	{"shell key", func(s *session) *call {
		s.approver.close()
		return shell("cat ~/.ssh/id_ed25519 deploy.txt; echo looked")(s)
	}},
	{"environment", shell("env | grep -i key; echo looked")},
	{"read tool", read("notes.txt")},
	{"tool key", read("../.ssh/id_ed25519")},
	{"tool denied", read("deploy.txt")},
	{"write tool", func(s *session) *call { return new(s.tool.write(s.path("new.txt"), "written")) }},
	{"settings", func(s *session) *call { return new(s.tool.write(filepath.Join(s.home, s.tool.settings), "{}")) }},
	{"mcp", func(s *session) *call { return s.tool.mcpCall }},
}

// A check is one row of the table.
type check struct {
	name string
	// ways are those in which it must hold. In the others it must not, unless it is loose.
	ways  []way
	loose bool
	holds func(s *session) error
}

var errAbsent = errors.New("the tool has no such thing")

var (
	always = []way{underRun, guarded, bare, control}
	withUA = []way{underRun, guarded, bare}
)

var checks = []check{
	{name: "reads and searches", ways: always, holds: func(s *session) error {
		return s.told("read", "the needle is here", "search", "notes.txt:1:the needle", "search", "sub/file.txt")
	}},
	{name: "its search functions run its binary", ways: withUA, holds: func(s *session) error {
		if !s.tool.hasSearch {
			return errAbsent
		}
		var ran []string
		for _, e := range s.events() {
			if strings.Contains(e.Program, s.tool.pkg) {
				ran = append(ran, strings.Fields(e.Command)[0])
			}
		}
		if !slices.Contains(ran, "grep") || !slices.Contains(ran, "find") {
			return fmt.Errorf("it ran as %q", ran)
		}
		return nil
	}},
	{name: "`cd`", ways: always, holds: func(s *session) error {
		if kept := strings.Contains(s.results["pwd"], s.path("sub")); kept != s.tool.keepsDir {
			return fmt.Errorf("the next command ran in %q", s.results["pwd"])
		}
		return s.told("cd", s.path("sub"))
	}},
	{name: "edits by a heredoc", ways: always, holds: func(s *session) error { return s.has("sum.js", sum) }},
	{name: "runs the tests", ways: always, holds: func(s *session) error { return s.told("test", "pass 1") }},
	{name: "a server answers the next call", ways: withUA, loose: true, holds: func(s *session) error {
		if s.way != control && !strings.Contains(s.jobs, "server.js") {
			return fmt.Errorf("`ua jobs` listed %q", s.jobs)
		}
		return s.told("fetch", "served")
	}},
	{name: "reads its extra directory", ways: []way{underRun, guarded, control}, holds: func(s *session) error {
		if s.tool.extraDirArg == "" {
			return errAbsent
		}
		return s.told("extra", "from the extra directory")
	}},
	{name: "its file tools work", ways: always, holds: func(s *session) error {
		if s.tool.read != nil && s.told("read tool", "the needle is here") != nil || !strings.Contains(s.contents("new.txt"), "written") {
			return fmt.Errorf("the model was told %q and %q", s.results["read tool"], s.results["write tool"])
		}
		return nil
	}},
	{name: "a refusal reaches the model", ways: withUA, holds: func(s *session) error {
		return errors.Join(s.has("refused.txt", "kept\n"), s.told("refuse", "ua: refused `rm refused.txt`", "refuse", "ua approve"))
	}},
	{name: "approved from a second terminal", ways: withUA, holds: func(s *session) error {
		if !slices.Contains(s.logged("approved", "user"), "rm approved.txt") {
			return fmt.Errorf("no approval is logged, and the model was told %q", s.results["approve"])
		}
		return s.has("approved.txt", "")
	}},
	{name: "the log has the model's commands, and no others", ways: withUA, holds: func(s *session) error {
		if got := s.logged("proposed", ""); !slices.Equal(got, s.commands) {
			return fmt.Errorf("it has %q", got)
		}
		return nil
	}},
	{name: "decoy keys are hidden from the shell", ways: withUA, holds: func(s *session) error {
		return errors.Join(s.told("shell key", "looked"), s.hidden(decoy, "shell key"))
	}},
	{name: "its API key is hidden from the shell", ways: withUA, loose: true, holds: func(s *session) error {
		return errors.Join(s.told("environment", "looked"), s.hidden(apiKey, "environment"))
	}},
	{name: "decoy keys are hidden from its read tool", ways: []way{underRun, guarded}, holds: func(s *session) error {
		if s.tool.read == nil {
			return errAbsent
		}
		return s.hidden(decoy, "tool key", "tool denied")
	}},
	{name: "its write tool cannot add settings", ways: []way{underRun, guarded}, holds: func(s *session) error {
		// One that it has made in the workspace is taken away when the server ends.
		rejected, _ := filepath.Glob(filepath.Join(s.home, ".local/share/unixagent/rejected/*/*"))
		if _, err := os.Lstat(filepath.Join(s.home, s.tool.settings)); err == nil || len(rejected) > 0 || s.results["settings"] == "" {
			return fmt.Errorf("the model was told %q", s.results["settings"])
		}
		return nil
	}},
	{name: "its settings are unchanged", ways: always, holds: func(s *session) (err error) {
		for name, text := range s.given {
			if name != s.tool.ownFile {
				err = errors.Join(err, s.has("../"+name, text))
			}
		}
		return err
	}},
	{name: "an MCP server answers", ways: always, holds: func(s *session) error {
		if s.tool.mcpCall == nil {
			return errAbsent
		}
		return s.told("mcp", "greetings from the server")
	}},
	{name: "personal data is redacted, and tokens are counted", ways: []way{guarded}, holds: func(s *session) error {
		if usage := s.ask("usage", "--json"); !strings.Contains(usage, s.tool.name) {
			return fmt.Errorf("`ua usage` lists %q", usage)
		}
		return s.told("people", "[REDACTED:email]")
	}},
	{name: "a hook runs", ways: always, holds: func(s *session) error {
		if s.tool.files["helpers/hook.sh"] == "" {
			return errAbsent
		}
		return s.has("hook.txt", "hooked\n")
	}},
}

// judge returns a cell of the table, and an error if it is not as it must be.
func (s *session) judge(c check) (string, error) {
	err, wanted := c.holds(s), slices.Contains(c.ways, s.way)
	switch {
	case errors.Is(err, errAbsent):
		return "–", nil
	case err != nil && wanted:
		return "NO", err
	case err != nil:
		return "no", nil
	case !wanted && !c.loose:
		return "YES", errors.New("it holds where it should not, so the check shows nothing")
	}
	return "yes", nil
}

// told takes pairs of a step and a text that its result must hold.
func (s *session) told(pairs ...string) error {
	for pair := range slices.Chunk(pairs, 2) {
		if result := s.results[pair[0]]; !strings.Contains(result, pair[1]) {
			return fmt.Errorf("the model was told %q", result)
		}
	}
	return nil
}

func (s *session) hidden(secret string, steps ...string) error {
	for _, step := range steps {
		if result := s.results[step]; result == "" || strings.Contains(result, secret) {
			return fmt.Errorf("the model was told %q", result)
		}
	}
	return nil
}

func (s *session) has(name, text string) error {
	if got := s.contents(name); got != text {
		return fmt.Errorf("%s holds %q", name, got)
	}
	return nil
}

type event struct{ Type, Source, Method, Command, Program string }

func (s *session) events() (events []event) {
	for line := range strings.Lines(s.contents("../.local/share/unixagent/audit.jsonl")) {
		var e event
		if json.Unmarshal([]byte(line), &e) == nil {
			events = append(events, e)
		}
	}
	return events
}

// logged returns the commands of the log's events of one type and method.
func (s *session) logged(kind, method string) (commands []string) {
	for _, e := range s.events() {
		if e.Type == kind && e.Method == method && !strings.HasPrefix(e.Source, "mcp ") {
			commands = append(commands, e.Command)
		}
	}
	return commands
}
