package supervisor

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/agent"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// Health is what this machine enforces, found by building a jail.
type Health struct {
	Mode        string     `json:"mode"`
	Namespaces  bool       `json:"namespaces"`
	LandlockABI int        `json:"landlock_abi"`
	Seccomp     bool       `json:"seccomp"`
	Limits      []Held     `json:"limits"`
	FileRules   []FileRule `json:"file_rules"`
	Workspace   string     `json:"workspace"`
	ConfigFiles []string   `json:"config_files"`
	AuditLog    string     `json:"audit_log"`
	AuditKey    string     `json:"audit_key"`
	Approval    string     `json:"approval_server,omitempty"`
	// Dropped are the variables that never enter the jail.
	Dropped []Dropped `json:"dropped_variables"`
	// Withheld are those that read-only commands do not get.
	Withheld []string `json:"withheld_variables"`
	Notices  []string `json:"notices"`
	// Weaker lists what this machine's jail gives up, for a cause that has a Remedy.
	Weaker    []string `json:"weaker,omitempty"`
	WeakerFor string   `json:"weaker_for,omitempty"`
	Remedy    string   `json:"remedy,omitempty"`
	// Tools has the lines that set each agent tool up.
	Tools   []agent.Setup `json:"tools"`
	Problem string        `json:"problem,omitempty"`
}

// Dropped is a variable's name and why it is dropped.
type Dropped struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// Held is a limit and what holds it.
type Held struct {
	Name  string `json:"name"`
	Key   string `json:"key"`
	Value int    `json:"value"` // 0 if it is off
	Unit  string `json:"unit"`
	// Mechanisms are among cgroup, rlimit, polling and timer. With none it is not enforced.
	Mechanisms []string `json:"mechanisms"`
	Note       string   `json:"note,omitempty"`
}

// FileRule is a [[file]] rule and what holds it.
type FileRule struct {
	Source     string      `json:"source"`
	Action     string      `json:"action"`
	Operations []string    `json:"operations"`
	Paths      []string    `json:"paths"`
	HeldBy     jail.Holder `json:"held_by"`
}

func (r FileRule) String() string {
	how := map[jail.Holder]string{jail.ByMounts: "by mounts", jail.ByFUSE: "by FUSE", jail.BySupervisor: "by the supervisor and Landlock", jail.ByNothing: "the jail allows none of that anyway"}[r.HeldBy]
	if r.Action == filerule.Allow.String() {
		how = "it only shadows the rules below it"
	}
	return fmt.Sprintf("%s %s on %s (%s): %s", r.Action, strings.Join(r.Operations, ", "), strings.Join(r.Paths, ", "), r.Source, how)
}

func (s *Session) held() (all []Held) {
	kernels := s.resourceLimits()
	for i, l := range append(kernels, s.commandLimit(), s.sessionLimit()) {
		h := Held{Name: l.name, Key: l.key, Value: l.value, Unit: l.unit, Mechanisms: []string{}}
		switch {
		case l.value == 0:
		case i < len(kernels):
			e := s.jail().Enforcement(jail.Limit(i))
			h.Mechanisms, h.Note = append(h.Mechanisms, e.Mechanisms...), e.Note
		default:
			h.Mechanisms = []string{"timer"}
		}
		all = append(all, h)
	}
	return all
}

// Examine builds a jail, starts a shell in it, and reports on both.
func Examine(o Options) Health {
	h := Health{
		Mode: modeName(modeOf(o.Config)), AuditLog: o.Config.Audit.Path,
		ConfigFiles: append([]string{}, o.Config.Files...), Dropped: []Dropped{}, Withheld: []string{}, Notices: []string{}, Limits: []Held{}, FileRules: []FileRule{},
	}
	log := auditlog.Of(o.Config)
	h.AuditKey, h.Approval = log.Source(), o.Config.Approval.Server
	for _, name := range slices.Sorted(maps.Keys(log.Collectors())) {
		if failure := log.Cursor(name).Error; failure != "" {
			h.Notices = append(h.Notices, "audit.export."+name+" is behind, and gets the lines when it is back: "+failure)
		}
	}
	self, _ := os.Executable()                                                       // the jail reports a failure
	link := filepath.Join(filepath.Dir(o.Config.DataDir), "unixagent-shell", "bash") // beside the data, which jails hide
	h.Tools = agent.Setups(agent.Launch{Env: os.Environ(), Home: o.Config.Home, Shell: link}, self)
	_, dropped, _ := secrets.FilterEnv(os.Environ(), o.Config.Env)
	for _, d := range dropped {
		h.Dropped = append(h.Dropped, Dropped(d))
	}
	if jail.OnWSL() {
		h.Notices = append(h.Notices, "this is WSL2: the jail keeps out Windows programs, and Windows drives but for the paths that you name")
	}
	if _, _, err := locate(o); err != nil {
		o.Host, h.Notices = true, append(h.Notices, err.Error())
	}
	if err := h.tryJail(o); err != nil {
		h.Problem = err.Error()
	}
	return h
}

func (h *Health) tryJail(o Options) error {
	s, err := Open(o)
	if err != nil {
		return err
	}
	defer s.Close()
	h.Mode = modeName(s.mode())
	h.Workspace, h.Withheld = s.workspace, append(h.Withheld, s.searchPaths()...)
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	w, err := s.startShell(wire.Setup{}, [3]*os.File{null, null, null}, "doctor")
	if err != nil {
		return err
	}
	if report := w.order(wire.Order{Kind: wire.Quit}); report.Status != 0 {
		return fmt.Errorf("the shell in the jail ended with status %d", report.Status)
	}
	layers := s.jail().Layers()
	h.Namespaces, h.LandlockABI, h.Seccomp = layers.Namespaces, layers.Landlock, layers.Seccomp
	if h.Weaker, h.Remedy = layers.Weaker(); h.Weaker != nil {
		h.WeakerFor = layers.WeakerFor()
	}
	h.Limits, h.Notices = s.held(), append(h.Notices, s.lastingNotices()...)
	for _, r := range s.jail().FileRules() {
		rule := FileRule{Source: r.Source, Action: r.Action.String(), Operations: strings.Split(r.Ops.String(), ", "), Paths: []string{}, HeldBy: r.By}
		for _, pattern := range r.Patterns {
			rule.Paths = append(rule.Paths, pattern.String())
		}
		h.FileRules = append(h.FileRules, rule)
	}
	h.Notices = append(h.Notices, s.jail().NotReused()...)
	return nil
}

// modeName is the config's.
func modeName(mode jail.Mode) string {
	if mode == jail.Whole {
		mode = jail.Strict
	}
	return string(mode)
}
