package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/registry"
	"github.com/unixagent/ua/netproxy"
)

// reach is how far a command may go. Each includes those before it.
type reach uint8

const (
	nothing    reach = iota
	registries       // and the user's mirrors
	allowlist        // allowed_domains, allowed_networks, and what the user has approved
	anywhere
)

// pass is where one command may connect.
type pass struct {
	reach    reach
	approved []string // hosts that the user saw in its question
	only     string   // if set, the one domain that it may reach, since it holds that domain's token

	asking  sync.Mutex
	answers map[string]*netproxy.Refusal // by destination; nil for a yes
}

// maxDestinationsAsked bounds the questions of one command.
const maxDestinationsAsked = 20

// passFor is the one place where a verdict becomes a way out.
func (r *run) passFor(v guard.Verdict) (reach reach, approved []string) {
	if r.w.s.server != nil {
		return allowlist, nil
	}
	sandbox := r.w.s.Config.Sandbox
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range v.Commands {
		switch {
		case c.Class == guard.ReadOnly || r.chore:
		case sandbox.Network == "full":
			reach = anywhere
		// A client of the jail's loopback needs no yes, but loses nothing by having one.
		case c.Class == guard.Network, c.Rule == "loopback" && slices.Contains(r.ledger.Allow, guard.Network):
			reach, approved = max(reach, allowlist), append(approved, r.ledger.Seen(c)...)
		case c.Reach.Fetches || slices.Contains(sandbox.Fetchers, c.Program):
			reach = max(reach, registries)
		}
	}
	return reach, approved
}

// isRegistry tells a public registry or one of the user's mirrors. An empty
// allowlist means that nothing is allowed, so then none is.
func (r *route) isRegistry(d netproxy.Destination) bool {
	if domains := r.s.Config.Sandbox.AllowedDomains; domains != nil && len(domains) == 0 && r.s.server == nil {
		return false
	}
	if _, found := netproxy.Match(publicRegistries(), d); found {
		return true
	}
	addr, isAddress := d.Addr()
	return slices.ContainsFunc(r.s.trusted.settings().Mirrors, func(mirror netproxy.Destination) bool {
		if mirror == d || !isAddress || mirror.Port != d.Port {
			return mirror == d
		}
		// A program has found it in /etc/hosts. The name is the user's, so it may be looked up.
		addrs, _ := r.s.proxy().Resolve(r.ctx, mirror.Host)
		return slices.ContainsFunc(addrs, func(own netip.Addr) bool { return own.Unmap() == addr })
	})
}

var publicRegistries, forges = sync.OnceValue(registry.Public), sync.OnceValue(registry.Forges)

func (r *route) domains() []netproxy.Pattern {
	if domains := r.s.Config.Sandbox.AllowedDomains; domains != nil {
		return domains
	}
	return forges()
}

// lineAllowing returns the config line that adds a host. It repeats the others, since a list replaces the default.
func (r *route) lineAllowing(host string) string {
	entries, own := []string{strconv.Quote(host)}, r.domains()
	if !slices.ContainsFunc(forges(), func(p netproxy.Pattern) bool { return !slices.Contains(own, p) }) {
		entries = append(entries, strconv.Quote(config.DefaultDomains))
		own = slices.DeleteFunc(slices.Clone(own), func(p netproxy.Pattern) bool { return slices.Contains(forges(), p) })
	}
	for _, pattern := range own {
		entries = append(entries, strconv.Quote(pattern.String()))
	}
	return "sandbox.allowed_domains = [" + strings.Join(entries, ", ") + "]"
}

// listed returns the rule by which the command reaches a destination unasked, or "".
func (r *route) listed(d netproxy.Destination) (rule string) {
	sandbox := r.s.Config.Sandbox
	_, inDomains := netproxy.Match(r.domains(), d)
	addr, _ := d.Addr()
	if d.Host == "localhost" {
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	switch {
	case r.reach == anywhere:
		return "full"
	case r.reach == allowlist && inDomains:
		return "allowed_domains"
	case r.reach == allowlist && slices.ContainsFunc(sandbox.AllowedNetworks, func(n netip.Prefix) bool { return n.Contains(addr) }):
		return "allowed_networks"
	case r.reach != nothing && r.s.allowsHost(d):
		return "allowed_host"
	case r.wasApproved(d):
		return "approved"
	case r.s.server != nil && !r.s.server.Registries:
	case (r.reach == allowlist || r.reach == registries && sandbox.Registries == "allow") && r.isRegistry(d):
		return "registry"
	}
	return ""
}

// usualPorts are those of the protocols whose URLs need name none.
var usualPorts = []string{"443", "80", "22", "21", "873", "9418"}

// wasApproved tells a host that the user saw, on a port that they saw or would expect.
func (r *route) wasApproved(d netproxy.Destination) bool {
	numbers := strings.FieldsFunc(r.c.text, func(c rune) bool { return c < '0' || c > '9' })
	return slices.ContainsFunc(r.approved, func(seen string) bool {
		ports := slices.Concat(usualPorts, numbers)
		if host, port, err := net.SplitHostPort(seen); err == nil {
			seen, ports = host, []string{port}
		}
		host, _ := netproxy.CanonicalHost(seen)
		return host == d.Host && slices.Contains(ports, strconv.Itoa(int(d.Port)))
	})
}

func (r *route) permit(ctx context.Context, d netproxy.Destination) (string, error) {
	if r.only != "" && !strings.HasSuffix("."+d.Host, "."+r.only) {
		return "", &netproxy.Refusal{Rule: "credential", Reason: "it holds your login for " + r.only + ", which no other host may see. To use another server, set GH_HOST before you start ua"}
	}
	if rule := r.listed(d); rule != "" {
		return rule, nil
	}
	if r.s.server != nil {
		return "", r.s.server.refuseHost(d, r.isRegistry(d))
	} else if r.reach == nothing {
		return "", r.lacksGrant(d)
	}
	// One yes covers all the registries, since an install needs several.
	subject := d.String()
	if r.isRegistry(d) {
		subject = "the package registries"
	}
	r.asking.Lock()
	defer r.asking.Unlock()
	no, answered := r.answers[subject]
	if !answered {
		if no = r.ask(ctx, d, subject); len(r.answers) <= maxDestinationsAsked {
			r.answers[subject] = no
		}
	}
	if no != nil {
		return "", no
	}
	return "approved", nil
}

func (r *route) lacksGrant(d netproxy.Destination) *netproxy.Refusal {
	no := &netproxy.Refusal{Rule: "no-grant", Reason: fmt.Sprintf("it is %s, which reaches nothing outside the jail", r.c.class)}
	if program := r.c.name; r.c.class != guard.ReadOnly && r.isRegistry(d) {
		entries := []string{strconv.Quote(program)} // and the others, which the line would replace
		for _, other := range r.s.Config.Sandbox.Fetchers {
			entries = append(entries, strconv.Quote(other))
		}
		no.Setting = "sandbox.fetchers = [" + strings.Join(entries, ", ") + "]"
	} else {
		no.Reason += fmt.Sprintf(`. The user can make it a network command with [[command]] program = %q, class = "network" in policy.toml`, program)
	}
	return no
}

// ask returns nil for a yes.
func (r *route) ask(ctx context.Context, d netproxy.Destination, subject string) *netproxy.Refusal {
	run, w := r.c.run, r.c.run.w
	no := &netproxy.Refusal{Rule: "allowed_domains", Reason: "it is not on the list", Setting: r.lineAllowing(d.Host)}
	switch {
	case subject != d.String():
		no = &netproxy.Refusal{Rule: "registries", Reason: "the registries need a yes", Setting: `sandbox.registries = "allow"`}
	case r.reach == registries && len(r.domains()) == 0:
		no = &netproxy.Refusal{Rule: "allowed_domains", Reason: "the list is empty, which also turns the registries off", Setting: r.lineAllowing(d.Host)}
	case r.reach == registries:
		no = &netproxy.Refusal{Rule: "registries", Reason: fmt.Sprintf("it is no package registry, nor a mirror in your own settings, and a %s command reaches only those", r.c.class)}
		no.Reason += fmt.Sprintf(`. With [[command]] program = %q, class = "network" in policy.toml it would reach %s`, r.c.name, r.lineAllowing(d.Host))
	}
	if len(r.answers) >= maxDestinationsAsked {
		return no
	}
	part := guard.Command{Text: r.c.text, Class: guard.Network, Action: guard.Ask, Reason: "connects to a host that is not allowed yet", Destinations: []string{subject}}
	v := guard.Verdict{Class: guard.Network, Action: guard.Ask, Commands: []guard.Command{part}}
	w.s.asker.turn.Lock()
	defer w.s.asker.turn.Unlock()
	if run.pause != nil {
		defer run.pause()()
	}
	q := question.Question{Items: []question.Item{{Script: r.c.text, Verdict: v}}, Dir: r.c.dir, Single: true}
	answer := w.ask(ctx, q, terms{open: []approval.Part{{Command: part}}, within: run.script, env: r.c.env})
	if answer.Answer == question.Yes {
		e := run.verdictEvent(audit.Approved, r.c.text, v)
		e.Method, e.Host, e.Port = cmp.Or(answer.method, "user"), d.Host, int(d.Port)
		_ = w.s.record(e) // a failure refuses the next command
		return nil
	}
	if answer.Answer == question.Quit {
		run.noteRefusal(failure(errQuit))
		r.c.tell("", true)
	}
	_, why := w.s.whyNot(answer)
	if no.Reason = why + "; " + no.Reason; answer.id != "" {
		no.Reason += fmt.Sprintf(". Ask the user to run `ua approve %s` in a terminal, and then retry", answer.id)
	}
	return no
}
