package supervisor

import (
	"cmp"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/credential"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/jail"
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
			// The URL of one that is being added is in no config yet.
			if words := strings.Fields(c.Text); (reach.Verb == "submodule" || reach.Verb == "remote") && slices.Contains(words, "add") {
				for _, word := range words {
					if word = strings.Trim(word, `'"`); strings.Contains(word, ":") {
						urls = slices.Concat(config.Remotes(word, false, false), urls)
					}
				}
			}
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

// entersSubmodules tells a command that may run git in those that are there. Git takes an option's prefix for it.
func entersSubmodules(verb string, args []string) bool {
	return verb == "submodule" || verb != "clone" && slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--rec") })
}

// readNested adds the settings of every repository in the work tree around dir,
// since any could be a submodule, and returns its top.
func (r *remotes) readNested(files jail.Files, dir, home string) (top string) {
	for top, _, _ = files.Stat(dir); ; top = filepath.Dir(top) {
		if _, _, exists := files.Stat(filepath.Join(top, ".git")); exists {
			break
		} else if top == filepath.Dir(top) {
			return ""
		}
	}
	root, err := files.OpenRoot(top)
	if err != nil {
		r.unreadable = err
		return top
	}
	defer root.Close()
	known := map[gitconfig.Setting]bool{}
	r.unreadable = cmp.Or(r.unreadable, fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			// Git cannot enter it either, as with a hidden one.
			if _, closed := files.Info(filepath.Join(top, path, ".git")); errors.Is(closed, fs.ErrPermission) {
				return nil
			}
			return err
		} else if entry.Name() != ".git" {
			return nil
		}
		nested, err := gitconfig.Read(files, filepath.Join(top, filepath.Dir(path)), home)
		for _, s := range nested.All {
			if !known[s] {
				known[s], r.repository.All = true, append(r.repository.All, s)
			}
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	}))
	return top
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
