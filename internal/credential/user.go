// Package credential finds the user's logins and keys, by asking the user's own
// programs on the host. It runs none in the workspace, and none that a jail
// could have written. No private key leaves it.
package credential

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/gitconfig"
)

// Kind is a credential's name in the config and the log.
type Kind string

// The kinds.
const (
	GitHub  Kind = "github"  // the login of gh
	Git     Kind = "git"     // what git's credential helper knows of a host
	SSH     Kind = "ssh"     // the use of the SSH agent
	Signing Kind = "signing" // signatures by the key that git's config names
)

// User is the one who started ua.
type User struct {
	Home string
	Env  []string // with its secrets
	// IsOwn tells a file that no jail could have written.
	IsOwn func(path string) bool

	readGit sync.Once
	git     gitconfig.Config
}

// patience is long enough for a passphrase or a touch of a key.
const patience = 2 * time.Minute

// run runs one of the user's programs, away from any repository and any terminal.
func (u *User) run(input []byte, name string, args ...string) (stdout, stderr []byte, err error) {
	search := slices.DeleteFunc(filepath.SplitList(environ.Get(u.Env, "PATH")), func(dir string) bool { return !filepath.IsAbs(dir) || !u.IsOwn(dir) })
	path := name
	if i := slices.IndexFunc(search, func(dir string) bool { _, err := exec.LookPath(filepath.Join(dir, name)); return err == nil }); i >= 0 && !filepath.IsAbs(name) {
		path = filepath.Join(search[i], name)
	}
	if !filepath.IsAbs(path) || !u.IsOwn(path) {
		return nil, nil, fmt.Errorf("%s is not installed outside the workspace", name)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", bytes.NewReader(input), &out, &errs, time.Second
	cmd.Env = append(slices.DeleteFunc(slices.Clone(u.Env), func(v string) bool { return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_WORK_TREE=") }),
		"PATH="+strings.Join(search, ":"), "GIT_TERMINAL_PROMPT=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err = cmd.Run(); errors.Is(err, exec.ErrWaitDelay) { // it has started an agent
		err = nil
	}
	return out.Bytes(), errs.Bytes(), err
}

// GitConfig returns the user's and the system's.
func (u *User) GitConfig() gitconfig.Config {
	u.readGit.Do(func() {
		listing, _, _ := u.run(nil, "git", "config", "--list", "-z") // without git there is none
		u.git = gitconfig.FromListing(string(listing))
	})
	return u.git
}

// GitHubHost is where gh goes by default.
func (u *User) GitHubHost() string { return cmp.Or(environ.Get(u.Env, "GH_HOST"), "github.com") }

func (u *User) tokenInEnviron() string {
	get := func(name string) string { return environ.Get(u.Env, name) }
	if u.GitHubHost() != "github.com" {
		return cmp.Or(get("GH_ENTERPRISE_TOKEN"), get("GITHUB_ENTERPRISE_TOKEN"), get("GH_TOKEN"))
	}
	return cmp.Or(get("GH_TOKEN"), get("GITHUB_TOKEN"))
}

// HasGitHub tells whether there seems to be a login, without opening it.
func (u *User) HasGitHub() bool {
	config := cmp.Or(environ.Get(u.Env, "XDG_CONFIG_HOME"), u.Home+"/.config")
	_, err := os.Stat(filepath.Join(cmp.Or(environ.Get(u.Env, "GH_CONFIG_DIR"), config+"/gh"), "hosts.yml"))
	return err == nil || u.tokenInEnviron() != ""
}

// GitHubToken returns the login of gh.
func (u *User) GitHubToken() (string, error) {
	if token := u.tokenInEnviron(); token != "" {
		return token, nil
	}
	token, _, err := u.run(nil, "gh", "auth", "token", "--hostname", u.GitHubHost())
	if err != nil {
		return "", fmt.Errorf("`gh auth token` failed: %w", err)
	}
	return strings.TrimSpace(string(token)), nil
}

// Helper returns the last of git's credential helpers that may know a site, or "".
func (u *User) Helper(site *url.URL) (helper string) {
	for _, s := range u.GitConfig() {
		forSite := s.Subsection == "" || strings.Contains(s.Subsection, "*") || strings.Contains(strings.ToLower(s.Subsection), strings.ToLower(site.Hostname()))
		if s.Section == "credential" && s.Name == "helper" && s.Value != "" && forSite {
			helper = s.Value
		}
	}
	return helper
}

// GitLogin asks git's helpers.
func (u *User) GitLogin(site *url.URL) (name, password string, err error) {
	if site.User != nil {
		site = &url.URL{Scheme: site.Scheme, User: url.User(site.User.Username()), Host: site.Host, Path: site.Path}
	}
	answer, _, _ := u.run([]byte("url="+site.String()+"\n\n"), "git", "-c", "core.askPass=true", "credential", "fill") // it fails if they know none
	fields := strings.Split(string(answer), "\n")
	if password = environ.Get(fields, "password"); password == "" {
		return "", "", errors.New("your credential helper knows none")
	}
	return environ.Get(fields, "username"), password, nil
}

// Sign makes the detached OpenPGP signature that git would, with gpg's report on it.
func (u *User) Sign(payload []byte) (signature, report []byte, err error) {
	c := u.GitConfig()
	key := cmp.Or(c.Get("user.signingkey"), c.Get("user.email"))
	return u.run(payload, cmp.Or(c.Get("gpg.openpgp.program"), c.Get("gpg.program"), "gpg"), "--status-fd=2", "-bsau", key)
}

func (u *User) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(u.Home, rest)
	}
	return path
}
