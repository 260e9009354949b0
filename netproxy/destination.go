package netproxy

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// Destination is a host and port in canonical form: what is checked is what is dialled.
type Destination struct {
	// Host is a name in lower-case ASCII with no final dot, or an address as netip prints it.
	Host string
	Port uint16
}

func (d Destination) String() string { return net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port))) }

// Addr returns the address, if the host is one.
func (d Destination) Addr() (netip.Addr, bool) {
	addr, err := netip.ParseAddr(d.Host)
	return addr, err == nil
}

const (
	maxName  = 253
	maxLabel = 63
)

// CanonicalHost returns the one spelling of a name or an address.
func CanonicalHost(host string) (string, error) {
	bad := fmt.Errorf("%q is no host name or address", host[:min(len(host), maxName)])
	if len(host) > 4*maxName {
		return "", bad
	}
	if strings.Contains(host, ":") {
		addr, err := netip.ParseAddr(host)
		if err != nil || addr.Zone() != "" {
			return "", bad
		}
		return addr.Unmap().String(), nil
	}
	lookup := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	name, err := lookup.ToASCII(host)
	if name = strings.TrimSuffix(name, "."); err != nil || len(name) > maxName {
		return "", bad
	}
	// Some text, such as broken UTF-8, is encoded into a name that is itself not valid.
	if again, err := lookup.ToASCII(name); err != nil || again != name {
		return "", bad
	}
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > maxLabel || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return "", bad
		}
	}
	// A resolver would take a name that ends in a number for an address.
	if last := labels[len(labels)-1]; strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x") {
		return name, nil
	}
	addr, ok := parseLoosely(labels)
	if !ok {
		return "", bad
	}
	return addr.String(), nil
}

// parseLoosely reads IPv4 as inet_aton does: up to four numbers in any base, the last filling the rest.
func parseLoosely(parts []string) (netip.Addr, bool) {
	if len(parts) > 4 {
		return netip.Addr{}, false
	}
	var sum uint64
	for i, part := range parts {
		bits, shift := 8, 24-8*i
		if i == len(parts)-1 {
			bits, shift = 32-8*i, 0
		}
		n, err := strconv.ParseUint(part, 0, bits)
		if err != nil || !strings.HasPrefix(part, "0x") && strings.Trim(part, "0123456789") != "" || strings.Contains(part, "_") {
			return netip.Addr{}, false
		}
		sum |= n << shift
	}
	return netip.AddrFrom4([4]byte{byte(sum >> 24), byte(sum >> 16), byte(sum >> 8), byte(sum)}), true
}

func parseDestination(host, port string) (d Destination, err error) {
	if d.Port, err = parsePort(port); err == nil {
		d.Host, err = CanonicalHost(host)
	}
	return d, err
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is no port", text[:min(len(text), 16)])
	}
	return uint16(port), nil
}
