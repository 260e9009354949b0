package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/registry"
	"github.com/unixagent/ua/internal/signals"
)

// ProjectFile is a project's settings and policy, at the top of its workspace.
const ProjectFile = ".unixagent.toml"

// usersOwn are how the settings begin that no project can widen. They would let it run a
// program on the host, take the user's key, go unlogged, answer its own questions, or drop what undo has saved.
var usersOwn = []string{"sandbox.enabled", "sandbox.mode", "sandbox.allow_weaker", "llm.provider", "llm.base_url", "llm.api_key_cmd", "audit.", "serve.", "approval.server", "run.state_paths", "dlp.log_bodies",
	"sandbox.mach_services", "sandbox.lima_instance", "fuse.enable_command", "fuse.marker_file",
	"undo.enabled", "undo.keep_checkpoints", "undo.keep_calls", "undo.retain_days", "undo.max_total_mb", "undo.max_file_mb"}

// ForProject returns the config with a workspace's own file laid over it: all
// of it if the user trusts its contents, and else only what tightens.
func (c *Config) ForProject(workspace string) (*Config, error) {
	if workspace == "" || c.hasProject {
		return c, nil
	}
	d, err := readProject(workspace)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	record, err := c.trustRecord(c.trustPath(workspace))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	laid, withheld, err := c.lay(d, record.SHA256 == d.sum())
	if err != nil || len(withheld) == 0 {
		return laid, err
	}
	state := "is not trusted"
	if record.SHA256 != "" {
		state = "has changed since you trusted it"
	}
	laid.warnf("%s %s, so it can only tighten, and this has no effect: %s. Read the file, then run `ua trust` outside the jail.",
		filepath.Join(workspace, ProjectFile), state, strings.Join(withheld, ", "))
	return laid, nil
}

// readProject follows no link and waits on no pipe, since commands could have made either.
func readProject(workspace string) (*document, error) {
	path := filepath.Join(workspace, ProjectFile)
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, fmt.Errorf("%s is a link, which ua does not follow: put the file itself there", path)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a regular file: remove it", path))
	}
	return documentOf(f)
}

// lay also names what it has withheld for want of trust.
func (c *Config) lay(d *document, trusted bool) (_ *Config, withheld []string, err error) {
	laid := *c
	laid.hasProject, laid.limitFiles = true, map[string]string{}
	var p policy
	keys := laid.keys()
	for i, k := range keys {
		keys[i].set = func(n *node, name string) error {
			before := laid
			if err := k.set(n, name); err != nil {
				return err
			}
			switch laid.keepDenials(&before, name); {
			case laid.tightens(&before):
			case slices.ContainsFunc(usersOwn, func(own string) bool { return strings.HasPrefix(name, own) }):
				laid = before
				laid.warnf("%s: %s has no effect in a project's file: only %s can set it", n.source(), name, c.File)
			case !trusted:
				laid, withheld = before, append(withheld, name)
			}
			if laid.Sandbox.Limits != before.Sandbox.Limits || laid.LLM != before.LLM {
				laid.limitFiles[name] = *n.at.file
			}
			return nil
		}
	}
	if err := cmp.Or(decode(d.root, "", slices.Concat(keys, p.envKeys(), p.ruleKeys(c.Home))), p.refuseOutside()); err != nil {
		return nil, nil, err
	}
	laid.warnOfNoEffect(d.root)
	laid.warnOfClosedTargets(p.signals)
	laid.projectFiles, laid.Proofs = p.files, c.Proofs.With(p.proofs)
	laid.Env.Deny = slices.Concat(c.Env.Deny, p.deny)
	if trusted {
		laid.adopt(&p)
		return &laid, nil, nil
	}
	return &laid, append(withheld, laid.restrictBy(&p)...), nil
}

// keepDenials adds a project's denials to the user's.
func (c *Config) keepDenials(before *Config, name string) {
	switch s, old := &c.Sandbox, &before.Sandbox; name {
	case "sandbox.denied_paths":
		s.DeniedPaths = slices.Concat(old.DeniedPaths, s.DeniedPaths)
	case "sandbox.denied_domains":
		s.DeniedDomains = slices.Concat(old.DeniedDomains, s.DeniedDomains)
	case "sandbox.denied_networks":
		s.DeniedNetworks = slices.Concat(old.DeniedNetworks, s.DeniedNetworks)
	case "mcp.denied_tools":
		c.MCP.Denied = slices.Concat(before.MCP.Denied, c.MCP.Denied)
	case "mcp.ask_tools":
		c.MCP.Asked = slices.Concat(before.MCP.Asked, c.MCP.Asked)
	}
}

// tightens tells whether c permits nothing that before does not. It takes back
// each change that it knows to be a tightening, so any other one counts against it.
func (c *Config) tightens(before *Config) bool {
	rest := *c
	s, old, a, m := &rest.Sandbox, &before.Sandbox, &rest.Approval, &rest.LLM
	s.DeniedPaths, s.DeniedDomains, s.DeniedNetworks = old.DeniedPaths, old.DeniedDomains, old.DeniedNetworks
	later(&s.Enabled, old.Enabled, false, true)
	later(&s.Mode, old.Mode, "off", "permissive", "strict")
	later(&s.AllowWeaker, old.AllowWeaker, true, false)
	later(&s.Tmp, old.Tmp, "shared", "auto", "private")
	later(&s.Network, old.Network, "full", "proxy", "none")
	later(&s.Registries, old.Registries, "allow", "ask")
	later(&a.Default, before.Approval.Default, "auto", "confirm", "step")
	later(&a.RemoteReads, before.Approval.RemoteReads, true, false)
	later(&rest.Shell.BashFallback, before.Shell.BashFallback, true, false)
	if old.AllowedDomains == nil && s.AllowedDomains != nil && isSubset(s.AllowedDomains, registry.Forges()) {
		s.AllowedDomains = nil
	} else if s.AllowedDomains != nil && len(old.AllowedDomains) > 0 {
		fewer(&s.AllowedDomains, old.AllowedDomains)
	}
	fewer(&s.WritablePaths, old.WritablePaths)
	fewer(&s.ReadablePaths, old.ReadablePaths)
	fewer(&s.AllowedNetworks, old.AllowedNetworks)
	fewer(&s.Fetchers, old.Fetchers)
	fewer(&s.PublishedPorts, old.PublishedPorts)
	fewer(&s.HostPorts, old.HostPorts)
	fewer(&s.UnixSockets, old.UnixSockets)
	fewer(&a.Allow, before.Approval.Allow)
	fewer(&rest.Credentials.Allow, before.Credentials.Allow)
	fewer(&rest.Run.KeepEnv, before.Run.KeepEnv)
	lower(&s.ConnectionsPerMinute, old.ConnectionsPerMinute)
	lower(&s.ConnectionBurst, old.ConnectionBurst)
	lower(&s.Limits.MemoryMB, old.Limits.MemoryMB)
	lower(&s.Limits.Pids, old.Limits.Pids)
	lower(&s.Limits.CPUSeconds, old.Limits.CPUSeconds)
	lower(&s.Limits.DiskMBPerSec, old.Limits.DiskMBPerSec)
	lower(&s.Limits.CommandSecs, old.Limits.CommandSecs)
	lower(&s.Limits.SessionSecs, old.Limits.SessionSecs)
	lower(&m.MaxAgentIterations, before.LLM.MaxAgentIterations)
	lower(&m.MaxCommandsPerBatch, before.LLM.MaxCommandsPerBatch)
	lower(&m.CommandTimeoutSecs, before.LLM.CommandTimeoutSecs)
	lower(&m.PlanTimeoutSecs, before.LLM.PlanTimeoutSecs)
	lower(&m.TokenBudget, before.LLM.TokenBudget)
	rest.DLP.undoTightening(before.DLP)
	rest.MCP.undoTightening(before.MCP)
	return reflect.DeepEqual(&rest, before)
}

// later takes a change back if it goes forward in an order.
func later[T comparable](now *T, before T, order ...T) {
	if slices.Index(order, *now) > slices.Index(order, before) {
		*now = before
	}
}

func fewer[T comparable](now *[]T, before []T) {
	if isSubset(*now, before) {
		*now = before
	}
}

// lower is for a limit, where zero means none.
func lower(now *int, before int) {
	if *now != 0 && (*now < before || before == 0) {
		*now = before
	}
}

func isSubset[T comparable](part, whole []T) bool {
	return !slices.ContainsFunc(part, func(item T) bool { return !slices.Contains(whole, item) })
}

// adopt puts a trusted project's rules behind the user's own, and keeps them as a floor.
func (c *Config) adopt(p *policy) {
	c.Rules, c.Project = slices.Concat(c.user.rules, p.rules, c.user.otherwise), slices.Concat(p.rules, p.otherwise)
	c.Signals.Rules, c.Signals.Project = slices.Concat(c.user.signals, p.signals), p.signals
	c.Env.Allow = slices.Concat(c.Env.Allow, p.allow)
	c.inject(p.inject)
}

// restrictBy takes an untrusted project's rules as a floor, and names what that leaves out.
func (c *Config) restrictBy(p *policy) (withheld []string) {
	line := func(source string) string { return "the rule on line " + source[strings.LastIndexByte(source, ':')+1:] }
	c.Project = slices.Concat(p.rules, p.otherwise)
	for i, r := range c.Project {
		switch {
		case r.Class != nil && *r.Class != guard.Denied: // a higher class is a wider grant
			if c.Project[i].Class = nil; *r.Class > guard.BuildTest {
				c.Project[i].Action = guard.Ask
			}
			withheld = append(withheld, "the class of "+line(r.Source))
		case r.Action == guard.Run:
			withheld = append(withheld, line(r.Source))
		}
	}
	c.Signals.Project = slices.Clone(p.signals)
	for i, r := range p.signals {
		if r.Action == signals.Redirect { // it could turn a harmless signal into a fatal one
			c.Signals.Project[i].Action = signals.Audit
		}
		if r.Action == signals.Redirect || r.Action != signals.Deny && slices.Contains(r.Targets, signals.Session) {
			withheld = append(withheld, line(r.Source))
		}
	}
	if len(p.allow) > 0 {
		withheld = append(withheld, "env.allow")
	}
	if len(p.inject) > 0 {
		withheld = append(withheld, "env_inject")
	}
	return withheld
}
