package keyvendor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	googlekms "cloud.google.com/go/kms/apiv1"
	"cloud.google.com/go/kms/apiv1/kmspb"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	awskms "github.com/aws/aws-sdk-go-v2/service/kms"
	"google.golang.org/api/option"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/datafile"
)

const envelopeVersion = 1

// envelopes is the file with a source's data keys, which only its KMS can open. The newest is first.
type envelopes struct {
	Version int        `json:"v"`
	Keys    []envelope `json:"keys"`
}

type envelope struct {
	Under      string `json:"under"`
	Ciphertext []byte `json:"ciphertext"`
}

// purpose is bound to each ciphertext, and shows in the KMS's own log.
const purpose = "ua-audit-log"

// openEnvelopes makes a data key if the KMS key has none yet, or to renew.
func openEnvelopes(r auditlog.Request, under string, wrap func() ([]byte, error), unwrap func(envelope) ([]byte, error)) (keys []audit.Key, err error) {
	path := filepath.Join(r.DataDir, "audit."+r.Integrity.KeySource+".json")
	file := envelopes{Version: envelopeVersion}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if err == nil && (json.Unmarshal(text, &file) != nil || file.Version != envelopeVersion) {
		return nil, fmt.Errorf("%s is damaged, or from a later ua", path)
	} else if err != nil && !r.Begin && !r.Renew {
		return nil, fmt.Errorf("%s is missing. Put it back, or make a new key with `ua log rotate-key`", path)
	}
	if r.Renew || len(file.Keys) == 0 || file.Keys[0].Under != under {
		ciphertext, err := wrap()
		if err != nil {
			return nil, err
		}
		file.Keys = append([]envelope{{under, ciphertext}}, file.Keys...)
		text, _ = json.MarshalIndent(file, "", "  ")
		if err := datafile.ReplaceDurably(path, text); err != nil {
			return nil, err
		}
	}
	for _, e := range file.Keys {
		// Under a KMS key that is no longer the config's it may be gone, and verifying says so.
		if key, err := unwrap(e); err == nil {
			keys = append(keys, key)
		} else if e.Under == under {
			return nil, err
		}
	}
	return keys, nil
}

func fromAWS(ctx context.Context, r auditlog.Request) ([]audit.Key, error) {
	own := r.Integrity.AWS
	settings, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(own.Region), awsconfig.WithRetryMaxAttempts(2))
	if err != nil {
		return nil, err
	} else if own.Endpoint != "" {
		settings.BaseEndpoint = &own.Endpoint
	}
	client, bound := awskms.NewFromConfig(settings), map[string]string{"purpose": purpose}
	return openEnvelopes(r, own.KeyID, func() ([]byte, error) {
		made, err := client.GenerateDataKey(ctx, &awskms.GenerateDataKeyInput{KeyId: &own.KeyID, NumberOfBytes: new(int32(32)), EncryptionContext: bound})
		if err != nil {
			return nil, err
		}
		return made.CiphertextBlob, nil
	}, func(e envelope) ([]byte, error) {
		// The ciphertext names its key, which an alias may have left since.
		opened, err := client.Decrypt(ctx, &awskms.DecryptInput{CiphertextBlob: e.Ciphertext, EncryptionContext: bound})
		if err != nil {
			return nil, err
		}
		return opened.Plaintext, nil
	})
}

func fromGoogle(ctx context.Context, r auditlog.Request, options ...option.ClientOption) ([]audit.Key, error) {
	own := r.Integrity.GCP
	if own.Endpoint != "" {
		options = append(options, option.WithEndpoint(own.Endpoint))
	}
	client, err := googlekms.NewKeyManagementRESTClient(ctx, options...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	checksum := func(data []byte) int64 { return int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))) }
	errDamaged := errors.New("its reply was damaged on the way")
	return openEnvelopes(r, own.KeyName, func() ([]byte, error) {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it cannot fail
		made, err := client.Encrypt(ctx, &kmspb.EncryptRequest{Name: own.KeyName, Plaintext: key, PlaintextCrc32C: wrapperspb.Int64(checksum(key)), AdditionalAuthenticatedData: []byte(purpose)})
		if err == nil && checksum(made.GetCiphertext()) != made.GetCiphertextCrc32C().GetValue() {
			err = errDamaged
		}
		return made.GetCiphertext(), err
	}, func(e envelope) ([]byte, error) {
		opened, err := client.Decrypt(ctx, &kmspb.DecryptRequest{Name: e.Under, Ciphertext: e.Ciphertext, AdditionalAuthenticatedData: []byte(purpose)})
		if err == nil && checksum(opened.GetPlaintext()) != opened.GetPlaintextCrc32C().GetValue() {
			err = errDamaged
		}
		return opened.GetPlaintext(), err
	})
}
