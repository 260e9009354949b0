package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/putback"
	"github.com/unixagent/ua/internal/survey"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/netproxy"
)

// Allowance checks what the user has typed for a workspace, and returns it as
// it is stored. One that is to be revoked need not be possible any more.
func Allowance(o Options, a allowance.Allowance, revoke bool) (_ allowance.Allowance, warning string, err error) {
	if a.For = strings.Join(strings.Fields(a.For), " "); a.For != "" && a.Kind != allowance.Read {
		return a, "", errors.New("--for goes only with `ua allow read`, for a secret in the workspace")
	}
	switch a.Kind {
	case allowance.Read, allowance.Write:
		return allowedPath(o, a, revoke)
	case allowance.Host:
		pattern, failure := netproxy.ParsePattern(a.Value)
		a.Value, err = pattern.String(), failure
	case allowance.Port:
		port, failure := strconv.ParseUint(a.Value, 10, 16)
		if failure != nil || port == 0 {
			err = fmt.Errorf("%q is not a port from 1 to 65535", a.Value)
		}
		a.Value, warning = strconv.FormatUint(port, 10), "every class of command reaches that port of the host's loopback"
	case allowance.Class:
		if a.Value == allowance.Undoable {
			break
		}
		classes, failure := config.ParseClasses(a.Value)
		if err = failure; err == nil && len(classes) != 1 {
			err = errors.New("name one class, such as write")
		} else if err == nil {
			if a.Value = classes[0].String(); !revoke && o.Config.Proofs.For(classes[0]) != approval.NoProof {
				err = fmt.Errorf("[proof] in the config demands a question for each %s command; take the class out of that table first", a.Value)
			}
		}
	default:
		err = fmt.Errorf("unknown kind %q: it is read, write, host, port or class", a.Kind)
	}
	if o.Config.Sandbox.Network == "none" && (a.Kind == allowance.Host || a.Kind == allowance.Port) {
		warning = `it has no effect while sandbox.network = "none"`
	}
	if revoke {
		warning = ""
	}
	return a, warning, err
}

func allowedPath(o Options, a allowance.Allowance, revoke bool) (_ allowance.Allowance, warning string, err error) {
	dir, err := os.Getwd()
	host, failure := jail.HostFiles()
	if err = errors.Join(err, failure); err != nil || a.Value == "" {
		return a, "", errors.Join(err, errors.New("name a path"))
	}
	typed := config.ExpandPath(a.Value, o.Config.Home, dir)
	path, _, exists := host.Stat(typed)
	inside := fspath.Within(path, o.Workspace)
	if a.Value = path; revoke {
		if stored, _ := allowance.StoreOf(o.Config.DataDir, o.Workspace).Load(); slices.ContainsFunc(stored, func(old allowance.Allowance) bool { return old.Value == typed }) {
			a.Value = typed
		}
		return a, "", nil
	}
	switch {
	case fspath.Within(typed, o.Workspace) && !inside:
		return a, "", fmt.Errorf("refusing %s: it is a link to %s, which a jailed command could have made; name its target instead", typed, path)
	case !exists && !inside:
		return a, "", fmt.Errorf("%s does not exist: create it first", path)
	case a.For != "" && (!inside || !survey.MayBeSecret(filepath.Split(typed)) && !onHost(typed+".pub")):
		return a, "", fmt.Errorf("--for is for a secret in the workspace, and %s is none: leave it out", path)
	}
	s := &Session{Options: o, common: &common{}, dir: o.Workspace, workspace: o.Workspace, env: os.Environ()}
	if inside && a.Kind == allowance.Write { // a job that runs must not have it put back
		putback.NoteOpened(s.surveyDir(), []string{path})
	}
	if s.Config, err = o.Config.ForProject(o.Workspace); err != nil {
		return a, "", err
	}
	if a.Kind == allowance.Write && slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !inside && fspath.Within(dir, path) }) {
		warning = path + " holds programs on your PATH, and commands can now change them"
	}
	return a, warning, jail.CheckAllowed(s.configuredSpec(), path, a.Kind == allowance.Write)
}

// allowsHost tells a destination that `ua allow host` has named.
func (s *Session) allowsHost(d netproxy.Destination) bool {
	return slices.ContainsFunc(s.allowances().Of(allowance.Host), func(text string) bool {
		pattern, err := netproxy.ParsePattern(text)
		_, matches := netproxy.Match([]netproxy.Pattern{pattern}, d)
		return err == nil && matches
	})
}

// hostPorts are those of the config and of `ua allow port`.
func (s *Session) hostPorts() []int {
	ports := slices.Clip(s.Config.Sandbox.HostPorts)
	for _, text := range s.allowances().Of(allowance.Port) {
		if port, err := strconv.Atoi(text); err == nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// rootSockets are those of daemons that do as root whatever a client asks.
var rootSockets = []string{"docker", "containerd", "podman", "crio", "lxd", "incus", "libvirt", "snapd", "systemd/private"}

func (s *Session) socketWarnings() (warnings []string) {
	for _, path := range s.expand(s.Config.Sandbox.UnixSockets) {
		if slices.ContainsFunc(rootSockets, func(name string) bool { return strings.Contains(path, name) }) {
			warnings = append(warnings, "sandbox.unix_sockets has "+path+": a command that reaches it can leave the jail, and is mostly as good as root on this machine")
		}
	}
	return warnings
}
