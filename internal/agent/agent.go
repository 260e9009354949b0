// Package agent knows how agent tools are started, where they keep their state
// and which of their files name programs. Only the command line and the user's
// own settings can widen what a tool gets; a workspace's never do.
package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
)

// Launch is how the user has started a tool. Its paths are absolute.
type Launch struct {
	Program        string
	Args, Env      []string
	Home           string
	Workspace, Dir string
	Shell          string // ua under the name bash
	Front          Front  // nil without the model gateway
}

// Plan is how to start it so that its commands arrive in ua.
type Plan struct {
	Name      string
	Known     bool
	Args      []string
	Env       []string // to set
	Keys      []string // patterns for the variables that only the tool keeps
	Wanted    []string // variables that its settings use, which it keeps even if they look secret
	Workspace string
	TakesSh   bool // a model's command may go to sh

	Dirs    []string // to work in, beside the workspace
	Install []string // its program's files
	State   []string // directories that it may write
	Private []string // directories that it gets empty, for this run alone
	Fixed   []string // what it may never write
	Routine []string // what it tries to write at every start, and does without
	Scraps  []string // what it may make in a Fixed directory, for this run alone
	Mixed   []string // files that it may replace, if Check agrees
	Shown   []string // what its hooks and MCP servers need
	// Own are the shells that it starts for the user's hooks and servers, each as
	// its flag, a space and its script. A model's command cannot take that form, or has one of the Marks.
	Own   []string
	Marks []string // variables
	// Override is the text of a file at OverridePath, if it needs one.
	Override string
	// StandIns take the place of keys, and Texts that of the files which hold one. Two providers
	// may share a key, so KeyVariables has the stand-ins by name too.
	StandIns, KeyVariables, Texts map[string]string
	// Helpers are the programs, and the scripts for sh, that it may start by itself.
	Helpers []string
	Notices []string
}

// OverridePath is where a tool finds the settings that turn its sandbox off, or name the gateway.
const OverridePath = "/run/ua/tool-settings.json"

// Prepare reads the user's settings for a tool, and changes nothing.
func Prepare(l Launch) (Plan, error) {
	resolved, err := filepath.EvalSymlinks(l.Program)
	if err != nil {
		return Plan{}, err
	}
	t, skip := identify(l, resolved)
	p := planner{tool: t, Launch: l}
	p.plan = Plan{
		Name: cmp.Or(t.name, filepath.Base(l.Program)), Known: t.name != "", Keys: slices.Clone(t.keys), TakesSh: t.takesSh,
		Marks: t.commandMarks, Workspace: l.Workspace, Helpers: strings.Fields(helpers),
		Install: []string{installOf(resolved)},
		State:   p.paths(t.state), Private: p.paths(t.private), Fixed: p.paths(t.fixed), Routine: p.paths(t.routine), Scraps: p.paths(t.scraps),
	}
	for _, variable := range slices.Concat(everyTool, t.env) {
		name, value, _ := strings.Cut(variable, "=")
		p.plan.Env = append(p.plan.Env, name+"="+p.expand(value))
	}
	p.plan.Env = append(p.plan.Env, "PATH="+strings.TrimSuffix(filepath.Dir(l.Shell)+":"+environ.Get(l.Env, "PATH"), ":"))
	p.plan.Args = slices.Concat(l.Args[:skip], p.readArgs(l.Args[skip:]))
	p.addMixed()
	for _, file := range slices.Concat(p.paths(t.settings), p.plan.Mixed) {
		p.readSettings(file, true)
	}
	p.readProjectSettings()
	if p.fixPrograms(); l.Front != nil {
		err = p.pointAtGateway(skip)
	}
	return p.plan, err
}

// Relocate names the shell, the override and the directories among the tool's variables by where its jail has them.
func (p *Plan) Relocate(locate func(path string) string) {
	for i, variable := range p.Env {
		name, value, _ := strings.Cut(variable, "=")
		path, _, _ := strings.Cut(value, ":") // of a PATH, the first is ours
		for _, moved := range []string{path, filepath.Dir(path)} {
			if at := locate(moved); at != moved {
				p.Env[i] = name + "=" + at + value[len(moved):]
				break
			}
		}
	}
	if i := slices.Index(p.Args, OverridePath); i >= 0 {
		p.Args[i] = locate(OverridePath)
	}
}

// identify also returns how many arguments belong to a launcher such as npx.
func identify(l Launch, resolved string) (t tool, skip int) {
	for _, t := range tools {
		if filepath.Base(l.Program) == t.name || strings.Contains(resolved, "/node_modules/"+t.pkg+"/") {
			return t, 0
		}
		i := slices.IndexFunc(l.Args, func(arg string) bool {
			return arg == t.name || arg == t.pkg || strings.HasPrefix(arg, t.pkg+"@") || strings.Contains(arg, "/node_modules/"+t.pkg+"/")
		})
		if i >= 0 && slices.Contains([]string{"npx", "bunx", "node", "env"}, filepath.Base(l.Program)) {
			return t, i + 1
		}
	}
	return other, 0
}

// installOf returns a program with the packages that it may load.
func installOf(program string) string {
	if before, _, found := strings.Cut(program, "/node_modules/"); found {
		return before + "/node_modules"
	}
	return program
}

// Runs tells whether a process is the tool's own, and not a hook or a server.
func (p Plan) Runs(exe string, args []string) bool {
	own := func(path string) bool {
		return fspath.WithinAny(path, p.Install) || strings.HasPrefix(filepath.Base(path), p.Name)
	}
	return own(exe) || slices.Contains([]string{"node", "nodejs", "bun"}, filepath.Base(exe)) && slices.ContainsFunc(args, own)
}

type planner struct {
	tool tool
	Launch
	plan Plan
}

func (p *planner) variable(name string) string {
	if value := environ.Get(p.Env, name); filepath.IsAbs(value) {
		return value
	}
	return ""
}

// expand replaces the leading ~ or $NAME of a text in the table.
func (p *planner) expand(text string) string {
	first, rest, _ := strings.Cut(text, "/")
	switch first {
	case "~", "$HOME", "${HOME}":
		first = p.Home
	case "$BASH":
		first = p.Shell
	case "$DIR":
		if first = p.expand(p.tool.dir); p.variable(p.tool.dirVariable[0]) != "" {
			first = filepath.Join(p.variable(p.tool.dirVariable[0]), p.tool.dirVariable[1])
		}
	case "$CONFIG":
		first = cmp.Or(p.variable("XDG_CONFIG_HOME"), p.Home+"/.config")
	case "$DATA":
		first = cmp.Or(p.variable("XDG_DATA_HOME"), p.Home+"/.local/share")
	case "$STATE":
		first = cmp.Or(p.variable("XDG_STATE_HOME"), p.Home+"/.local/state")
	default:
		return text
	}
	return filepath.Join(first, rest)
}

func (p *planner) paths(texts []string) (paths []string) {
	for _, text := range texts {
		if path := p.expand(text); strings.Contains(text, "*") {
			matches, _ := filepath.Glob(path)
			paths = append(paths, matches...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

func (p *planner) addMixed() {
	if p.tool.mixed == "" {
		return
	}
	path := p.expand(p.tool.mixed)
	if moved := p.variable(p.tool.dirVariable[0]); moved != "" {
		path = filepath.Join(moved, filepath.Base(path))
	}
	// A rename would put a file in the place of the user's link.
	if _, err := os.Readlink(path); err == nil && fspath.WithinAny(path, p.plan.State) {
		p.plan.Fixed = append(p.plan.Fixed, path)
		p.readSettings(path, true)
		return
	}
	p.plan.Mixed = []string{path}
}

// fixPrograms keeps the tool from changing a program among its state.
func (p *planner) fixPrograms() {
	for _, dir := range p.plan.State {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if slices.Contains(strings.Fields(".sh .js .mjs .cjs .ts .py"), filepath.Ext(e.Name())) {
				p.plan.Fixed = append(p.plan.Fixed, filepath.Join(dir, e.Name()))
			}
		}
	}
}

// readArgs returns the arguments with the tool's sandbox off, and notes the paths among them.
func (p *planner) readArgs(args []string) []string {
	t, own := p.tool, p.tool.args
	var kept []string
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return slices.Concat(own, kept, args[i:])
		}
		flag, value, joined := strings.Cut(args[i], "=")
		values := []string{value}
		if !joined {
			values = args[i+1:]
			if end := slices.IndexFunc(values, func(arg string) bool { return strings.HasPrefix(arg, "-") }); end >= 0 {
				values = values[:end]
			}
			if !t.manyDirs {
				values = values[:min(1, len(values))]
			}
		}
		mode := flag
		if (flag == "-c" || flag == "--config") && len(values) > 0 {
			mode, _, _ = strings.Cut(values[0], "=")
		}
		const off = "%s's own sandbox is off, whatever %s says: ua's jail takes its place"
		switch {
		case slices.Contains(t.sandboxModes, mode):
			if p.plan.Notices = append(p.plan.Notices, fmt.Sprintf(off, t.name, mode)); mode != flag && !joined {
				i++
			}
			continue
		case slices.Contains(t.sandboxFlags, flag):
			p.plan.Notices = append(p.plan.Notices, fmt.Sprintf(off, t.name, flag))
			if t.sandboxOff != "" {
				if kept = append(kept, flag, t.sandboxOff); !joined {
					i += len(values)
				}
			}
			continue
		case slices.Contains(t.worktreeFlags, flag):
			p.plan.Notices = append(p.plan.Notices, flag+" makes a work tree where the jail does not allow one; make it with `git worktree add`, and start there")
		case slices.Contains(t.dirFlags, flag):
			p.addDirs(values...)
		case slices.Contains(t.fileFlags, flag):
			for _, value := range values {
				p.readGiven(value)
			}
			if len(own) > 0 && flag == own[0] {
				if own = nil; p.Front != nil { // it takes only one
					break
				}
				p.plan.Notices = append(p.plan.Notices, fmt.Sprintf("ua cannot add to your own %s: leave %s's sandbox off there, since it cannot start inside the jail", flag, t.name))
			}
		}
		kept = append(kept, args[i])
	}
	return slices.Concat(own, kept)
}

// addDirs passes over what is no directory, such as a prompt that follows them.
func (p *planner) addDirs(names ...string) {
	for _, name := range names {
		path := filepath.Clean(fspath.Join(p.Dir, p.expand(name)))
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, os.ErrNotExist) && strings.Contains(name, ","):
			p.addDirs(strings.Split(name, ",")...)
		case err == nil && info.IsDir() && !fspath.Within(path, p.Workspace):
			p.plan.Dirs = append(p.plan.Dirs, path)
		}
	}
}
