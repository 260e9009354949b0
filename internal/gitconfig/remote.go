package gitconfig

import (
	"net/url"
	"slices"
	"strings"
)

// Remotes returns the URLs that a subcommand may contact. With no remote named
// it returns those of all, and with submodules theirs too.
func (c Config) Remotes(remote string, pushes, submodules bool) (urls []*url.URL) {
	var texts []string
	for _, s := range c {
		isRemote := s.Section == "remote" && (remote == "" || s.Subsection == remote) && (s.Name == "url" || s.Name == "pushurl" && pushes)
		if isRemote || submodules && s.Section == "submodule" && s.Name == "url" {
			texts = append(texts, s.Value)
		}
	}
	if !slices.ContainsFunc(c, func(s Setting) bool { return s.Section == "remote" && s.Subsection == remote }) {
		texts = append(texts, remote)
	}
	for _, text := range texts {
		if u := parseURL(c.rewrite(text, pushes)); u != nil && !slices.ContainsFunc(urls, func(other *url.URL) bool { return *u == *other }) {
			urls = append(urls, u)
		}
	}
	return urls
}

// rewrite applies the insteadOf with the longest match.
func (c Config) rewrite(text string, pushes bool) string {
	for _, name := range []string{"pushinsteadof", "insteadof"} {
		var best Setting
		for _, s := range c {
			if s.Section == "url" && s.Name == name && strings.HasPrefix(text, s.Value) && len(s.Value) > len(best.Value) {
				best = s
			}
		}
		if best.Value != "" && (pushes || name == "insteadof") {
			return best.Subsection + text[len(best.Value):]
		}
	}
	return text
}

// parseURL takes scp's host:path too, and returns nil for what is local.
func parseURL(text string) *url.URL {
	if host, path, ok := strings.Cut(text, ":"); ok && !strings.Contains(host, "/") && !strings.HasPrefix(path, "//") && !strings.HasPrefix(path, ":") {
		text = "ssh://" + host + "/" + path
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return nil
	}
	if strings.Contains(u.Scheme, "ssh") {
		u.Scheme = "ssh"
	}
	return u
}
