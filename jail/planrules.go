package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/fspath"
)

// Holder is what enforces a file rule.
type Holder string

// The holders, as `ua doctor --json` names them.
const (
	ByNothing Holder = "none"   // it allows, or the jail refuses all of it anyway
	ByMounts  Holder = "mounts" // at no cost
	ByFUSE    Holder = "fuse"
	// BySupervisor stands for mounts, with Landlock, in a jail that has none.
	BySupervisor Holder = "supervisor"
)

// HeldRule is a file rule with its links resolved, and what enforces it.
type HeldRule struct {
	filerule.Rule
	By Holder
}

// ruled is how a jail enforces the file rules.
type ruled struct {
	policy filerule.Policy
	held   []HeldRule
	// served is the first rule that needs FUSE, and why. Then FUSE holds all of them in the workspace.
	served *unheld
	points []point
}

// unheld is a rule that mounts cannot hold.
type unheld struct{ source, why string }

func (u unheld) refusal(format string, args ...any) error {
	return fmt.Errorf("refusing to run: cannot enforce the file rule at %s: %s. %s", u.source, u.why, fmt.Sprintf(format, args...))
}

// checkRulesCanHold refuses a jail that has neither mounts nor what stands in for them.
func (j *Jail) checkRulesCanHold(policy filerule.Policy) error {
	for r := range policy.Restricting() {
		if j.mode == Off {
			return unheld{r.Source, "the jail is off"}.refusal("Turn it on with sandbox.enabled and sandbox.mode, or remove the rule.")
		} else if j.layers.Seatbelt() {
			return unheld{r.Source, "file rules need Linux"}.refusal("Remove the rule, or use sandbox.denied_paths.")
		} else if !j.layers.Namespaces && (!j.layers.OnHost() || j.layers.Landlock == 0) {
			return unheld{r.Source, "there are no user namespaces"}.refusal("Remove the rule, or enable them.\n%s", namespaceRemedy)
		}
	}
	return nil
}

// addRules runs when all that the jail shows is known, so nothing can undo it.
func (p *planner) addRules() error {
	r := &p.ruled
	r.policy = p.resolveRules()
	for _, list := range r.policy {
		for i, rule := range list {
			if err := p.findHolder(rule, list[:i]); err != nil {
				return err
			}
		}
	}
	for _, rule := range slices.Concat(r.policy...) {
		r.held = append(r.held, HeldRule{rule, p.holderOf(rule)})
	}
	if p.addRuleMounts(); p.spec.unmounted {
		return p.checkRulesUnmounted()
	}
	return nil
}

// checkRulesUnmounted refuses the rules that could be got around without mounts. The
// supervisor makes every change itself, but only Landlock keeps a file from being read.
func (p *planner) checkRulesUnmounted() error {
	refuse := func(source, why, remedy string) error {
		return unheld{source, why}.refusal("%s, or enable user namespaces.\n%s", remedy, namespaceRemedy)
	}
	if u := p.ruled.served; u != nil {
		return refuse(u.source, u.why+", so it needs FUSE, and that needs user namespaces", "Change the rule")
	}
	for rule := range p.ruled.policy.Restricting() {
		for _, pattern := range rule.Patterns {
			if p.spec.SharedTmp && pattern.Touches("/dev/shm") {
				return refuse(rule.Source, "without user namespaces commands have the host's /dev/shm", `Set sandbox.tmp = "private"`)
			} else if rule.Ops&filerule.Read != 0 && p.canBeRaced(pattern.Base) {
				return refuse(rule.Source, "without user namespaces a hostile program could race the check that hides "+pattern.String(), "Name it in sandbox.denied_paths if that is enough")
			}
		}
	}
	for _, at := range p.ruled.points {
		if f := p.resolve(at.path); at.guard.Kind == mask && (f.dir || !f.exists) {
			return refuse(at.source, "without user namespaces only a file that exists can be hidden whole in "+filepath.Dir(at.path), "Name it in sandbox.denied_paths if that is enough")
		}
	}
	return nil
}

// canBeRaced tells a path at or below one of the host's that Landlock leaves writable, and so readable.
func (p *planner) canBeRaced(path string) bool {
	for _, e := range p.layout {
		if e.Kind == bind && e.Source == e.Path && e.Writer != never && fspath.Within(path, e.Path) {
			return true
		}
	}
	return false
}

func (p *planner) findHolder(rule filerule.Rule, above []filerule.Rule) error {
	for _, pattern := range rule.Patterns {
		// A command could have closed a directory, to keep a link in it from being seen.
		if _, err := os.Lstat(pattern.Base); errors.Is(err, fs.ErrPermission) && rule.Action != filerule.Allow && p.exposes(pattern.Base) {
			return unheld{rule.Source, "ua may not look at " + pattern.Base}.refusal("Give yourself access to the directories above it.")
		}
		switch u := (unheld{rule.Source, p.whyNoMount(rule, pattern, above)}); {
		case u.why == "":
		case p.mattersOutside(rule, pattern):
			return u.refusal("FUSE serves only the workspace, so outside it a rule must deny everything, or every change, on a path that exists and has no wildcard. " +
				"Change it to that, or make its path relative to the workspace.")
		case p.ruled.served == nil:
			p.ruled.served = &u
		}
	}
	return nil
}

// resolveRules follows the links in each pattern's base, and pins them. An allow
// rule follows none that a command could have made, which would widen it.
func (p *planner) resolveRules() (policy filerule.Policy) {
	for _, list := range p.spec.Files {
		list = slices.Clone(list)
		for i, rule := range list {
			list[i].Patterns = nil
			for _, pattern := range rule.Patterns {
				if rule.Action != filerule.Allow {
					pattern.Base = p.fix(pattern.Base).path
				} else if f := p.resolve(pattern.Base); !slices.ContainsFunc(f.links, func(l link) bool { return p.exposes(l.path) }) {
					pattern.Base = f.path
				}
				list[i].Patterns = append(list[i].Patterns, pattern)
			}
		}
		policy = append(policy, list)
	}
	return policy
}

// windows returns the host's paths under which the jail lets a command do something that a rule is about.
func (p *planner) windows(rule filerule.Rule, pattern filerule.Pattern) (paths []string) {
	for _, e := range p.layout {
		shows := e.Source == e.Path && (e.Kind == bind || e.Kind == device) || e.Path == hostTmpDir
		path := e.Source
		if e.Kind == text {
			shows, path = true, e.Path
		}
		if !shows || e.Writer == never && rule.Ops&filerule.Read == 0 || !pattern.Touches(path) {
			continue
		}
		if fspath.Within(path, pattern.Base) {
			paths = append(paths, path)
		} else if p.base(pattern.Base).Path == e.Path || e.Path == hostTmpDir {
			paths = append(paths, pattern.Base)
		}
	}
	return paths
}

func (p *planner) mattersOutside(rule filerule.Rule, pattern filerule.Pattern) bool {
	return slices.ContainsFunc(p.windows(rule, pattern), func(path string) bool { return !fspath.Within(path, p.spec.Workspace) })
}

// whyNoMount is empty if mounts do exactly what a rule says of one pattern.
func (p *planner) whyNoMount(rule filerule.Rule, pattern filerule.Pattern, above []filerule.Rule) string {
	switch base := pattern.Base; {
	case rule.Action == filerule.Allow || len(p.windows(rule, pattern)) == 0:
		return ""
	case pattern.Glob != "":
		return pattern.String() + " has a wildcard"
	case !p.resolve(base).exists && p.exposes(base):
		return base + " does not exist"
	}
	points := []string{pattern.Base}
	for _, earlier := range above {
		for _, other := range earlier.Patterns {
			switch f := p.resolve(other.Base); {
			case earlier.Action == filerule.Deny || earlier.Ops&rule.Ops == 0 || !other.Touches(pattern.Base):
			case other.Glob != "" && !other.Covers(pattern.Base):
				return fmt.Sprintf("the rule at %s makes an exception with a wildcard", earlier.Source)
			case !fspath.Within(other.Base, pattern.Base):
			case !f.exists || len(f.links) > 0:
				return fmt.Sprintf("the rule at %s makes an exception for %s, which does not exist or has a link in it", earlier.Source, other.Base)
			default:
				points = append(points, other.Base)
			}
		}
	}
	for _, path := range points {
		if _, exact := p.ruled.at(path); exact {
			continue
		} else if rule.Action != filerule.Deny {
			return "no mount can " + rule.Action.String()
		}
		return "only some operations on " + path + " are denied"
	}
	return ""
}

func (p *planner) holderOf(rule filerule.Rule) Holder {
	by := ByNothing
	for _, pattern := range rule.Patterns {
		switch {
		case rule.Action == filerule.Allow || len(p.windows(rule, pattern)) == 0:
		case p.ruled.served != nil && !p.mattersOutside(rule, pattern):
			return ByFUSE
		case p.spec.unmounted:
			by = BySupervisor
		default:
			by = ByMounts
		}
	}
	return by
}

// FileRules tells how each file rule is enforced.
func (j *Jail) FileRules() []HeldRule { return j.planned().ruled.held }

// Serves tells a path of the jail's, with its links resolved, that is the host's by way of FUSE.
func (j *Jail) Serves(path string) bool {
	p := j.planned()
	return p.ruled.served != nil && fspath.Within(path, p.spec.Workspace) && p.shows(path)
}

// ruleTouches tells a directory that a file rule may restrict something in.
func (p *planner) ruleTouches(dir string) bool {
	for rule := range p.spec.Files.Restricting() {
		for _, pattern := range rule.Patterns {
			if pattern.Base = p.resolve(pattern.Base).path; pattern.Touches(dir) {
				return true
			}
		}
	}
	return false
}

// inHostTmp returns where --host shows a path of the host's /tmp.
func (p *planner) inHostTmp(path string) (_ string, shown bool) {
	tmp := p.layout[hostTmpDir].Source
	return filepath.Join(hostTmpDir, strings.TrimPrefix(path, tmp)), fspath.Within(path, tmp)
}
