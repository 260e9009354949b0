package supervisor

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/netproxy"
)

// begin tells of the paths among the server's arguments that it will not find.
func (v *server) begin(c *command, args []string) {
	v.command.Store(c)
	for _, path := range namedPaths(c.dir, args[min(1, len(args)):]) {
		if _, _, shown := v.w.s.jail().Files().Stat(path); !shown && onHost(path) {
			c.explainPath(path, false)
		}
	}
}

// review follows a call, and returns what ua has had to say since the last.
func (v *server) review(failure string) []string {
	c := v.command.Load()
	if c == nil {
		return nil
	}
	v.reviewing.Lock()
	defer v.reviewing.Unlock()
	r, s := c.run, v.w.s
	if s.grounds.mu.Lock(); r.watch != nil {
		s.checkWhole(r.watch)
	}
	if s.grounds.mu.Unlock(); failure != "" {
		for _, complaint := range complaintsIn(failure) {
			_ = slices.ContainsFunc(complaint.names, func(name string) bool { return c.explainPath(fspath.Join(c.dir, name), complaint.writes) })
		}
		c.explainPorts()
		v.explainVariables(failure, false)
	}
	// Each call is explained afresh.
	r.leads.mu.Lock()
	r.leads.told = nil
	r.leads.mu.Unlock()
	c.violations.Store(0)
	c.route.told.Clear()
	c.route.unanswered.Clear()
	return v.remarks.take()
}

// explainVariables names the dropped ones that an error mentions, or else, if the server has ended of it, all that look secret.
func (v *server) explainVariables(failure string, ended bool) {
	var named, secret []string
	for _, d := range v.dropped {
		if strings.Contains(failure, d.Name) && d.Kind != "denied" {
			named = append(named, d.Name)
		} else if d.Kind == "secret_name" && len(secret) < maxSummed {
			secret = append(secret, d.Name)
		}
	}
	if len(named) == 0 && ended {
		named = secret
	}
	if len(named) > 0 {
		say(v.w.s.remarks, fmt.Sprintf("the server %s does not get %s (rule env). %s", v.name, strings.Join(named, ", "), v.askFor("env", "the name")))
	}
}

func (v *server) askFor(key, value string) string {
	return fmt.Sprintf("%sif it is needed, ask the user to add %s to %s under [mcp.servers.%s] in %s, and to restart the server.", stop, value, key, v.name, v.w.s.Config.File)
}

// remedy takes the place of one for a command.
func (v *server) remedy(x explanation, o jail.Obstacle, writes bool) string {
	switch key := map[bool]string{false: "readable_paths", true: "writable_paths"}[writes]; {
	case o.Rule == jail.GitDirectory:
		return v.askFor(key, `"$CWD/.git"`)
	case o.Rule == jail.ProtectedFile, o.Rule == jail.NoDevice, isSocket(o.Path):
		return noRemedy
	case o.Rule == jail.WorkspaceSecret:
		return v.askFor(key, fmt.Sprintf("%q", o.Path))
	case o.Rule == jail.ReadOnlyPath && fspath.Within(o.Path, v.w.s.workspace):
		return v.askFor(key, `"$CWD"`)
	case strings.Contains(x.remedy, "ua allow") && !fspath.Within(v.w.s.Config.Home, o.Subject):
		return v.askFor(key, fmt.Sprintf("%q", o.Subject))
	case strings.Contains(x.remedy, "ua allow"):
		return v.askFor(key, "a directory of its own")
	}
	return x.remedy
}

func (v *server) refuseHost(d netproxy.Destination, isRegistry bool) *netproxy.Refusal {
	no := &netproxy.Refusal{Rule: "mcp.servers", Reason: "the server has no grant for that host", Setting: fmt.Sprintf("mcp.servers.%s.allowed_domains = [%q]", v.name, d.Host)}
	if addr, isAddress := d.Addr(); isRegistry {
		no.Setting = fmt.Sprintf("mcp.servers.%s.registries = true", v.name)
	} else if isAddress {
		no.Setting = fmt.Sprintf(`mcp.servers.%s.allowed_networks = ["%s/%d"]`, v.name, addr, addr.BitLen())
	}
	return no
}

// serverRemarks keeps ua's own lines for the model too, which does not see a server's standard error.
type serverRemarks struct {
	to    io.Writer
	mu    sync.Mutex
	lines []string
}

func (r *serverRemarks) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines[max(0, len(r.lines)-maxExplained+1):], strings.TrimSpace(string(line)))
	return r.to.Write(line)
}

func (r *serverRemarks) take() (lines []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lines, r.lines = r.lines, nil
	return lines
}
