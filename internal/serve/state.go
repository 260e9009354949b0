package serve

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/datafile"
)

const stateVersion = 1

// state is all that outlasts a server. It is read for each request, since `ua serve keys` may have changed it.
type state struct {
	Version int                            `json:"v"`
	Keys    []apiKey                       `json:"keys"`
	People  map[string]*person             `json:"people"` // by subject
	Proofs  map[guard.Class]approval.Proof `json:"proofs"`
}

// apiKey is random, so a plain hash is enough.
type apiKey struct {
	keyListing
	SHA256 string `json:"sha256"`
}

type keyListing struct {
	Name    string    `json:"name"`
	Role    role      `json:"role"`
	Created time.Time `json:"created"`
}

// person is whoever can answer.
type person struct {
	Name   string `json:"name"`
	Handle []byte `json:"handle"` // for WebAuthn
	// Invited has the proofs that they may enrol, and until when.
	Invited  map[approval.Proof]time.Time `json:"invited,omitempty"`
	TOTP     totpState                    `json:"totp,omitzero"`
	Passkeys []webauthn.Credential        `json:"passkeys,omitempty"`
}

type store struct{ dir string }

func storeIn(dataDir string) store { return store{filepath.Join(dataDir, "serve")} }

func (s store) path() string { return filepath.Join(s.dir, "state.json") }

func (s store) load() (*state, error) {
	st := &state{Version: stateVersion, People: map[string]*person{}, Proofs: map[guard.Class]approval.Proof{}}
	text, err := os.ReadFile(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return st, nil
	} else if err == nil && (json.Unmarshal(text, st) != nil || st.Version != stateVersion || st.People == nil || st.Proofs == nil) {
		err = fmt.Errorf("%s is damaged, or from a later ua", s.path())
	}
	return st, err
}

// change stores what edit makes of the state, unless that fails.
func (s store) change(edit func(*state) error) error {
	return datafile.Exclusively(s.dir, func() error {
		st, err := s.load()
		if err == nil {
			err = edit(st)
		}
		if err != nil {
			return err
		}
		text, err := json.MarshalIndent(st, "", "  ")
		if err != nil {
			return err
		}
		return datafile.ReplaceDurably(s.path(), text)
	})
}

// keyPrefix tells an API key from a token.
const keyPrefix = "ua_key_"

func newKey() string { return keyPrefix + rand.Text() + rand.Text() }

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// localName is that of the agent's key which a server hands to its own user's supervisors.
const localName = "local"

func (st *state) addKey(name string, r role) (key string, err error) {
	switch {
	case name == "" || len(name) > 64 || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789._@-") != "" || name[0] == '.':
		return "", refuse(http.StatusBadRequest, "a key's name is at most 64 letters, digits and . _ @ -")
	case !slices.Contains(roles, r):
		return "", refuse(http.StatusBadRequest, "a key's role is agent, approver or admin")
	case name == localName || slices.ContainsFunc(st.Keys, func(k apiKey) bool { return k.Name == name }):
		return "", refuse(http.StatusConflict, "the name %s is taken", name)
	}
	key = newKey()
	if st.Keys = append(st.Keys, apiKey{keyListing{name, r, time.Now().UTC().Truncate(time.Second)}, hashOf(key)}); r != agent {
		st.meet("key:"+name, name)
	}
	return key, nil
}

// revokeKey forgets its enrolments too, which a later key of that name must not have.
func (st *state) revokeKey(name string) error {
	i := slices.IndexFunc(st.Keys, func(k apiKey) bool { return k.Name == name })
	if i < 0 {
		return refuse(http.StatusNotFound, "there is no key %.64q", name)
	}
	st.Keys = slices.Delete(st.Keys, i, i+1)
	delete(st.People, "key:"+name)
	return nil
}

func (st *state) listKeys() []keyListing {
	keys := []keyListing{}
	for _, k := range st.Keys {
		keys = append(keys, k.keyListing)
	}
	return keys
}

func (st *state) meet(subject, name string) {
	if st.People[subject] == nil {
		st.People[subject] = &person{Handle: []byte(rand.Text())}
	}
	st.People[subject].Name = name
}

func (st *state) proofs() (proofs approval.Proofs) {
	for class, proof := range st.Proofs {
		proofs[class] = proof
	}
	return proofs
}
