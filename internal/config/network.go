package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/unixagent/ua/internal/registry"
	"github.com/unixagent/ua/netproxy"
)

// PublishedPort is a port of the jail's loopback, and where it appears on the host's.
type PublishedPort struct{ Host, Jail int }

// ParsePublished reads PORT, or HOST:JAIL.
func ParsePublished(text string) (PublishedPort, error) {
	host, jail, both := strings.Cut(text, ":")
	if !both {
		jail = host
	}
	h, hostErr := strconv.ParseUint(host, 10, 16)
	j, jailErr := strconv.ParseUint(jail, 10, 16)
	if hostErr != nil || jailErr != nil || h == 0 || j == 0 {
		return PublishedPort{}, fmt.Errorf("%q is not a port, such as 3000, nor the host's and the jail's, such as 8080:3000", text)
	}
	return PublishedPort{int(h), int(j)}, nil
}

func publishedPort(to *PublishedPort) setter {
	return func(n *node, name string) error {
		if _, isText := n.value.(string); isText {
			return parsed(to, ParsePublished)(n, name)
		}
		err := port(&to.Host)(n, name)
		to.Jail = to.Host
		return err
	}
}

func port(to *int) setter { return integer(to, 1, maxPort) }

func domain(to *netproxy.Pattern) setter { return parsed(to, netproxy.ParsePattern) }

func network(to *netip.Prefix) setter {
	return parsed(to, func(s string) (netip.Prefix, error) {
		p, err := netip.ParsePrefix(s)
		if err != nil {
			return p, fmt.Errorf("%q is not a CIDR range such as 10.0.0.0/8", s)
		}
		// Addresses are compared in their IPv4 form.
		if p.Addr().Is4In6() && p.Bits() >= 96 {
			p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-96)
		}
		return p.Masked(), nil
	})
}

// DefaultDomains stands for the built-in list within allowed_domains.
const DefaultDomains = "$DEFAULT"

// setDomains keeps an empty list apart from the absent one, the built-in list.
func (s *Sandbox) setDomains(n *node, name string) error {
	var entries [][]netproxy.Pattern
	err := appendTo(&entries, func(to *[]netproxy.Pattern) setter {
		return parsed(to, func(entry string) ([]netproxy.Pattern, error) {
			if entry == DefaultDomains {
				return registry.Forges(), nil
			}
			p, err := netproxy.ParsePattern(entry)
			return []netproxy.Pattern{p}, err
		})
	})(n, name)
	s.AllowedDomains = append([]netproxy.Pattern{}, slices.Concat(entries...)...)
	return err
}

func (s *Sandbox) setDomainRates(table *node, name string) error {
	if _, ok := table.value.(map[string]any); !ok {
		return table.wrongType(name, `a table, such as { "api.github.com" = 60 }`)
	}
	for _, n := range table.children {
		var rate netproxy.DomainRate
		var err error
		if _, nested := n.value.(map[string]any); nested {
			return n.errorf("%s: put a name with dots in quotes", name)
		} else if rate.Pattern, err = netproxy.ParsePattern(n.name); err != nil {
			return n.errorf("%s: %v", name, err)
		}
		if err := integer(&rate.PerMinute, 1, maxCount)(n, name+"."+n.name); err != nil {
			return err
		}
		s.DomainRates = append(s.DomainRates, rate)
	}
	return nil
}
