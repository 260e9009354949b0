package keyvendor

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/config"
)

// fromAzure also returns the keys in a secret's other enabled versions, if it may list them.
func fromAzure(ctx context.Context, i config.Integrity, login azcore.TokenCredential, options *azsecrets.ClientOptions) ([]audit.Key, error) {
	client, err := azsecrets.NewClient(i.Azure.VaultURL, login, options)
	if err != nil {
		return nil, err
	}
	read := func(version string) (string, error) {
		secret, err := client.GetSecret(ctx, i.Azure.SecretName, version, nil)
		if err != nil || secret.Value == nil {
			return "", err
		}
		return *secret.Value, nil
	}
	text, err := read("")
	if err != nil {
		return nil, err
	}
	keys, err := auditlog.ParseKeys(text)
	if err != nil {
		return nil, err
	}
	type version struct {
		id      string
		created time.Time
	}
	var versions []version
	for pages := client.NewListSecretPropertiesVersionsPager(i.Azure.SecretName, nil); pages.More(); {
		page, err := pages.NextPage(ctx)
		if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok && refusal.StatusCode == http.StatusForbidden {
			break
		} else if err != nil {
			return nil, err
		}
		for _, v := range page.Value {
			if a := v.Attributes; v.ID != nil && a != nil && a.Enabled != nil && *a.Enabled && a.Created != nil {
				versions = append(versions, version{v.ID.Version(), *a.Created})
			}
		}
	}
	slices.SortFunc(versions, func(a, b version) int { return b.created.Compare(a.created) })
	for _, v := range versions[:min(len(versions), maxVersions)] {
		if text, err = read(v.id); err != nil {
			return nil, err
		}
		more, _ := auditlog.ParseKeys(text) // one that was no key has signed nothing
		keys = append(keys, more...)
	}
	return keys, nil
}
