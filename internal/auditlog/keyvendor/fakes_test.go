package keyvendor

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"golang.org/x/oauth2"
	"google.golang.org/api/option"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/config"
)

type object = map[string]any

func TestGoogleKMS(t *testing.T) {
	const name = "projects/p/locations/global/keyRings/r/cryptoKeys/k"
	var kept [][]byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct{ Plaintext, Ciphertext, AdditionalAuthenticatedData []byte }
		answer := func(field string, data []byte) {
			_ = json.NewEncoder(w).Encode(object{field: data, field + "Crc32c": fmt.Sprint(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))})
		}
		switch {
		case r.Header.Get("Authorization") != "Bearer static" || json.NewDecoder(r.Body).Decode(&in) != nil || string(in.AdditionalAuthenticatedData) != purpose:
			http.Error(w, `{"error":{"code":403,"message":"not yours"}}`, http.StatusForbidden)
		case r.URL.Path == "/v1/"+name+":encrypt":
			kept = append(kept, in.Plaintext)
			answer("ciphertext", []byte{byte(len(kept) - 1)})
		case r.URL.Path == "/v1/"+name+":decrypt":
			answer("plaintext", kept[in.Ciphertext[0]])
		}
	}))
	defer server.Close()
	r := auditlog.Request{Settings: auditlog.Settings{DataDir: t.TempDir()}, Begin: true}
	r.Integrity.KeySource, r.Integrity.GCP.KeyName, r.Integrity.GCP.Endpoint = "gcp_kms", name, server.URL
	fetch := func(token string) ([]audit.Key, error) {
		return fromGoogle(t.Context(), r, option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})))
	}
	for i, renew := range []bool{false, false, true, false} {
		r.Renew = renew
		keys, err := fetch("static")
		if slices.Reverse(keys); err != nil || len(keys) != 1+i/2 || fmt.Sprint(keys) != fmt.Sprint(kept) || len(keys[0]) != 32 {
			t.Fatalf("fetch %d: got %v, %v; the KMS has %v", i, keys, err, kept)
		}
	}
	if _, err := fetch("other"); !strings.Contains(fmt.Sprint(err), "not yours") {
		t.Errorf("without the right: %v", err)
	}
	if err := os.WriteFile(r.DataDir+"/audit.gcp_kms.json", []byte(`{"v":1,"keys":[{"under":"`+name+`","ciphertext":"AQ=="}]}`), 0o600); err != nil {
		t.Fatal(err)
	} else if keys, err := fetch("static"); fmt.Sprint(keys) != fmt.Sprint(kept[1:]) {
		t.Errorf("from a stored file: %v, %v", keys, err)
	}
}

type staticLogin string

func (l staticLogin) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(l), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestAzureKeyVault(t *testing.T) {
	old, current := strings.Repeat("o", 32), strings.Repeat("n", 32)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		version := func(id string, enabled bool) object {
			return object{"id": "https://" + r.Host + "/secrets/audit/" + id, "attributes": object{"enabled": enabled, "created": 1}}
		}
		reply := map[string]object{
			"audit": {"value": current}, "1": {"value": old}, "versions": {"value": []object{version("1", true), version("off", false)}},
		}[path.Base(r.URL.Path)]
		switch token := r.Header.Get("Authorization"); {
		case token == "":
			w.Header().Set("WWW-Authenticate", `Bearer authorization="https://login.example/tenant", resource="https://vault.example"`)
			w.WriteHeader(http.StatusUnauthorized)
		case reply == nil, token == "Bearer nothing", token == "Bearer get" && path.Base(r.URL.Path) == "versions":
			http.Error(w, `{"error":{"code":"Forbidden"}}`, http.StatusForbidden)
		default:
			_ = json.NewEncoder(w).Encode(reply)
		}
	}))
	defer server.Close()
	var i config.Integrity
	i.Azure.VaultURL, i.Azure.SecretName = server.URL, "audit"
	options := &azsecrets.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: server.Client()}, DisableChallengeResourceVerification: true}
	for rights, want := range map[staticLogin]string{"all": "[" + current + " " + old + "]", "get": "[" + current + "]", "nothing": "Forbidden"} {
		keys, err := fromAzure(t.Context(), i, rights, options)
		if got := fmt.Sprintf("%s %v", keys, err); !strings.Contains(got, want) {
			t.Errorf("with %s: got %s", rights, got)
		}
	}
}
