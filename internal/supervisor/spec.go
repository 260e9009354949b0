package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/statedir"
	"github.com/unixagent/ua/jail"
)

// expand returns the config's paths as absolute ones.
func (s *Session) expand(paths []string) []string {
	expanded := slices.Grow([]string(nil), len(paths))
	for _, path := range paths {
		// With no workspace, what is relative to it names nothing.
		if path = config.ExpandPath(path, s.Config.Home, cmp.Or(s.workspace, "/\x00")); !strings.Contains(path, "\x00") {
			expanded = append(expanded, path)
		}
	}
	return expanded
}

// stateDir holds the workspace's /tmp, scratch, caches and settings.
func (s *Session) stateDir() string {
	return statedir.Path(s.Config.DataDir, s.owner())
}

// owner is whose state and allowances the jail has. An MCP server shares neither with the workspace's commands.
func (s *Session) owner() string {
	if s.server != nil {
		return s.workspace + "//mcp-" + s.server.name
	}
	return s.workspace
}

// configuredSpec is the part of the Spec that follows from the config and the flags.
func (s *Session) configuredSpec() jail.Spec {
	c, expand := s.Config, s.expand
	return jail.Spec{
		Workspace: s.workspace, Home: c.Home, Dir: s.dir, Env: s.env, Host: s.Host, Programs: s.programs,
		Writable:     slices.Concat(expand(c.Sandbox.WritablePaths), s.Write),
		Readable:     slices.Concat(expand(c.Sandbox.ReadablePaths), s.Read),
		Denied:       slices.Concat(expand(c.Sandbox.DeniedPaths), c.OwnSecretFiles(), []string{c.Audit.Path, c.Audit.Path + audit.AnchorSuffix}),
		OwnDirs:      []string{c.ConfigDir, c.DataDir},
		OwnFiles:     c.Files,
		Devices:      expand(c.Sandbox.Devices),
		Files:        c.FilePolicy(s.workspace),
		FUSE:         jail.FUSE{Enabled: c.FUSE.Enabled, EnableCommand: c.FUSE.EnableCommand, MarkerFile: c.FUSE.MarkerFile, Config: c.File},
		MachServices: c.Sandbox.MachServices,
		Trace:        s.Explain,
		State:        s.stateDir(),
		Limits:       s.jailLimits(),
		OnlyReads:    s.reader,
		ProxyPort:    s.proxyPort(),
		SharedTmp:    c.Sandbox.Tmp == "shared" || c.Sandbox.Tmp == "auto" && s.Bare,
		OwnTmp:       c.Sandbox.Tmp == "private" || s.server != nil,
	}
}

func (s *Session) spec() jail.Spec {
	spec := s.configuredSpec()
	spec.GitDir, _ = s.gitDir()
	spec.Hooks = s.hooks()
	s.grounds.mu.Lock()
	spec.Secrets, _ = s.secretsToHide()
	s.grounds.mu.Unlock()
	spec.Allowed = s.allowedPaths()
	if slices.ContainsFunc(s.trusted.user.Env, hasProxyPassword) { // it is mostly set there
		spec.Denied = append(spec.Denied, "/etc/environment")
	}
	if spec.SharedTmp || s.jail().Layers().OnHost() && !spec.OwnTmp { // Claude Code runs git there, which obeys what it finds
		spec.Denied = append(spec.Denied, fmt.Sprintf("/tmp/claude-%d/bash-edit-diff", os.Getuid()))
	}
	if s.relay != nil {
		spec.Terminal = s.relay.Slave().Name()
	}
	return spec
}

// notices are what the user must know before anything runs.
func (s *Session) notices() []string { return append(s.lastingNotices(), s.noteWeaker()...) }

func (s *Session) lastingNotices() []string {
	notices := slices.Concat(s.Config.Warnings, s.jail().Notices(), s.unenforced(), s.unpublished, s.socketWarnings())
	if _, notice := s.gitDir(); notice != "" {
		notices = append(notices, notice)
	}
	return notices
}
