package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/statedir"
)

const defaultGoProxy = "https://proxy.golang.org,direct"

// GoProxy returns GOPROXY for a command. The host's modules know no newer
// version, so they come last for one that looks for such.
func (s Settings) GoProxy(modules string, args []string) string {
	host, proxy := statedir.AsGoProxy(modules), cmp.Or(s.goProxy, defaultGoProxy)
	asksForNews := slices.ContainsFunc(args, func(arg string) bool {
		return slices.Contains([]string{"get", "-u", "-versions"}, arg) || strings.Contains(arg, "@")
	})
	if !asksForNews || host == "" || proxy == "off" {
		return host + proxy
	}
	first, rest, _ := strings.Cut(proxy, ",")
	return strings.TrimSuffix(first+"|"+host+rest, ",")
}
