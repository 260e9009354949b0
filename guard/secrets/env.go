package secrets

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// EnvRules adjusts what FilterEnv drops. Allow and Deny hold patterns for
// names, in the syntax of path.Match.
type EnvRules struct {
	// Allow keeps a variable that a built-in rule would drop.
	Allow []string
	// Deny drops a variable, whatever Allow says.
	Deny []string
	// Inject sets variables after the filtering, so no rule drops them.
	Inject map[string]string
}

// Dropped is a variable that FilterEnv left out.
type Dropped struct {
	Name string
	// Kind says why: "denied", "injection", "host_agent", "secret_name",
	// "incomplete", or the kind of secret that the value holds.
	Kind string
}

const (
	dropDenied     = "denied"
	dropInjection  = "injection"
	dropHostAgent  = "host_agent"
	dropSecretName = "secret_name"
	dropIncomplete = "incomplete"
)

// FilterEnv returns the entries of environ that a jailed command may see, in
// their order and followed by the injected ones, and a Redactor that knows the
// secrets among all of them, whether dropped, allowed or injected.
func FilterEnv(environ []string, rules EnvRules) (kept []string, dropped []Dropped, r *Redactor) {
	r = new(Redactor)
	kept, dropped = r.FilterEnv(environ, rules)
	return kept, dropped, r
}

// FilterEnv is the function of that name, for a Redactor that exists already.
func (r *Redactor) FilterEnv(environ []string, rules EnvRules) (kept []string, dropped []Dropped) {
	kept = make([]string, 0, len(environ)+len(rules.Inject))
	for _, entry := range environ {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || name == "" {
			continue
		}
		kind := r.learnVariable(name, value)
		switch _, injected := rules.Inject[name]; {
		case injected:
			continue
		case matchAny(rules.Deny, name):
			kind = dropDenied
			// What a user denies may be a secret, or only a setting.
			if len(value) >= 12 && !isWords(value) && !strings.ContainsAny(value, " /") {
				r.Add(kindEnvSecret, value)
			}
		case isInjection(name):
			// Only the exact name rescues these: "*" is meant for secrets.
			if kind = dropInjection; slices.Contains(rules.Allow, name) {
				kind = ""
			}
		case matchAny(rules.Allow, name):
			kind = ""
		case isHostAgent(name):
			kind = dropHostAgent
		}
		if kind == "" {
			kept = append(kept, entry)
		} else {
			dropped = append(dropped, Dropped{name, kind})
		}
	}
	kept, dropped = dropBrokenGitConfig(kept, dropped)
	for _, name := range slices.Sorted(maps.Keys(rules.Inject)) {
		r.learnVariable(name, rules.Inject[name])
		kept = append(kept, name+"="+rules.Inject[name])
	}
	return kept, dropped
}

// learnVariable remembers the secrets in a variable and returns why it is one,
// or "" if it is not.
func (r *Redactor) learnVariable(name, value string) (kind string) {
	if isEssential(name) {
		return ""
	}
	for _, s := range merge(scan(value)) {
		// A random part of a longer value is mostly a session's id or a directory.
		if s.kind == kindHighEntropy && s.end-s.start < len(value) {
			continue
		}
		if kind == "" {
			kind = s.kind
		}
		if secret := value[s.start:s.end]; !isCommon(secret) {
			r.Add(s.kind, secret)
		}
	}
	if !isSecretName(name) {
		return kind
	}
	if !isCommon(value) {
		r.Add(kindEnvSecret, value)
	}
	return dropSecretName
}

// dropBrokenGitConfig takes out GIT_CONFIG_COUNT if one of the variables that
// it counts is gone, because git would refuse to start.
func dropBrokenGitConfig(kept []string, dropped []Dropped) ([]string, []Dropped) {
	const count = "GIT_CONFIG_COUNT"
	if !slices.ContainsFunc(dropped, func(d Dropped) bool {
		return strings.HasPrefix(d.Name, "GIT_CONFIG_KEY_") || strings.HasPrefix(d.Name, "GIT_CONFIG_VALUE_")
	}) {
		return kept, dropped
	}
	rest := slices.DeleteFunc(kept, func(entry string) bool { return strings.HasPrefix(entry, count+"=") })
	if len(rest) < len(kept) {
		dropped = append(dropped, Dropped{count, dropIncomplete})
	}
	return rest, dropped
}

func matchAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}
