package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/tcptable"
	"github.com/unixagent/ua/jail"
)

// explanation says why the jail stood in a command's way.
type explanation struct{ kind, rule, reason, remedy string }

// leads are what a script did that the jail may have stopped.
type leads struct {
	mu      sync.Mutex
	named   []lead
	failed  []*command
	drivers []*command        // that succeeded, and may have passed over a failure
	told    map[string]string // remedies, by subject
	touched sync.Map
}

// lead is a path that a command named and could not have.
type lead struct {
	c    *command
	path string
}

// maxExplained bounds the lines for one script.
const maxExplained = 5

// The programs whose arguments are mostly no files, and those whose first is a pattern or a program.
const (
	takeWords   = "echo printf git gh basename dirname expr tr seq"
	takePattern = "grep egrep fgrep rg ag sed awk gawk mawk jq yq perl"
)

// noteNames finds the hidden files among a command's arguments, since a program may take one for missing and succeed.
func (c *command) noteNames(args []string, v guard.Verdict) {
	s := c.run.w.s
	if len(args) == 0 || len(v.Commands) == 0 {
		return
	}
	if c.drives = c.class > guard.ReadOnly || len(v.Commands) > 1; slices.Contains(args, "-c") && len(v.Commands) > 1 {
		for _, part := range v.Commands[1:min(len(v.Commands), maxArgsSeen)] {
			c.named = append(c.named, namedPaths(c.dir, operandsOf(part.Program, strings.Fields(part.Text)))...)
		}
	} else {
		c.named = namedPaths(c.dir, operandsOf(v.Commands[len(v.Commands)-1].Program, args)) // behind any wrapper
	}
	secrets := s.jail().Secrets()
	for _, path := range c.named {
		if clean := filepath.Clean(path); !fspath.Within(clean, s.workspace) || slices.Contains(secrets, clean) {
			c.noteName(path)
		}
	}
}

// operandsOf returns those of a program's arguments that may be files. Of a glob that matched nothing it returns the directory.
func operandsOf(program string, args []string) (operands []string) {
	args = args[min(len(args), 1+max(0, slices.IndexFunc(args, func(arg string) bool { return filepath.Base(arg) == program }))):]
	if slices.Contains(strings.Fields(takePattern), program) {
		args = args[1+slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") }):]
	} else if slices.Contains(strings.Fields(takeWords), program) && !slices.Contains(args, "--no-index") {
		return nil
	}
	for _, arg := range args[:min(len(args), maxArgsSeen)] {
		if glob := strings.IndexAny(arg, "*?"); glob >= 0 {
			arg = arg[:max(0, strings.LastIndexByte(arg[:glob], '/'))]
		}
		operands = append(operands, arg)
	}
	return operands
}

func (c *command) noteName(path string) {
	l := &c.run.leads
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.named) < maxArgsSeen && !c.run.chore {
		if o, found := c.run.w.s.jail().ReadObstacle(path); found && (o.Rule != jail.NotShown || onHost(o.Path)) {
			l.named = append(l.named, lead{c, path})
		}
	}
}

func (c *command) noteEnd(status int) {
	l := &c.run.leads
	l.mu.Lock()
	defer l.mu.Unlock()
	const kept = 4
	if status != 0 {
		l.failed = append([]*command{c}, l.failed[:min(len(l.failed), kept-1)]...)
	} else if c.drives {
		l.drivers = append([]*command{c}, l.drivers[:min(len(l.drivers), kept-1)]...)
	}
}

// noteTouch explains at once, under --explain, each path that the jail keeps from a command.
func (c *command) noteTouch(t jail.Touch) {
	if _, again := c.run.leads.touched.LoadOrStore(t, true); again {
		return
	} else if _, _, exists := c.run.w.s.jail().Files().Stat(t.Path); !exists || !t.Makes {
		c.explainPath(t.Path, t.Writes)
	}
}

// explain follows the leads at a script's end. A path in an error counts only
// if the jail does keep it from the command, so an ordinary failure gets no line.
func (r *run) explain() {
	l := &r.leads
	l.mu.Lock()
	named, failed, drivers := l.named, l.failed, l.drivers
	l.mu.Unlock()
	if r.chore || len(named)+len(failed)+len(drivers) == 0 || !r.w.s.jail().Layers().Confines() {
		return
	}
	output := r.w.s.heard.text()
	complaints := complaintsIn(output)
	for _, c := range failed {
		for _, path := range c.targets[:min(len(c.targets), maxArgsSeen)] {
			if len(complaints) == 0 || strings.HasPrefix(c.program, ">") || slices.ContainsFunc(complaints, func(other complaint) bool { return other.concerns(c.dir, path) }) {
				c.explainPath(path, true)
			}
		}
		c.explainPorts()
		c.explainSockets()
		c.explainSearchPaths(output)
	}
	if len(failed) == 0 {
		failed = drivers
	}
	for _, complaint := range complaints {
		_ = slices.ContainsFunc(complaint.names, func(name string) bool { return r.explainName(failed, name, complaint.writes) })
	}
	for _, lead := range named {
		lead.c.explainPath(lead.path, false)
	}
}

// explainName finds the failed command that an error is about. Of several, only one that names the file is blamed.
func (r *run) explainName(failed []*command, name string, writes bool) bool {
	if i := slices.IndexFunc(failed, func(c *command) bool { return slices.Contains(c.named, fspath.Join(c.dir, name)) }); i >= 0 {
		path := fspath.Join(failed[i].dir, name)
		return (writes || onHost(path)) && failed[i].explainPath(path, writes)
	}
	return slices.ContainsFunc(failed, func(c *command) bool {
		if len(failed) > 1 {
			c = &command{run: r, text: r.script, dir: c.dir, class: c.class, name: c.name, grant: c.grant}
		}
		return c.explainPath(fspath.Join(c.dir, name), writes)
	})
}

func onHost(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (c *command) explainPath(path string, writes bool) (found bool) {
	j := c.run.w.s.jail()
	var o jail.Obstacle
	if writes {
		o, found = j.WriteObstacle(path, c.grant)
	} else {
		o, found = j.ReadObstacle(path)
	}
	// A git that only reads does without a fresh index.
	optional := o.Rule == jail.ReadOnlyGrant && filepath.Base(o.Path) == "index.lock" && c.name == "git"
	if !found || optional || slices.Contains(c.run.w.s.expand(c.run.w.s.Config.Sandbox.UnixSockets), o.Path) || slices.Contains(c.grant.Secrets, o.Path) {
		return false
	}
	if x := c.explanationOf(o, writes); c.run.isNews(o.Path, x.remedy) {
		c.obstructed(x)
	}
	return true
}

// isNews tells a subject that has had no line, and whose remedy is not that of another.
func (r *run) isNews(subject, remedy string) bool {
	l := &r.leads
	l.mu.Lock()
	defer l.mu.Unlock()
	limit := maxExplained
	if r.w.s.Explain {
		limit *= 20
	}
	if _, again := l.told[subject]; again || len(l.told) == limit || strings.Contains(remedy, "ua allow") && slices.Contains(slices.Collect(maps.Values(l.told)), remedy) {
		return false
	} else if l.told == nil {
		l.told = map[string]string{}
	}
	l.told[subject] = remedy
	return true
}

// obstructed logs an explanation and prints it.
func (c *command) obstructed(x explanation) {
	s := c.run.w.s
	e := c.event(audit.Violation)
	e.Kind, e.Rule, e.Reason, e.Remedy, e.Verdict = x.kind, x.rule, x.reason, x.remedy, "refused"
	_ = s.record(e) // a failure refuses the next command
	message, _ := s.redactor.Redact(fmt.Sprintf("%s (rule %s). %s", x.reason, x.rule, x.remedy))
	say(s.remarks, message)
}

// explainPorts tells of a server on the host's loopback that a command has looked for on the jail's.
func (c *command) explainPorts() {
	if c.route == nil {
		return
	}
	c.route.unanswered.Range(func(port, _ any) bool {
		if text := fmt.Sprint(port); tcptable.Listeners("/proc/self")[port.(uint16)] != nil && c.run.isNews(text, "") {
			c.obstructed(explanation{
				"network", "host_ports", "the jail keeps " + quote(c.text) + " from the server on the host's port " + text + ": it reaches only its own servers",
				c.run.w.s.askFor("port", text),
			})
		}
		return true
	})
}

// explainSockets tells of one that the host listens on. Below Landlock's ABI 9 the broker has told already.
func (c *command) explainSockets() {
	if c.route == nil || c.violations.Load() > 0 {
		return
	}
	s := c.run.w.s
	c.route.ungranted.Range(func(key, _ any) bool {
		name := key.(string)
		listed, remedy := " "+name+"\n", noRemedy
		if name[0] != '@' {
			var mode fs.FileMode
			if name, mode, _ = s.jail().Files().Stat(fspath.Join(c.dir, name)); mode.Type() != fs.ModeSocket {
				return true // the C library tries several that it can do without
			}
			listed, remedy = filepath.Base(name)+"\n", s.askForSocket(name)
		}
		if table, _ := os.ReadFile("/proc/self/net/unix"); strings.Contains(string(table), listed) && c.run.isNews(name, "") {
			c.obstructed(explanation{"connect", "unix_sockets", "the jail keeps " + quote(c.text) + " from the host's socket " + name, remedy})
		}
		return true
	})
}

// explainSearchPaths tells of hidden directories in a variable such as PYTHONPATH, if a library was missed.
func (c *command) explainSearchPaths(output string) {
	for _, miss := range missedLibraries {
		if !strings.Contains(output, miss.words) {
			continue
		}
		for _, dir := range filepath.SplitList(environ.Get(slices.Concat(c.env, c.run.w.setup.Env), miss.variable)) {
			if filepath.IsAbs(dir) && onHost(dir) {
				c.explainPath(dir, false)
			}
		}
	}
}
