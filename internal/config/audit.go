package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// Audit is the [audit] table. Its paths are absolute.
type Audit struct {
	Path       string
	RetainDays int // zero keeps everything
	Integrity  Integrity
	Export     Export
}

// Integrity is the [audit.integrity] table: where the chain's keys are.
type Integrity struct {
	KeySource   string
	KeyFile     string // empty for the one that ua makes
	KeyEnv      string
	OldKeyFiles []string
	CacheSecs   int

	Vault Vault
	AWS   struct{ KeyID, Region, Endpoint string }
	GCP   struct{ KeyName, Endpoint string }
	Azure struct{ VaultURL, SecretName string }
}

// Vault is where in HashiCorp Vault the keys are, and how to log in.
type Vault struct {
	Address, Mount, Path, Field       string
	KVVersion                         int
	Auth, AuthMount, Role, SecretFile string
}

// Export is the [audit.export] table.
type Export struct{ Syslog, OTLP string }

func defaultAudit() Audit {
	return Audit{RetainDays: 30, Integrity: Integrity{
		KeySource: "file", KeyEnv: "UA_AUDIT_KEY", CacheSecs: 900, Vault: Vault{Mount: "secret", Field: "key", KVVersion: 2, Auth: "token"},
	}}
}

func (c *Config) auditKeys() []key {
	const in = "audit.integrity."
	i, v := &c.Audit.Integrity, &c.Audit.Integrity.Vault
	return []key{
		{"audit.path", parsed(&c.Audit.Path, c.auditPath)},
		{"audit.retain_days", integer(&c.Audit.RetainDays, 0, 36500)},
		{in + "key_source", oneOf(&i.KeySource, "file", "env", "vault", "aws_kms", "gcp_kms", "azure_keyvault")},
		{in + "key_file", c.ownFile(&i.KeyFile)},
		{in + "key_env", checked(&i.KeyEnv, checkVariables)},
		{in + "old_key_files", list(&i.OldKeyFiles, c.ownFile)},
		{in + "cache_secs", integer(&i.CacheSecs, 1, maxSecs)},
		{in + "vault.address", checked(&v.Address, checkURL)},
		{in + "vault.mount", text(&v.Mount)},
		{in + "vault.path", text(&v.Path)},
		{in + "vault.field", text(&v.Field)},
		{in + "vault.kv_version", integer(&v.KVVersion, 1, 2)},
		{in + "vault.auth", oneOf(&v.Auth, "token", "approle", "kubernetes")},
		{in + "vault.auth_mount", text(&v.AuthMount)},
		{in + "vault.role", text(&v.Role)},
		{in + "vault.secret_file", c.ownFile(&v.SecretFile)},
		{in + "aws_kms.key_id", text(&i.AWS.KeyID)},
		{in + "aws_kms.region", text(&i.AWS.Region)},
		{in + "aws_kms.endpoint", checked(&i.AWS.Endpoint, checkURL)},
		{in + "gcp_kms.key_name", text(&i.GCP.KeyName)},
		{in + "gcp_kms.endpoint", checked(&i.GCP.Endpoint, checkURL)},
		{in + "azure_keyvault.vault_url", checked(&i.Azure.VaultURL, checkURL)},
		{in + "azure_keyvault.secret_name", text(&i.Azure.SecretName)},
		{"audit.export.syslog", checked(&c.Audit.Export.Syslog, checkSyslog)},
		{"audit.export.otlp", checked(&c.Audit.Export.OTLP, checkURL)},
	}
}

// auditPath starts a relative path beside the config, so that the log does not
// move with the workspace.
func (c *Config) auditPath(s string) (string, error) {
	if s == "" {
		return "", errors.New("the log cannot be switched off: leave the key out for the default path")
	}
	return c.besideConfig("the log", s)
}

func (c *Config) besideConfig(what, s string) (string, error) {
	if first, _, _ := strings.Cut(s, "/"); isWorkspace(first) {
		return "", errors.New(what + " cannot be in $CWD, which commands may write")
	}
	return ExpandPath(s, c.Home, filepath.Dir(c.File)), checkPath(s)
}

func (c *Config) ownFile(to *string) setter {
	return parsed(to, func(s string) (string, error) { return c.besideConfig("the file", s) })
}

func checkSyslog(s string) error {
	u, err := url.Parse(s)
	if s != "" && (err != nil || (u.Scheme != "unix" || u.Path == "") && (!slices.Contains([]string{"udp", "tcp", "tls"}, u.Scheme) || u.Hostname() == "")) {
		return errors.New("give udp://HOST:PORT, tcp://HOST:PORT, tls://HOST:PORT or unix:///dev/log")
	}
	return nil
}

// checkKeySource refuses a source that lacks a setting, and settings that are not the source's.
func (c *Config) checkKeySource(root *node) error {
	i, table := c.Audit.Integrity, root.field("audit").field("integrity")
	for _, need := range [][3]string{
		{"vault", "path", i.Vault.Path}, {"aws_kms", "key_id", i.AWS.KeyID}, {"gcp_kms", "key_name", i.GCP.KeyName},
		{"azure_keyvault", "vault_url", i.Azure.VaultURL}, {"azure_keyvault", "secret_name", i.Azure.SecretName},
	} {
		if need[0] == i.KeySource && need[2] == "" {
			return table.field("key_source").errorf("key_source = %q needs audit.integrity.%[1]s.%s", need[0], need[1])
		}
	}
	for _, pair := range [][2]string{{"key_file", "file"}, {"key_env", "env"}, {"vault", "vault"}, {"aws_kms", "aws_kms"}, {"gcp_kms", "gcp_kms"}, {"azure_keyvault", "azure_keyvault"}} {
		if n := table.field(pair[0]); n != nil && pair[1] != i.KeySource {
			c.warnf("%s: audit.integrity.%s has no effect unless key_source = %q", n.source(), pair[0], pair[1])
		}
	}
	return nil
}

// OwnSecretFiles returns those that a jail must hide, beside ua's directories.
func (c *Config) OwnSecretFiles() []string {
	i := c.Audit.Integrity
	return slices.DeleteFunc(append([]string{i.KeyFile, i.Vault.SecretFile, c.Approval.ServerKeyFile, c.Serve.TLSKey}, i.OldKeyFiles...), func(path string) bool { return path == "" })
}

// The variables with ua's own secrets, which no setting lets into a jail.
const (
	ServerKeyVariable  = "UA_SERVER_KEY"
	OIDCSecretVariable = "UA_OIDC_CLIENT_SECRET"
)

func (c *Config) ownVariables() []string {
	names := []string{c.Audit.Integrity.KeyEnv, ServerKeyVariable, OIDCSecretVariable}
	if c.Audit.Integrity.KeySource == "vault" {
		names = append(names, "VAULT_TOKEN", "VAULT_SECRET_ID")
	}
	return names
}
