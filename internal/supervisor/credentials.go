package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/credential"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// need is a credential that the user has and a command could use.
type need struct {
	kind credential.Kind
	what string // as the question names it
	give func() error
	// fetch, if it is set, comes before give. If it fails, the command is left as it was, and instead is offered.
	fetch   func() error
	instead []need
}

func (o *outfit) logins() (needs []need) {
	user, isGH := o.s.trusted.user, o.part.Program == "gh"
	allowed := func(kind credential.Kind) bool { return slices.Contains(o.s.Config.Credentials.Allow, string(kind)) }
	wantsGitHub := isGH
	for _, site := range o.sites {
		isGitHub := site.Scheme == "https" && strings.EqualFold(strings.TrimSuffix(site.Host, ":443"), user.GitHubHost())
		switch helper := user.Helper(site); {
		case site.Scheme != "https" && site.Scheme != "http", isGH && isGitHub:
		// `gh auth login` makes gh the helper. And nobody is asked for one login while another is allowed.
		case isGitHub && user.HasGitHub() && (helper == "" || !allowed(credential.Git) && (allowed(credential.GitHub) || strings.HasSuffix(helper, "gh auth git-credential"))):
			wantsGitHub = true
		case helper != "":
			n := o.gitLogin(site)
			if isGitHub {
				n.instead = o.gitHubLogin()
			}
			needs = append(needs, n)
		}
	}
	if wantsGitHub {
		needs = append(needs, o.gitHubLogin()...)
	}
	if len(o.hosts) > 0 && user.Agent() != "" {
		needs = append(needs, need{kind: credential.SSH, what: "the use of your SSH agent", give: o.giveAgent})
	}
	for _, host := range o.hosts {
		if host.Jumps {
			say(o.s.remarks, fmt.Sprintf("%s connects straight to %s: ProxyJump and ProxyCommand do not apply in the jail.", quote(o.c.text), quote(host.Name)))
		}
		if len(host.PublicKeys) > 0 && user.Agent() == "" {
			say(o.s.remarks, quote(o.c.text)+" runs without your SSH key: key files stay hidden, and no agent runs. Start ssh-agent and add the key with ssh-add.")
		}
	}
	return needs
}

func (o *outfit) gitLogin(site *url.URL) need {
	var name, password string
	return need{
		kind: credential.Git, what: "your git login for " + site.Scheme + "://" + site.Host,
		fetch: func() (err error) { name, password, err = o.s.trusted.user.GitLogin(site); return err },
		give:  func() error { o.giveLogin(site, name, password); return nil },
	}
}

// gitHubLogin returns none if the user has none.
func (o *outfit) gitHubLogin() []need {
	user, isGH := o.s.trusted.user, o.part.Program == "gh"
	if !user.HasGitHub() {
		return nil
	}
	github := &url.URL{Scheme: "https", Host: user.GitHubHost()}
	var token string
	return []need{{
		kind: credential.GitHub, what: "your GitHub login",
		fetch: func() (err error) { token, err = user.GitHubToken(); return err },
		give: func() error {
			if o.giveLogin(github, "x-access-token", token); isGH {
				o.set("GH_TOKEN=" + token)
			}
			if isGH && github.Host != "github.com" {
				o.set("GH_ENTERPRISE_TOKEN=" + token)
				o.only = strings.ToLower(github.Hostname()) // gh sends this one to any host that it is told to
			}
			return nil
		},
	}}
}

// giveLogin has git answer for one site, from variables that no other command can read.
func (o *outfit) giveLogin(site *url.URL, name, password string) {
	if password == "" {
		return
	}
	o.s.redactor.Add("credential", password)
	o.holds = true
	variable := fmt.Sprint("UA_LOGIN_", len(o.git))
	o.set(fmt.Sprintf("%s=username=%s\npassword=%s", variable, name, password))
	o.git = append(o.git, [2]string{"credential." + site.Scheme + "://" + site.Host + ".helper", `!f() { test "$1" != get || printf '%s\n' "$` + variable + `"; }; f`})
}

func (o *outfit) giveAgent() error {
	socket := o.s.trusted.user.Agent()
	if socket == "" {
		return errors.New("no SSH agent runs")
	}
	if o.sockets[credential.AgentSocket] == "" {
		o.listen(credential.AgentSocket, func(conn net.Conn) { credential.RelayAgent(conn, socket) })
		o.set("SSH_AUTH_SOCK=" + credential.AgentSocket)
	}
	return nil
}

// signingVerbs are git's subcommands that make commits or tags.
var signingVerbs = strings.Fields("commit tag merge pull rebase cherry-pick revert am commit-tree")

func (o *outfit) signing(args []string) []need {
	user, isTag := o.s.trusted.user, o.part.Reach.Verb == "tag"
	config, key, flag, letter := slices.Concat(user.GitConfig(), o.repository.Own), "commit.gpgsign", "--gpg-sign", "S"
	if isTag {
		key, flag, letter = "tag.gpgsign", "--sign", "s"
	}
	asks := slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, flag) || strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, letter) && !strings.Contains(arg, " ")
	})
	declines := slices.ContainsFunc(args, func(arg string) bool { return arg == "--no-"+flag[2:] || strings.EqualFold(arg, key+"=false") })
	if declines || !asks && !config.IsTrue(key) {
		return nil
	}
	return []need{{kind: credential.Signing, what: "signatures with your key", give: func() error {
		if config.Get("gpg.format") == "ssh" {
			o.git = append(o.git, [2]string{"user.signingKey", o.put("key", user.PublicKey(config.Get("user.signingkey"))+"\n")})
			return o.giveAgent()
		}
		self, err := os.Executable()
		link := filepath.Join(o.s.settingsDir(), credential.SignerName)
		if target, _ := os.Readlink(link); err == nil && target != self {
			_ = os.Remove(link) // the next line reports it
			err = os.Symlink(self, link)
		}
		o.git = append(o.git, [2]string{"gpg.program", filepath.Join(o.s.jail().Locate(jail.SettingsDir), credential.SignerName)})
		o.listen(credential.SignerSocket, user.ServeSigner)
		return err
	}}}
}

// remoteVerbs are git's other subcommands whose ways to run a program are known, and turned off.
var remoteVerbs = strings.Fields("clone fetch push ls-remote remote submodule archive request-pull backfill lfs")

// offer gives the command those credentials that the user lets it have.
func (o *outfit) offer(needs []need, request wire.Request, alone bool) {
	s, verb := o.s, o.part.Reach.Verb
	var top string
	if len(needs) > 0 && o.part.Reach.Dir != "" && entersSubmodules(verb, request.Args) {
		top = o.readNested(s.jail().Files(), o.part.Reach.Dir, s.Config.Home)
	}
	resolved, _, _ := s.jail().Files().Stat(request.Path)
	options, canChoose := o.repository.RemoteProgram(verb)
	var obstacle string
	switch {
	case !alone:
		obstacle = "only a git, gh or ssh that the shell starts by itself or through timeout, and that starts no other program, gets it"
	case !o.part.Reach.Plain || hasPathForStrategy(verb, request.Args):
		obstacle = "its arguments could make it run another program, or show the credential"
	case o.part.Program == "git" && !slices.Contains(remoteVerbs, verb) && !slices.Contains(signingVerbs, verb):
		obstacle = "the repository could make git " + verb + " run another program"
	case s.jail().Writable(resolved) || s.jail().Exposes(request.Path):
		obstacle = "a command could have written " + request.Path
	case !canChoose && len(o.hosts) > 0 || options != nil && slices.Contains(request.Args, "--all"):
		obstacle = "the repository names a program to run on the server"
	// No later setting can undo it, since a rebase takes the first.
	case slices.ContainsFunc(o.repository.All, func(s gitconfig.Setting) bool { return s.Key() == "pull.twohead" && strings.Contains(s.Value, "/") }):
		obstacle = "the repository names a program as its merge strategy"
	case o.unreadable != nil:
		obstacle = "ua cannot tell which programs the repository names: " + o.unreadable.Error()
	}
	for i := 0; i < len(needs) && o.err == nil; i++ {
		n, why, method := needs[i], obstacle, "allow"
		if slices.ContainsFunc(needs[:i], func(earlier need) bool { return earlier.what == n.what }) {
			continue
		}
		if why == "" && !slices.Contains(s.Config.Credentials.Allow, string(n.kind)) {
			method, why = o.askFor(n)
		}
		if why == "" && n.fetch != nil {
			if err := n.fetch(); err != nil {
				why, needs = err.Error(), append(needs, n.instead...)
			}
		}
		if why == "" {
			if !o.given {
				o.disarm()
				o.closeDetours(top)
				o.nameSkippedHooks()
				o.Args, o.At = options, o.start+1+verbIndex(request.Args[o.start:])
			}
			if err := n.give(); err != nil {
				why = err.Error()
			}
		}
		e := o.c.event(audit.Credential)
		if e.Kind, e.Verdict, e.Method = string(n.kind), "allowed", method; why != "" {
			e.Verdict, e.Method, e.Reason = "refused", "", why
			why, _ = s.redactor.Redact(fmt.Sprintf("%s runs without %s: %s.", quote(o.c.text), n.what, why))
			if o.err == nil {
				say(s.remarks, why)
			}
		}
		o.err = cmp.Or(o.err, s.record(e))
	}
}

// hasPathForStrategy finds a merge strategy that git would run from the work tree.
func hasPathForStrategy(verb string, args []string) bool {
	option := map[string]string{"pull": `-[a-zA-Z]*s|`, "rebase": `-[a-zA-Z]*s|`}[verb] + `--str[ategy]*=?`
	return slices.Contains(signingVerbs, verb) && regexp.MustCompile(`\x00(`+option+`)\x00?[^\x00]*/`).MatchString(strings.Join(args, "\x00"))
}

// closeDetours turns off the settings that name no program and yet lead to one.
// Top is the work tree that was searched for repositories, if one was.
func (o *outfit) closeDetours(top string) {
	for _, s := range o.repository.All {
		switch name := s.Section + "." + s.Name; {
		// An alias stands in for a subcommand that is not installed, and a format can add an exec to a rebase.
		case s.Section == "alias", name == "rebase.instructionformat":
			o.git = append(o.git, [2]string{s.Key(), ""})
		case name == "http.proxy", name == "remote.proxy": // it may be a socket in the jail
			o.git = append(o.git, [2]string{s.Key(), fmt.Sprint("http://127.0.0.1:", o.s.proxyPort())})
		}
	}
	if top != "" {
		o.set("GIT_WORK_TREE=" + top) // whatever core.worktree says
	}
}

func (o *outfit) nameSkippedHooks() {
	if hooks := o.repository.HooksOf(o.part.Reach.Verb); o.part.Program == "git" && len(hooks) > 0 {
		say(o.s.remarks, fmt.Sprintf("%s holds a credential, so it skips the repository's hooks: %s.", quote(o.c.text), strings.Join(hooks, ", ")))
	}
}

// verbIndex finds the subcommand in a plain command line of git's.
func verbIndex(args []string) (i int) {
	for i = 1; i < len(args) && strings.HasPrefix(args[i], "-"); i++ {
		if args[i] == "-C" || args[i] == "-c" {
			i++
		}
	}
	return min(i, len(args)-1)
}

// askFor returns the method of a yes, or else why there was none.
func (o *outfit) askFor(n need) (method, why string) {
	s, run := o.s, o.c.run
	remedy := fmt.Sprintf("credentials.allow = [%q] in %s would give it", n.kind, s.Config.File)
	s.asker.turn.Lock()
	defer s.asker.turn.Unlock()
	if _, declined := s.network.declined.Load(n.what); declined {
		return "", "the user said no earlier; " + remedy
	}
	if run.pause != nil {
		defer run.pause()()
	}
	part := o.part
	part.Action, part.Reason = guard.Ask, "asks for "+n.what
	notes := []string{"only this command gets it, with the repository's hooks and the programs in its config off; after a no it runs without"}
	q := question.Question{Items: []question.Item{{Script: o.c.text, Verdict: guard.Verdict{Class: part.Class, Action: guard.Ask, Commands: []guard.Command{part}}, Notes: notes}}, Dir: o.c.dir, Single: true}
	answer := run.w.ask(run.w.alive, q, terms{within: run.script, env: o.c.env, credential: n.what})
	switch answer.Answer {
	case question.Yes:
		return cmp.Or(answer.method, "user"), ""
	case question.Quit:
		o.err = errQuit
	case question.Skip:
		s.network.declined.Store(n.what, true)
	}
	if _, why = s.whyNot(answer); answer.id != "" {
		why += fmt.Sprintf(". If it fails for that, ask the user to run `ua approve %s` in a terminal, and then retry", answer.id)
	}
	return "", why + "; " + remedy
}
