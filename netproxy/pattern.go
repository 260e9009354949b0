package netproxy

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

// Pattern matches destinations. Its zero value matches none.
type Pattern struct {
	host string // canonical; or "*"; or a canonical name behind "*."
	port uint16 // or 0 for any
}

// ParsePattern reads a host, "*.domain" for all below a domain, or "*" for any
// host. A ":port" may follow.
func ParsePattern(text string) (p Pattern, err error) {
	host := text
	if before, port, splitErr := net.SplitHostPort(text); splitErr == nil {
		host = before
		p.port, err = parsePort(port)
	}
	domain, isWild := strings.CutPrefix(host, "*.")
	if p.host = host; host != "*" && err == nil {
		p.host, err = CanonicalHost(domain)
	}
	if _, isAddress := (Destination{Host: p.host}).Addr(); err != nil || isWild && isAddress {
		return Pattern{}, fmt.Errorf("%q is not a host such as example.com, *.example.com or example.com:8443", text)
	} else if isWild {
		p.host = "*." + p.host
	}
	return p, nil
}

func (p Pattern) String() string {
	if p.port == 0 {
		return p.host
	}
	return Destination{p.host, p.port}.String()
}

// Matches tells whether the pattern covers a destination.
func (p Pattern) Matches(d Destination) bool {
	suffix, isWild := strings.CutPrefix(p.host, "*")
	return p.host != "" && (p.port == 0 || p.port == d.Port) && (p.host == d.Host || isWild && strings.HasSuffix(d.Host, suffix))
}

// Match returns the first pattern that covers a destination.
func Match(patterns []Pattern, d Destination) (Pattern, bool) {
	i := slices.IndexFunc(patterns, func(p Pattern) bool { return p.Matches(d) })
	if i < 0 {
		return Pattern{}, false
	}
	return patterns[i], true
}
