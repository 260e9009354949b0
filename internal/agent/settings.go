package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/jsonc"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unixagent/ua/internal/fspath"
)

// object is a JSON object or a TOML table.
type object = map[string]any

// The keys in the tools' settings that matter here.
var (
	commandKeys   = strings.Fields("command args notify cwd apiKeyHelper plugin extensions")
	directoryKeys = strings.Fields("additionalDirectories writable_roots includeDirectories")
	variableKeys  = strings.Fields("env_key env_vars bearer_token_env_var")
)

// decode reads settings, which may have comments. Empty ones hold nothing.
func decode(path string, text []byte) (settings object, err error) {
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil || strings.TrimSpace(string(text)) == "" {
		return object{}, err
	}
	if filepath.Ext(path) == ".toml" {
		err = toml.Unmarshal(text, &settings)
	} else {
		err = json.Unmarshal(jsonc.ToJSON(text), &settings)
	}
	if settings == nil {
		settings = object{}
	}
	return settings, err
}

// readGiven reads what a flag gives: settings, or the name of a file or directory.
func (p *planner) readGiven(value string) {
	if settings, err := decode("", []byte(value)); err == nil {
		p.walk("", settings, true)
		return
	}
	path := fspath.Join(p.Dir, p.expand(value))
	if p.need(path, true); filepath.Ext(path) == ".json" {
		p.readSettings(path, true)
	}
}

// readProjectSettings keeps the tool from changing the programs that a project's hooks and servers run.
func (p *planner) readProjectSettings() {
	for _, path := range p.inProject(".mcp.json", ".claude/settings.json", ".claude/settings.local.json", ".gemini/settings.json", ".codex/config.toml", "opencode.json") {
		if p.plan.Known {
			p.readSettings(path, false)
		}
	}
}

func (p *planner) readSettings(path string, trusted bool) {
	text, err := os.ReadFile(path)
	var settings object
	if err == nil {
		settings, err = decode(path, text)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.plan.Notices = append(p.plan.Notices, fmt.Sprintf("cannot read %s, so the jail may lack what its hooks and MCP servers need: %v", path, err))
	}
	// Of the settings that a tool keeps for each project, only this one's count.
	if projects, ok := settings["projects"].(object); ok {
		settings["projects"] = []any{projects[p.Workspace], projects[p.Dir]}
	}
	p.walk("", settings, trusted)
}

func (p *planner) walk(key string, value any, trusted bool) {
	switch value := value.(type) {
	case object:
		p.readShell(value, trusted)
		for key, field := range value {
			p.walk(key, field, trusted)
		}
	case []any:
		for _, element := range value {
			p.walk(key, element, trusted)
		}
	case bool:
		if value && key != "" && key == p.tool.sandboxKey && p.plan.Override == "" {
			p.override()
		}
	case string:
		if slices.Contains(commandKeys, key) {
			p.readCommand(key, value, trusted)
		}
		if trusted {
			p.readWishes(key, value)
		}
	}
}

// override turns the sandbox off, unless that would displace an administrator's settings.
func (p *planner) override() {
	if _, err := os.Stat(cmp.Or(p.variable(p.tool.overrideVariable), "/etc/"+p.tool.name+"-cli/settings.json")); err == nil {
		p.plan.Notices = append(p.plan.Notices, fmt.Sprintf("turn %s off in %s's settings: its sandbox cannot start inside the jail", p.tool.sandboxKey, p.tool.name))
		return
	}
	p.plan.Override, p.plan.Env = p.tool.overrideText, append(p.plan.Env, p.tool.overrideVariable+"="+OverridePath)
}

// readShell notes a hook, or a server that is a shell's script.
func (p *planner) readShell(entry object, trusted bool) {
	words, _ := entry["command"].([]any)
	if args, ok := entry["args"].([]any); ok {
		words = args
	}
	hook, isText := entry["command"].(string)
	switch i := slices.IndexFunc(words, func(word any) bool { return word == "-c" || word == "-lc" }); {
	case !trusted:
	case i >= 0 && i+1 < len(words):
		p.plan.Own = append(p.plan.Own, fmt.Sprint(words[i], " ", words[i+1]))
	case isText && entry["type"] == "command" && p.tool.bashHooks:
		p.plan.Own = append(p.plan.Own, "-c "+hook)
	}
}

// readWishes notes the directories and variables that the user's settings name.
func (p *planner) readWishes(key, value string) {
	switch {
	case slices.Contains(directoryKeys, key):
		p.addDirs(value)
	case slices.Contains(variableKeys, key):
		p.plan.Keys = append(p.plan.Keys, value)
	case strings.Contains(value, "$") || strings.Contains(value, "{env:"):
		for _, found := range regexp.MustCompile(`(?:\$\{?|\{env:)(\w+)`).FindAllStringSubmatch(value, -1) {
			p.plan.Wanted = append(p.plan.Wanted, found[1])
		}
	}
}

func (p *planner) readCommand(key, command string, trusted bool) {
	if key != "args" {
		p.plan.Helpers = append(p.plan.Helpers, command, filepath.Base(command))
	}
	project := strings.NewReplacer(`"`, "", `'`, "", "file://", "", "$CLAUDE_PROJECT_DIR", p.Workspace, "${CLAUDE_PROJECT_DIR}", p.Workspace, "$GEMINI_PROJECT_DIR", p.Workspace)
	for _, word := range append(strings.Fields(project.Replace(command)), command) {
		if word = p.expand(word); strings.Contains(word, "/") || filepath.Ext(word) != "" {
			p.need(filepath.Clean(fspath.Join(p.Dir, word)), trusted)
		}
	}
}

// need shows a path that a hook or a server uses, and keeps the tool from changing a program there.
func (p *planner) need(path string, trusted bool) {
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	if isCode(info) {
		p.plan.Fixed = append(p.plan.Fixed, path)
	}
	// Any command could have made a file in the host's /tmp.
	passing := fspath.WithinAny(path, []string{"/tmp", "/dev", "/proc", "/run", "/var/tmp"}) && !fspath.Within(path, p.Home)
	if !trusted || passing || fspath.Within(path, p.Workspace) || fspath.WithinAny(path, p.plan.State) {
		return
	}
	if isCode(info) {
		p.plan.Shown = append(p.plan.Shown, p.packageOf(path))
	}
	p.plan.Shown = append(p.plan.Shown, path)
}

func isCode(info fs.FileInfo) bool {
	return info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || slices.Contains(strings.Fields(".sh .js .mjs .cjs .ts .py .rb .jar"), filepath.Ext(info.Name())))
}

// ProgramFiles returns the programs among a server's Args, with what they may load.
func ProgramFiles(l Launch) []string {
	p := planner{Launch: l}
	for _, arg := range l.Args {
		path := filepath.Clean(fspath.Join(l.Dir, arg))
		if info, err := os.Stat(path); err == nil && isCode(info) {
			p.need(path, true)
		}
	}
	return p.plan.Shown
}

// packageOf returns the directory with what a program may load.
func (p *planner) packageOf(program string) string {
	if root := installOf(program); root != program {
		return root
	}
	tooWide := func(dir string) bool {
		return fspath.Within(p.Home, dir) || slices.Contains([]string{".config", ".local", "share", ".cache"}, filepath.Base(dir))
	}
	dir := filepath.Dir(program)
	for above, steps := dir, 0; steps < 3 && !tooWide(above); above, steps = filepath.Dir(above), steps+1 {
		for _, mark := range []string{"package.json", "pyproject.toml", "pyvenv.cfg"} {
			if _, err := os.Stat(filepath.Join(above, mark)); err == nil {
				return above
			}
		}
	}
	if tooWide(dir) {
		return program
	}
	return dir
}
