// Package config reads the user's settings, the user's and the system's
// policies, and a project's file. It trusts the first three and the environment
// that locates them, and the last only once the user has. It
// guarantees that whatever they say is acted on, refused with its file and
// line, or named in Warnings.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"syscall"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/signals"
	"github.com/unixagent/ua/netproxy"
)

const systemPolicy = "/etc/unixagent/policy.toml"

// Config is the defaults with every file laid over them.
type Config struct {
	Sandbox     Sandbox
	Approval    Approval
	Credentials Credentials
	Shell       Shell
	Run         Run
	LLM         LLM
	DLP         DLP
	MCP         MCP
	Audit       Audit
	Serve       Serve
	Undo        Undo
	FUSE        FUSE

	Env     secrets.EnvRules // of all three files
	Rules   []guard.Rule     // the user's policy
	Floor   []guard.Rule     // the system's policy
	Project []guard.Rule     // the workspace's, as a floor
	Signals signals.Policy
	Proofs  approval.Proofs // the strongest of all files

	Home      string
	ConfigDir string
	DataDir   string
	Files     []string // the files that were read
	File      string   // config.toml's path, read or not
	Shared    bool     // File is readable by its group or by others
	Warnings  []string // settings that have no effect

	user, system policy
	hasProject   bool
	projectFiles []fileRule        // trusted or not, since an allow lifts nothing of another file's
	limitFiles   map[string]string // by key, where a project has set one
}

// Sandbox is the [sandbox] table. Its paths are as written: see ExpandPath.
type Sandbox struct {
	Enabled       bool
	Mode          string
	AllowWeaker   bool
	WritablePaths []string
	ReadablePaths []string
	DeniedPaths   []string
	Devices       []string
	SecretReaders []SecretReader
	Tmp           string
	Network       string

	AllowedDomains  []netproxy.Pattern // nil stands for the built-in list
	DeniedDomains   []netproxy.Pattern
	AllowedNetworks []netip.Prefix
	DeniedNetworks  []netip.Prefix
	Registries      string
	Fetchers        []string
	PublishedPorts  []PublishedPort
	HostPorts       []int
	UnixSockets     []string
	ProxyPort       int

	ConnectionsPerMinute int
	ConnectionBurst      int
	DomainRates          []netproxy.DomainRate

	Limits Limits

	MachServices []string
	LimaInstance string
}

// SecretReader shows a secret of the workspace to the commands that begin in certain ways.
type SecretReader struct {
	Path     string
	Commands []string
}

// Approval is the [approval] table.
type Approval struct {
	Default     string
	Allow       []guard.Class
	RemoteReads bool
	TimeoutSecs int

	Server, ServerKeyFile, ServerCAFile string
}

// Credentials is the [credentials] table.
type Credentials struct {
	Allow []string
}

// Shell is the [shell] table.
type Shell struct {
	BashFallback bool
}

// Run is the [run] table: what an agent tool gets and its commands do not.
type Run struct {
	StatePaths []string
	KeepEnv    []string
}

// LLM is the [llm] table. It converts to llm.Settings, so the two must keep
// the same fields in the same order.
type LLM struct {
	Provider             string
	Model                string
	BaseURL              string
	APIKeyCmd            string
	MaxAgentIterations   int
	MaxCommandsPerBatch  int
	CommandTimeoutSecs   int
	PlanTimeoutSecs      int
	MaxOutputBytes       int
	MaxConversationTurns int
	MaxTerminalLines     int
	RequestTimeoutSecs   int
	MaxTokens            int
	TokenBudget          int
}

// Undo is the [undo] table.
type Undo struct {
	Enabled         bool
	SkipCommands    []string // how the commands begin whose changes are not recorded
	Triggers        []string // and those that get a checkpoint first
	KeepCheckpoints int
	KeepCalls       int
	RetainDays      int
	MaxTotalMB      int
	MaxFileMB       int
}

func defaults() *Config {
	return &Config{
		Sandbox: Sandbox{
			Enabled:       true,
			Mode:          "strict",
			WritablePaths: []string{"$CWD"},
			Tmp:           "auto",
			AllowWeaker:   true,
			Network:       "proxy",
			Registries:    "allow",

			ConnectionsPerMinute: 600,
			ConnectionBurst:      50,

			Limits: defaultLimits(),
		},
		Approval: Approval{Default: "auto", TimeoutSecs: 300},
		Shell:    Shell{BashFallback: true},
		LLM: LLM{
			MaxAgentIterations:   10,
			MaxCommandsPerBatch:  10,
			CommandTimeoutSecs:   300,
			PlanTimeoutSecs:      1800,
			MaxOutputBytes:       1 << 20,
			MaxConversationTurns: 20,
			MaxTerminalLines:     200,
			RequestTimeoutSecs:   120,
			MaxTokens:            8192,
		},
		DLP:   DLP{Personal: secrets.Personal{Kinds: secrets.PersonalKinds()}, Attachments: "refuse", LogBodies: true},
		MCP:   MCP{FailClosed: true, AutoTrustFirst: true, OnChange: "block", CallsPerMinute: 120, Burst: 20, MaxMessageMB: 16},
		Audit: defaultAudit(),
		Serve: Serve{Auth: "api_key", OIDC: OIDC{GroupsClaim: "groups", Scopes: []string{"openid", "profile", "email", "groups"}}},
		Undo: Undo{
			Enabled:         true,
			Triggers:        []string{"rm", "rmdir", "unlink", "mv", "rename", "git reset", "git checkout", "git clean", "git stash"},
			KeepCheckpoints: 50,
			KeepCalls:       1000,
			RetainDays:      7,
			MaxTotalMB:      5000,
			MaxFileMB:       100,
		},
	}
}

// Load reads config.toml, the user's policy.toml and the system's. None has to
// exist. An explicitPath that is not empty replaces config.toml and must exist.
func Load(explicitPath string) (*Config, error) {
	return load(explicitPath, systemPolicy)
}

func load(explicitPath, systemPath string) (*Config, error) {
	c := defaults()
	if err := c.locate(explicitPath); err != nil {
		return nil, err
	}

	for _, file := range []struct {
		path     string
		required bool
		apply    func(*document) error
	}{
		{c.File, explicitPath != "", func(d *document) error { return c.apply(d, &c.user) }},
		{filepath.Join(c.ConfigDir, "policy.toml"), false, func(d *document) error { return c.user.apply(d, c.Home) }},
		{systemPath, false, func(d *document) error { return cmp.Or(c.system.apply(d, c.Home), c.system.refuseOutside()) }},
	} {
		d, err := readDocument(file.path)
		// ENOTDIR comes from a home such as /dev/null.
		if !file.required && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if err := file.apply(d); err != nil {
			return nil, err
		}
		c.Files = append(c.Files, file.path)
	}
	c.merge()
	return c, nil
}

// apply lays config.toml over the defaults. Its environment rules join p.
func (c *Config) apply(d *document, p *policy) error {
	c.Shared = d.mode.IsRegular() && d.mode&0o044 != 0
	if err := decode(d.root, "", append(c.keys(), p.envKeys()...)); err != nil {
		return err
	}
	c.warnOfNoEffect(d.root)
	return c.checkKeySource(d.root)
}

// warnOfNoEffect names each key of the file that asks for something that will not be done.
func (c *Config) warnOfNoEffect(root *node) {
	warn := func(table, why string, names ...string) {
		for _, name := range names {
			if n := root.field(table).field(name); n != nil && n.value != "" && !reflect.DeepEqual(n.value, []any{}) {
				c.warnf("%s: %s.%s has no effect %s", n.source(), table, name, why)
			}
		}
	}
	if c.Sandbox.Network == "none" {
		warn("sandbox", `with network = "none"`, "allowed_domains", "allowed_networks", "host_ports", "unix_sockets")
	}
	why, idle := idleHere(c.Sandbox)
	warn("sandbox", why, idle...)
	warn("mcp", "with tool_policy = "+strconv.Quote(c.MCP.policy()), c.MCP.idle()...)
}

func (c *Config) warnf(format string, args ...any) {
	c.Warnings = append(slices.Clip(c.Warnings), fmt.Sprintf(format, args...))
}
