package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard"
)

const (
	maxCount = 1_000_000
	maxSecs  = 366 * 24 * 60 * 60
	maxSize  = 1 << 30
	maxPort  = 65535
)

// keys lists the settings that only config.toml may hold.
func (c *Config) keys() []key {
	s, m := &c.Sandbox, &c.LLM
	return slices.Concat(c.DLP.keys(), c.MCP.keys(), c.auditKeys(), c.serveKeys(), []key{
		{"sandbox.enabled", boolean(&s.Enabled)},
		{"sandbox.mode", oneOf(&s.Mode, "strict", "permissive", "off")},
		{"sandbox.allow_weaker", boolean(&s.AllowWeaker)},
		{"sandbox.writable_paths", list(&s.WritablePaths, filePath)},
		{"sandbox.readable_paths", list(&s.ReadablePaths, filePath)},
		{"sandbox.denied_paths", list(&s.DeniedPaths, filePath)},
		{"sandbox.devices", list(&s.Devices, filePath)},
		{"sandbox.secret_readers", s.setSecretReaders},
		{"sandbox.mach_services", list(&s.MachServices, text)},
		{"sandbox.lima_instance", text(&s.LimaInstance)},
		{"sandbox.tmp", oneOf(&s.Tmp, "auto", "private", "shared")},
		{"sandbox.network", oneOf(&s.Network, "proxy", "none", "full")},
		{"sandbox.allowed_domains", s.setDomains},
		{"sandbox.allowed_networks", list(&s.AllowedNetworks, network)},
		{"sandbox.denied_domains", list(&s.DeniedDomains, domain)},
		{"sandbox.denied_networks", list(&s.DeniedNetworks, network)},
		{"sandbox.registries", oneOf(&s.Registries, "allow", "ask")},
		{"sandbox.fetchers", list(&s.Fetchers, text)},
		{"sandbox.connections_per_minute", integer(&s.ConnectionsPerMinute, 0, maxCount)},
		{"sandbox.connection_burst", integer(&s.ConnectionBurst, 1, maxCount)},
		{"sandbox.domain_rates", s.setDomainRates},
		{"sandbox.published_ports", list(&s.PublishedPorts, publishedPort)},
		{"sandbox.host_ports", list(&s.HostPorts, port)},
		{"sandbox.unix_sockets", list(&s.UnixSockets, socketPath)},
		{"sandbox.proxy_port", integer(&s.ProxyPort, 0, maxPort)},
		{"sandbox.max_memory_mb", integer(&s.Limits.MemoryMB, 0, maxSize)},
		{"sandbox.max_pids", integer(&s.Limits.Pids, 0, 1<<22)},
		{"sandbox.max_cpu_seconds", integer(&s.Limits.CPUSeconds, 0, maxSize)},
		{"sandbox.max_disk_mb_per_sec", integer(&s.Limits.DiskMBPerSec, 0, maxCount)},
		{"sandbox.command_timeout_secs", integer(&s.Limits.CommandSecs, 0, maxSecs)},
		{"sandbox.session_timeout_secs", integer(&s.Limits.SessionSecs, 0, maxSecs)},

		{"approval.default", oneOf(&c.Approval.Default, "auto", "confirm", "step")},
		{"approval.allow", list(&c.Approval.Allow, allowedClass)},
		{"approval.remote_reads", boolean(&c.Approval.RemoteReads)},
		{"approval.timeout_secs", integer(&c.Approval.TimeoutSecs, 1, maxSecs)},

		{"credentials.allow", list(&c.Credentials.Allow, func(to *string) setter { return oneOf(to, "github", "git", "ssh", "signing") })},

		{"shell.bash_fallback", boolean(&c.Shell.BashFallback)},

		{"run.state_paths", list(&c.Run.StatePaths, filePath)},
		{"run.keep_env", list(&c.Run.KeepEnv, func(to *string) setter { return checked(to, checkVariables) })},

		{"llm.provider", checked(&m.Provider, checkProvider)},
		{"llm.model", text(&m.Model)},
		{"llm.base_url", checked(&m.BaseURL, checkURL)},
		{"llm.api_key_cmd", text(&m.APIKeyCmd)},
		{"llm.max_agent_iterations", integer(&m.MaxAgentIterations, 1, maxCount)},
		{"llm.max_commands_per_batch", integer(&m.MaxCommandsPerBatch, 1, maxCount)},
		{"llm.command_timeout_secs", integer(&m.CommandTimeoutSecs, 1, maxSecs)},
		{"llm.plan_timeout_secs", integer(&m.PlanTimeoutSecs, 1, maxSecs)},
		{"llm.max_output_bytes", integer(&m.MaxOutputBytes, 1, maxSize)},
		{"llm.max_conversation_turns", integer(&m.MaxConversationTurns, 1, maxCount)},
		{"llm.max_terminal_lines", integer(&m.MaxTerminalLines, 1, maxCount)},
		{"llm.request_timeout_secs", integer(&m.RequestTimeoutSecs, 1, maxSecs)},
		{"llm.max_tokens", integer(&m.MaxTokens, 1, maxCount)},
		{"llm.token_budget", integer(&m.TokenBudget, 0, 1<<40)},

		{"undo.enabled", boolean(&c.Undo.Enabled)},
		{"undo.skip_commands", list(&c.Undo.SkipCommands, beginning)},
		{"undo.triggers", list(&c.Undo.Triggers, beginning)},
		{"undo.keep_checkpoints", integer(&c.Undo.KeepCheckpoints, 1, maxCount)},
		{"undo.keep_calls", integer(&c.Undo.KeepCalls, 1, maxCount)},
		{"undo.retain_days", integer(&c.Undo.RetainDays, 1, 36500)},
		{"undo.max_total_mb", integer(&c.Undo.MaxTotalMB, 1, maxSize)},
		{"undo.max_file_mb", integer(&c.Undo.MaxFileMB, 1, maxSize)},

		{"fuse.enabled", boolean(&c.FUSE.Enabled)},
		{"fuse.enable_command", c.setEnableCommand},
		{"fuse.marker_file", parsed(&c.FUSE.MarkerFile, c.hostPath)},
	})
}

func filePath(to *string) setter { return checked(to, checkPath) }

func socketPath(to *string) setter {
	return checked(to, func(s string) error {
		if strings.HasPrefix(s, "@") {
			return errors.New("an abstract socket cannot be reached from the jail's own network: have its server listen on a path")
		}
		return checkPath(s)
	})
}

// beginning is a command's first words.
func beginning(to *string) setter {
	return checked(to, func(s string) error {
		if strings.TrimSpace(s) == "" {
			return errors.New("a command cannot be empty")
		}
		return nil
	})
}

func (s *Sandbox) setSecretReaders(table *node, name string) error {
	if _, ok := table.value.(map[string]any); !ok {
		return table.wrongType(name, `a table, such as { ".env" = ["npm test"] }`)
	}
	for _, n := range table.children {
		reader := SecretReader{Path: n.name}
		if _, nested := n.value.(map[string]any); nested {
			return n.errorf("%s: put a name with dots in quotes", name)
		} else if err := checkPath(n.name); err != nil {
			return n.errorf("%s: %v", name, err)
		} else if err := list(&reader.Commands, beginning)(n, name+"."+n.name); err != nil {
			return err
		}
		s.SecretReaders = append(slices.Clip(s.SecretReaders), reader)
	}
	return nil
}

func allowedClass(to *guard.Class) setter { return parsed(to, parseAllowed) }

func checkProvider(s string) error {
	if s == "" {
		return nil
	}
	return checkChoice(s, []string{"anthropic", "openai"})
}

// checkURL does not repeat the value, which may hold a password.
func checkURL(s string) error {
	if u, err := url.Parse(s); s != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("the value must be a URL that begins with http:// or https://")
	}
	return nil
}
