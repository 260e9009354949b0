package survey

import (
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/kernel"
)

// secretNames and secretEndings make a file a secret.
var (
	secretNames = []string{
		".env", ".envrc", ".dev.vars", ".flaskenv", ".netrc", ".git-credentials", ".pypirc", ".pgpass", ".my.cnf", ".vault-token", ".htpasswd",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "master.key",
		"credentials", "credentials.json", "credentials.toml", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "kubeconfig",
		".secrets", "credentials.yml", "credentials.yaml", ".s3cfg", ".boto", ".dockercfg", ".terraformrc", "credentials.tfrc.json",
	}
	// secretPlaces have a name that is common elsewhere.
	secretPlaces  = []string{".kube/config", ".docker/config.json", "gh/hosts.yml"}
	secretEndings = []string{".env", ".p12", ".pfx", ".ppk", ".jks", ".kdbx", ".keystore"}
)

// sampleWords mark a file that only shows the form.
var sampleWords = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}

// telltales returns the words of which a file must hold one to be a secret, if its name leaves that open.
func telltales(name string) []string {
	name = kernel.FoldCase(name)
	switch ending := path.Ext(name); {
	case slices.Contains(secretNames, name):
	case name == ".npmrc" || name == ".yarnrc.yml":
		return []string{"_auth", "_password", "npmAuth"}
	case name == "auth.json":
		return []string{"password", "token", "oauth", "key"}
	case ending == ".txt" && strings.Contains(name, "key"):
		return []string{"PRIVATE KEY-----", "AGE-SECRET-KEY-"}
	case ending == ".pem" || ending == ".key" || ending == ".p8" || ending == ".asc",
		ending == "" && (strings.HasPrefix(name, "id_") || strings.HasSuffix(name, "_rsa") || strings.HasSuffix(name, "_ed25519") || strings.HasSuffix(name, "_key")):
		return []string{"PRIVATE KEY"}
	case ending == ".json" && slices.ContainsFunc([]string{"account", "Account", "credential", "secret", "adminsdk", "key", "gcp", "gcloud", "google", "firebase"}, func(word string) bool { return strings.Contains(name, word) }):
		return []string{"PRIVATE KEY-----", `"client_secret"`}
	}
	return nil
}

// MayBeSecret tells by the names of a file and of its directory.
func MayBeSecret(dir, name string) bool {
	dir, name = kernel.FoldCase(dir), kernel.FoldCase(name)
	if name == "debug.keystore" { // Android's, with a password that all know
		return false
	} else if slices.ContainsFunc(secretPlaces, func(place string) bool { return path.Base(place) == name && path.Dir(place) == path.Base(dir) }) {
		return true
	}
	named := slices.Contains(secretNames, name) || slices.Contains(secretEndings, path.Ext(name)) || telltales(name) != nil ||
		strings.HasPrefix(name, ".env.") || strings.HasPrefix(name, ".env-") || strings.HasPrefix(name, ".env_") || name == ".env~"
	return named && !slices.ContainsFunc(strings.FieldsFunc(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }), func(word string) bool {
		return slices.Contains(sampleWords, word)
	})
}
