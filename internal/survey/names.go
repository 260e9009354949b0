package survey

import (
	"path"
	"slices"
	"strings"
)

// secretNames and secretEndings make a file a secret.
var (
	secretNames = []string{
		".env", ".envrc", ".dev.vars", ".flaskenv", ".netrc", ".git-credentials", ".pypirc", ".pgpass", ".my.cnf", ".vault-token", ".htpasswd",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "master.key",
		"credentials", "credentials.json", "credentials.toml", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "kubeconfig",
	}
	secretEndings = []string{".env", ".p12", ".pfx", ".ppk", ".jks", ".kdbx"}
)

// sampleWords mark a file that only shows the form.
var sampleWords = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}

// telltales returns the words of which a file must hold one to be a secret, if its name leaves that open.
func telltales(name string) []string {
	switch ending := path.Ext(name); {
	case slices.Contains(secretNames, name):
	case name == ".npmrc" || name == ".yarnrc.yml":
		return []string{"_auth", "_password", "npmAuth"}
	case ending == ".pem" || ending == ".key" || ending == ".p8" || ending == ".asc",
		ending == "" && (strings.HasPrefix(name, "id_") || strings.HasSuffix(name, "_rsa") || strings.HasSuffix(name, "_ed25519") || strings.HasSuffix(name, "_key")):
		return []string{"PRIVATE KEY"}
	case ending == ".json" && slices.ContainsFunc([]string{"account", "Account", "credential", "secret", "adminsdk", "key"}, func(word string) bool { return strings.Contains(name, word) }):
		return []string{"PRIVATE KEY-----", `"client_secret"`}
	}
	return nil
}

// MayBeSecret tells by a file's name.
func MayBeSecret(name string) bool {
	named := slices.Contains(secretNames, name) || slices.Contains(secretEndings, path.Ext(name)) || telltales(name) != nil ||
		strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_") || name == ".env~"
	return named && !slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }), func(word string) bool {
		return slices.Contains(sampleWords, word)
	})
}
