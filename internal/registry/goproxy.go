package registry

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

const defaultGoProxy = "https://proxy.golang.org,direct"

// HostProxy returns a module cache as the first entry of a GOPROXY, or "" for none.
func HostProxy(modules string) string {
	if modules == "" || strings.ContainsAny(modules, ",|") {
		return ""
	}
	return (&url.URL{Scheme: "file", Path: modules + "/cache/download"}).String() + ","
}

// GoProxy returns GOPROXY for a command. The host's modules know no newer
// version, so they come last for one that looks for such.
func (s Settings) GoProxy(modules string, args []string) string {
	host, proxy := HostProxy(modules), cmp.Or(s.goProxy, defaultGoProxy)
	asksForNews := slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"get", "-u", "-versions"}, arg) || strings.Contains(arg, "@")
	})
	if !asksForNews || host == "" || proxy == "off" {
		return host + proxy
	}
	first, rest, _ := strings.Cut(proxy, ",")
	return strings.TrimSuffix(first+"|"+host+rest, ",")
}
