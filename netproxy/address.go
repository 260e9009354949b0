package netproxy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

const (
	kindLoopback = "a loopback"
	kindMetadata = "a link-local or metadata"
)

// specialRanges are the addresses that are not the public Internet's, after
// IANA's registries. The first that holds an address names it.
var specialRanges = sync.OnceValue(func() (ranges []specialRange) {
	for _, row := range [][2]string{
		{kindLoopback, "127.0.0.0/8 0.0.0.0/8 ::1/128 ::/128"},
		{kindMetadata, "169.254.0.0/16 168.63.129.16/32 100.100.100.200/32 192.0.0.192/32 fe80::/10 fd00:ec2::/32 fd20:ce::254/128"},
		{"a private", "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7"},
		{"a reserved", `192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
			::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20`},
	} {
		for prefix := range strings.FieldsSeq(row[1]) {
			ranges = append(ranges, specialRange{netip.MustParsePrefix(prefix), row[0]})
		}
	}
	return ranges
})

type specialRange struct {
	netip.Prefix
	kind string
}

// kindOf returns "" for a public address.
func kindOf(addr netip.Addr) string {
	for _, r := range specialRanges() {
		if r.Contains(addr) {
			return r.kind
		}
	}
	return ""
}

// within returns the IPv4 address that an IPv6 one leads to, by NAT64 or
// ISATAP, or else the address itself. The other ways to embed one are reserved ranges.
func within(addr netip.Addr) netip.Addr {
	b := addr.As16()
	isNAT64, isISATAP := string(b[:12]) == "\x00\x64\xff\x9b\x00\x00\x00\x00\x00\x00\x00\x00", b[8]&^2 == 0 && string(b[9:12]) == "\x00\x5e\xfe"
	if addr.Is6() && (isNAT64 || isISATAP && kindOf(addr) == "") {
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	return addr
}

func holds(networks []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Contains(addr) || n.Contains(within(addr)) })
}

// checkAddress refuses an address that no client may reach.
func (p *Proxy) checkAddress(addr netip.Addr) *Refusal {
	addr = addr.Unmap().WithZone("")
	switch kind := kindOf(within(addr)); {
	case holds(p.DeniedNetworks, addr):
		return &Refusal{Rule: "denied_networks", Reason: fmt.Sprintf("its address %s is in sandbox.denied_networks", addr)}
	case kind == "", holds(p.Networks, addr), p.Private && kind != kindMetadata:
		return nil
	default:
		entries := fmt.Sprintf("%q", netip.PrefixFrom(addr, addr.BitLen()))
		for _, other := range p.Networks { // which the line would replace
			entries += fmt.Sprintf(", %q", other)
		}
		return &Refusal{
			Rule: "private-address", Reason: fmt.Sprintf("%s is %s address", addr, kind),
			Setting: "sandbox.allowed_networks = [" + entries + "]",
		}
	}
}

// Admits tells whether an address is in Networks, or else no bar to a client that is permitted.
func (p *Proxy) Admits(addr netip.Addr) bool { return p.checkAddress(addr) == nil }
