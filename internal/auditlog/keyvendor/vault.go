package keyvendor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	vault "github.com/hashicorp/vault/api"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/datafile"
)

// fromVault also returns the keys in a secret's earlier versions, as far as those can be read.
func fromVault(ctx context.Context, v config.Vault) ([]audit.Key, error) {
	settings := vault.DefaultConfig()
	settings.Address, settings.MaxRetries = cmp.Or(v.Address, settings.Address), 1
	client, err := vault.NewClient(settings)
	if err = cmp.Or(settings.Error, err); err != nil {
		return nil, err
	} else if err := logIn(ctx, client, v); err != nil {
		return nil, fmt.Errorf("logging in by %s: %w", v.Auth, err)
	}
	mount, path := strings.Trim(v.Mount, "/"), strings.Trim(v.Path, "/")
	read := client.KVv2(mount).Get
	if v.KVVersion == 1 {
		read = client.KVv1(mount).Get
	}
	secret, err := read(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("reading it with kv_version = %d: %w", v.KVVersion, err)
	}
	text, _ := secret.Data[v.Field].(string)
	keys, err := auditlog.ParseKeys(text)
	if err != nil {
		return nil, fmt.Errorf("its field %q: %w", v.Field, err)
	} else if secret.VersionMetadata == nil {
		return keys, nil
	}
	for version := secret.VersionMetadata.Version - 1; version > max(0, secret.VersionMetadata.Version-maxVersions); version-- {
		old, err := client.KVv2(mount).GetVersion(ctx, path, version)
		if errors.Is(err, vault.ErrSecretNotFound) {
			continue
		} else if err != nil {
			return nil, err
		}
		text, _ := old.Data[v.Field].(string)
		more, _ := auditlog.ParseKeys(text) // one that was no key has signed nothing
		keys = append(keys, more...)
	}
	return keys, nil
}

func logIn(ctx context.Context, client *vault.Client, v config.Vault) (err error) {
	secret := map[string]string{"token": client.Token(), "approle": os.Getenv("VAULT_SECRET_ID")}[v.Auth]
	usual := map[string]string{"token": filepath.Join(os.Getenv("HOME"), ".vault-token"), "kubernetes": "/var/run/secrets/kubernetes.io/serviceaccount/token"}[v.Auth]
	if v.SecretFile != "" || secret == "" && usual != "" {
		if secret, err = datafile.ReadText(cmp.Or(v.SecretFile, usual)); err != nil {
			return fmt.Errorf("%w; name the file with the login in vault.secret_file", err)
		}
	}
	if secret = strings.TrimSpace(secret); v.Auth == "token" {
		client.SetToken(secret)
		return nil
	}
	login := map[string]any{"role": v.Role, "jwt": secret}
	if v.Auth == "approle" {
		login = map[string]any{"role_id": v.Role, "secret_id": secret}
	}
	client.ClearToken()
	reply, err := client.Logical().WriteWithContext(ctx, "auth/"+cmp.Or(strings.Trim(v.AuthMount, "/"), v.Auth)+"/login", login)
	if err != nil || reply == nil || reply.Auth == nil {
		return cmp.Or(err, errors.New("it gave no token"))
	}
	client.SetToken(reply.Auth.ClientToken)
	return nil
}
