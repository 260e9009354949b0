// Package keyvendor fetches the audit log's keys through the vendors' SDKs. Only the companion links it.
package keyvendor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
)

// maxVersions bounds the earlier versions of a secret that are fetched.
const maxVersions = 50

// Main is the companion's job.
func Main([]string) error { return auditlog.Hold(fetch) }

func fetch(ctx context.Context, r auditlog.Request) (keys []audit.Key, err error) {
	switch i := r.Integrity; i.KeySource {
	case "vault":
		keys, err = fromVault(ctx, i.Vault)
	case "aws_kms":
		keys, err = fromAWS(ctx, r)
	case "gcp_kms":
		keys, err = fromGoogle(ctx, r)
	case "azure_keyvault":
		var login *azidentity.DefaultAzureCredential
		if login, err = azidentity.NewDefaultAzureCredential(nil); err == nil {
			keys, err = fromAzure(ctx, i, login, nil)
		}
	default:
		err = errors.New("this ua-companion does not know that source")
	}
	if err != nil {
		return nil, fmt.Errorf("%.600s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return keys, nil
}
