package statedir

import (
	"net/url"
	"strings"
)

// AsGoProxy returns a module cache as the first entry of a GOPROXY, or "" for none.
func AsGoProxy(modules string) string {
	if modules == "" || strings.ContainsAny(modules, ",|") {
		return ""
	}
	return (&url.URL{Scheme: "file", Path: modules + "/cache/download"}).String() + ","
}
