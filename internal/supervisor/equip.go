package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/registry"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/netproxy"
)

// outfit is what one command gets beside its grant: the user's settings for its
// destinations, and any credential.
type outfit struct {
	*route
	part  guard.Command
	start int // of the part, among the arguments
	remotes
	wire.Outfit
	git   [][2]string // settings, which outrank all files
	given bool        // a credential
	err   error
}

// equip gives a permitted command its way out.
func (r *run) equip(c *command, v guard.Verdict, request wire.Request) (wire.Outfit, error) {
	s := r.w.s
	c.route = &route{c: c, s: s, sockets: map[string]string{}}
	if layers := s.jail().Layers(); v.Class == guard.Network && layers.Seccomp && layers.Deaf && s.Config.Sandbox.Network != "none" {
		say(s.remarks, quote(c.text)+" runs without the network: the proxy needs the seccomp listener, which another program holds. `ua doctor` has the remedy.")
	}
	if v.Class == guard.Network && s.Config.Sandbox.Network == "none" {
		say(s.remarks, quote(c.text)+` reaches only the jail's loopback, since sandbox.network = "none". Do not retry; tell the user.`)
	}
	if c.route.answers = map[string]*netproxy.Refusal{}; r.w.caller != nil || request.Op == wire.MayWrite || v.Class == guard.ReadOnly || !s.jail().Layers().Confines() {
		return wire.Outfit{}, nil
	}
	o := &outfit{route: c.route}
	if v.Class == guard.BuildTest {
		s.jail().SeeDownloads()
	}
	// Also with no way out: tools file their downloads under the mirror's name.
	if o.addMirrors(request); !s.jail().Layers().Proxy {
		return o.Outfit, nil
	}
	if o.reach, o.approved = r.passFor(v); o.reach != nothing {
		s.serveNames() // not every resolver calls connect
	}
	if len(v.Commands) > 0 && request.Op == wire.MayRun {
		o.part = v.Commands[0]
		if name := o.part.Program; name == "git" || name == "gh" || slices.Contains(sshClients, name) {
			o.addRemotes(request, len(v.Commands) == 1)
		} else if i := slices.IndexFunc(v.Commands, func(c guard.Command) bool {
			return c.Class == guard.Network && (c.Program == "git" || c.Program == "gh")
		}); i > 0 { // behind another wrapper it gets the settings, and is told what it lacks
			o.part = v.Commands[i]
			o.start = slices.Index(request.Args, o.part.Program)
			o.addRemotes(request, len(v.Commands) == 2 && isPlainTimeout(request.Args[:max(0, o.start)]))
		}
	}
	if o.err != nil {
		o.release()
	}
	return o.Outfit, o.err
}

// isPlainTimeout tells a wrapper that does nothing but find its payload on PATH and limit its time.
func isPlainTimeout(args []string) bool {
	return len(args) > 1 && args[0] == "timeout" && !slices.ContainsFunc(args[1:], func(arg string) bool {
		return !strings.HasPrefix(arg, "-") && strings.Trim(arg, "0123456789.smhd") != ""
	})
}

// set sets a variable, unless the script has.
func (o *outfit) set(variables ...string) {
	for _, variable := range variables {
		if name, _, _ := strings.Cut(variable, "="); environ.Get(o.c.env, name) == "" || o.given {
			o.Env = append(o.Env, variable)
		}
	}
}

func (o *outfit) addMirrors(request wire.Request) {
	settings := o.s.trusted.settings()
	o.set(settings.Env...)
	o.set("GOPROXY=" + settings.GoProxy(o.s.jail().HostModules(), append(strings.Fields(request.Text), request.Args...)))
}

func (o *outfit) put(kind, text string) string {
	path, err := o.s.putNamed(kind, text)
	o.err = cmp.Or(o.err, err)
	return path
}

func (o *outfit) addRemotes(request wire.Request, alone bool) {
	signs := o.part.Program == "git" && slices.Contains(signingVerbs, o.part.Reach.Verb)
	if o.part.Class != guard.Network && !signs {
		return
	}
	o.remotes = o.s.remotesOf(o.part)
	var wanted []need
	if o.part.Class == guard.Network {
		wanted = o.logins()
		o.addGitSettings()
	}
	if signs {
		wanted = append(wanted, o.signing(request.Args)...)
	}
	o.offer(wanted, request, alone)
	if len(o.hosts) > 0 || o.given {
		o.addSSHConfig()
	}
	var first int
	if !o.given {
		first, _ = strconv.Atoi(environ.Get(o.c.run.w.setup.Env, "GIT_CONFIG_COUNT"))
	}
	if len(o.git) > 0 && (o.given || environ.Get(o.c.env, "GIT_CONFIG_COUNT") == "") {
		for i, setting := range o.git {
			o.set(fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", first+i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", first+i, setting[1]))
		}
		o.set(fmt.Sprint("GIT_CONFIG_COUNT=", first+len(o.git)))
	}
}

// addGitSettings passes on the user's that say how to reach a remote, and that the jail's copy lacks.
func (o *outfit) addGitSettings() {
	user := o.s.trusted.user
	for _, s := range user.GitConfig() {
		if _, kinds := o.s.redactor.Redact(s.Subsection + " " + s.Value); len(kinds) > 0 || strings.Contains(s.Subsection, "://") && strings.Contains(s.Subsection, "@") && s.Section == "url" && !strings.HasPrefix(s.Subsection, "ssh") {
			continue
		}
		switch {
		case s.Section == "url":
			o.git = append(o.git, [2]string{s.Key(), s.Value})
		case s.Section == "http" && s.Name == "sslcainfo":
			text, _ := os.ReadFile(config.ExpandPath(s.Value, user.Home, "/")) // git reports an empty one
			o.git = append(o.git, [2]string{s.Key(), o.put("ca", registry.Certificates(string(text)))})
		}
	}
}

// addSSHConfig stands in for ~/.ssh, with only what concerns the command's hosts.
func (o *outfit) addSSHConfig() {
	var text, known strings.Builder
	for _, host := range o.hosts {
		fmt.Fprintf(&text, "Host %s\n%s\n", host.Alias, strings.Join(host.Settings, "\n"))
		for _, key := range host.PublicKeys {
			fmt.Fprintln(&text, "IdentityFile", o.put("key", key+"\n"))
		}
		known.WriteString(host.KnownKeys)
	}
	fmt.Fprintf(&text, "Host *\nUserKnownHostsFile %s\nUpdateHostKeys no\nCheckHostIP no\n", o.put("known_hosts", known.String()))
	switch path := o.put("ssh_config", text.String()); o.part.Program {
	case "rsync":
		o.set("RSYNC_RSH=ssh -F " + path)
	case "git", "gh":
		o.set("GIT_SSH_COMMAND=ssh -F "+path, "GIT_SSH_VARIANT=ssh")
	default:
		o.Args, o.At = []string{"-F", path}, 1
	}
}

// harmless are the variables that a script may set for a command that holds a credential.
var harmless = strings.Fields("GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_LFS_SKIP_SMUDGE GH_REPO GH_PROMPT_DISABLED NO_COLOR CLICOLOR TERM LANG LC_ALL TZ PWD")

// disarm gives the command the user's environment in the place of the script's,
// and keeps the workspace from naming a program for it to run.
func (o *outfit) disarm() {
	s, user := o.s, o.s.trusted.user
	env := slices.DeleteFunc(slices.Clone(o.c.run.w.setup.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		// Under `ua run` it is a call's, which is not the user's word.
		return secrets.IsSearchPath(name) || s.toolJail != nil && !slices.Contains(user.Env, variable) && !slices.Contains(s.jail().Environ(nil), variable) || strings.HasPrefix(name, "GIT_CONFIG_")
	})
	for _, variable := range o.c.env {
		if name, value, _ := strings.Cut(variable, "="); matchesAny(harmless, name) {
			env = environ.Set(env, name, value)
		}
	}
	search := slices.DeleteFunc(filepath.SplitList(environ.Get(user.Env, "PATH")), func(dir string) bool {
		resolved, _, _ := s.jail().Files().Stat(dir)
		return !filepath.IsAbs(dir) || s.jail().Writable(resolved)
	})
	editor := cmp.Or(environ.Get(user.Env, "GIT_EDITOR"), environ.Get(user.Env, "VISUAL"), environ.Get(user.Env, "EDITOR"), "vi")
	o.given, o.Alone, o.Env = true, true, env
	o.set("PATH="+strings.Join(search, ":"), "GIT_PAGER=cat", "GH_PAGER=cat", "GIT_EDITOR="+editor, "GIT_SEQUENCE_EDITOR="+editor,
		"GIT_ALLOW_PROTOCOL=https:http:ssh", "GIT_ASKPASS=", "GH_CONFIG_DIR="+s.jail().Locate(jail.SettingsDir)+"/gh", "GH_NO_UPDATE_NOTIFIER=1")
	o.git = append(o.git, o.repository.Disarm()...)
}

const lentPrefix = "lent-"
