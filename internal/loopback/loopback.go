// Package loopback tells this machine by a host's name alone. It asks no resolver, whose answer could change.
package loopback

import "net/netip"

// Is reports whether what is sent to host stays on this machine, and whether a server there is closed to others.
func Is(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
