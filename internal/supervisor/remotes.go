package supervisor

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/credential"
	"github.com/unixagent/ua/internal/gitconfig"
)

// sshClients read the user's SSH config.
var sshClients = []string{"ssh", "scp", "sftp", "rsync"}

// maxRemotes bounds the hosts of one command that are looked up.
const maxRemotes = 16

// remotes is where a command of git's, gh's or ssh's goes.
type remotes struct {
	repository gitconfig.Repository
	unreadable error      // of the repository's settings
	sites      []*url.URL // by anything but SSH
	hosts      []credential.SSHHost
}

// ghPushes are the subcommands of gh that have git talk to a remote.
var ghPushes = []string{"pr create", "pr checkout", "pr merge", "repo clone", "repo sync", "repo fork", "repo create"}

func (s *Session) remotesOf(c guard.Command) (r remotes) {
	user, reach := s.trusted.user, c.Reach
	var urls []*url.URL
	switch {
	case slices.Contains(sshClients, c.Program):
		for host := range strings.FieldsSeq(reach.Remote) {
			urls = append(urls, &url.URL{Scheme: "ssh", Host: host})
		}
	case reach.Dir != "":
		r.repository, r.unreadable = gitconfig.Read(s.jail().Files(), reach.Dir, s.Config.Home)
		if reach.Verb == "clone" {
			r.repository.Own = nil
		}
		if c.Class == guard.Network && (c.Program != "gh" || slices.Contains(ghPushes, reach.Verb)) {
			config := slices.Concat(user.GitConfig(), r.repository.Own)
			urls = config.Remotes(reach.Remote, reach.Verb == "push" || c.Program == "gh", reach.Verb == "submodule")
		}
	}
	for _, u := range urls[:min(len(urls), maxRemotes)] {
		if u.Scheme != "ssh" {
			r.sites = append(r.sites, u)
		} else if host := user.SSHHost(u.Hostname(), cmp.Or(u.Port(), reach.Port)); host.Name != "" {
			r.hosts = append(r.hosts, host)
		}
	}
	return r
}

// locate puts hosts in the place of a verdict's remotes and aliases, so that
// the user approves the one that will be dialled.
func (s *Session) locate(v guard.Verdict) {
	for i, c := range v.Commands {
		if c.Class != guard.Network || c.Reach.Dir == "" && !slices.Contains(sshClients, c.Program) || !s.jail().Layers().Proxy {
			continue
		}
		var hosts []string
		r := s.remotesOf(c)
		for _, site := range r.sites {
			hosts = append(hosts, withPort(strings.ToLower(site.Hostname()), site.Port()))
		}
		for _, host := range r.hosts {
			hosts = append(hosts, withPort(host.Name, host.Port))
		}
		if slices.Sort(hosts); len(hosts) > 0 {
			v.Commands[i].Destinations = slices.Compact(hosts)
		}
	}
}

func withPort(host, port string) string {
	if port == "" || slices.Contains(usualPorts, port) {
		return host
	}
	return net.JoinHostPort(host, port)
}
