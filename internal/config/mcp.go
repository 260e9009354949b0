package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/netproxy"
)

// MCP is the [mcp] table.
type MCP struct {
	ToolPolicy             string // empty goes by Allowed
	Allowed, Denied, Asked []Tools
	FailClosed             bool
	AutoTrustFirst         bool
	OnChange               string
	CallsPerMinute, Burst  int
	MaxMessageMB           int
	Servers                map[string]Server
}

// Tools names some by two patterns.
type Tools struct{ Server, Tool string }

// Server is an [mcp.servers.NAME] table: what its jail has beyond a view of the workspace.
type Server struct {
	ReadablePaths, WritablePaths []string
	AllowedDomains               []netproxy.Pattern
	AllowedNetworks              []netip.Prefix
	HostPorts                    []int
	Registries                   bool
	Env                          []string
	CallsPerMinute, Burst        int // -1 stands for those of [mcp]
}

func (m *MCP) keys() []key {
	return []key{
		{"mcp.tool_policy", oneOf(&m.ToolPolicy, "allowlist", "denylist", "none")},
		{"mcp.allowed_tools", list(&m.Allowed, tools)},
		{"mcp.denied_tools", list(&m.Denied, tools)},
		{"mcp.ask_tools", list(&m.Asked, tools)},
		{"mcp.fail_closed", boolean(&m.FailClosed)},
		{"mcp.auto_trust_first", boolean(&m.AutoTrustFirst)},
		{"mcp.on_change", oneOf(&m.OnChange, "block", "alert", "allow")},
		{"mcp.calls_per_minute", integer(&m.CallsPerMinute, 0, maxCount)},
		{"mcp.burst", integer(&m.Burst, 1, maxCount)},
		{"mcp.max_message_mb", integer(&m.MaxMessageMB, 1, 1024)},
		{"mcp.servers", m.addServers},
	}
}

func (s *Server) keys(prefix string) []key {
	return []key{
		{prefix + "readable_paths", list(&s.ReadablePaths, filePath)},
		{prefix + "writable_paths", list(&s.WritablePaths, filePath)},
		{prefix + "allowed_domains", list(&s.AllowedDomains, domain)},
		{prefix + "allowed_networks", list(&s.AllowedNetworks, network)},
		{prefix + "host_ports", list(&s.HostPorts, port)},
		{prefix + "registries", boolean(&s.Registries)},
		{prefix + "env", list(&s.Env, func(to *string) setter { return checked(to, checkVariables) })},
		{prefix + "calls_per_minute", integer(&s.CallsPerMinute, 0, maxCount)},
		{prefix + "burst", integer(&s.Burst, 1, maxCount)},
	}
}

func (m *MCP) addServers(table *node, name string) error {
	const want = "a table, such as [mcp.servers.notes]"
	if _, ok := table.value.(map[string]any); !ok {
		return table.wrongType(name, want)
	}
	servers := map[string]Server{}
	maps.Copy(servers, m.Servers)
	for _, n := range table.children {
		s, prefix := m.serverAsWritten(n.name), name+"."+n.name+"."
		if _, ok := n.value.(map[string]any); !ok {
			return n.wrongType(name+"."+n.name, want)
		} else if err := CheckServerName(n.name); err != nil {
			return n.errorf("%s: %v", name, err)
		} else if err := decode(n, prefix, s.keys(prefix)); err != nil {
			return err
		}
		servers[n.name], m.Servers = s, servers
	}
	return nil
}

// CheckServerName refuses one that could not be a file's name or a bare key.
func CheckServerName(name string) error {
	if !isPlainName(name, 64) || name[0] == '-' {
		return fmt.Errorf("%q cannot name a server: use at most 64 letters, digits, _ and -", name)
	}
	return nil
}

func isPlainName(name string, longest int) bool {
	return name != "" && len(name) <= longest && strings.Trim(name, "_-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func tools(to *Tools) setter {
	pattern := func(to *string) setter {
		return checked(to, func(s string) error {
			if _, err := path.Match(s, ""); err != nil || s == "" {
				return errors.New("give a name, or a pattern with * and ?")
			}
			return nil
		})
	}
	return func(n *node, name string) error {
		const example = `{ server = "github", tool = "delete_*" }`
		if _, ok := n.value.(map[string]any); !ok {
			return n.wrongType(name, "a table, such as "+example)
		} else if err := decode(n, "", []key{{"server", pattern(&to.Server)}, {"tool", pattern(&to.Tool)}}); err != nil {
			return err
		} else if to.Server == "" || to.Tool == "" {
			return n.errorf(`%s needs both a server and a tool, as in %s; "*" stands for all`, name, example)
		}
		return nil
	}
}

func (m *MCP) serverAsWritten(name string) Server {
	if s, found := m.Servers[name]; found {
		return s
	}
	return Server{CallsPerMinute: -1, Burst: -1}
}

// Server returns a server's settings, whether or not it has a table.
func (m *MCP) Server(name string) Server {
	s := m.serverAsWritten(name)
	if s.CallsPerMinute < 0 {
		s.CallsPerMinute = m.CallsPerMinute
	}
	if s.Burst < 0 {
		s.Burst = m.Burst
	}
	return s
}

func (m *MCP) policy() string {
	if len(m.Allowed) > 0 {
		return cmp.Or(m.ToolPolicy, "allowlist")
	}
	return cmp.Or(m.ToolPolicy, "denylist")
}

// Forbids returns the key that forbids a tool, or "".
func (m *MCP) Forbids(server, tool string) string {
	switch {
	case m.policy() != "none" && lists(m.Denied, server, tool):
		return "mcp.denied_tools"
	case m.policy() == "allowlist" && !lists(m.Allowed, server, tool):
		return "mcp.allowed_tools"
	}
	return ""
}

// Asks tells a tool that needs a question.
func (m *MCP) Asks(server, tool string) bool { return lists(m.Asked, server, tool) }

func lists(entries []Tools, server, tool string) bool {
	matches := func(pattern, name string) bool { // a slash is a character like any other
		ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
		return ok
	}
	return slices.ContainsFunc(entries, func(e Tools) bool { return matches(e.Server, server) && matches(e.Tool, tool) })
}

// idle names the lists that the policy does not read.
func (m *MCP) idle() []string {
	return map[string][]string{"none": {"allowed_tools", "denied_tools"}, "denylist": {"allowed_tools"}}[m.policy()]
}

// undoTightening takes back what makes m stricter than before.
func (m *MCP) undoTightening(before MCP) {
	order := []string{"none", "denylist", "allowlist"}
	if now, old := slices.Index(order, m.policy()), slices.Index(order, before.policy()); now > old || now == old && isSubset(m.Allowed, before.Allowed) {
		m.ToolPolicy, m.Allowed = before.ToolPolicy, before.Allowed
	}
	m.Denied, m.Asked = before.Denied, before.Asked
	later(&m.FailClosed, before.FailClosed, false, true)
	later(&m.AutoTrustFirst, before.AutoTrustFirst, true, false)
	later(&m.OnChange, before.OnChange, "allow", "alert", "block")
	lower(&m.CallsPerMinute, before.CallsPerMinute)
	lower(&m.Burst, before.Burst)
	lower(&m.MaxMessageMB, before.MaxMessageMB)
}
