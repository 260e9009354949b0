package jail

import (
	"fmt"
	"maps"
	"slices"

	"github.com/unixagent/ua/internal/fspath"
)

// identity is empty, since a profile hides a name, whatever file has it.
type identity struct{}

func identityOf(string) identity { return identity{} }

// HideAgain has nothing to do, for the same reason.
func (*Jail) HideAgain() error { return nil }

// SetSecrets fails for one that the profile does not hide.
func (j *Jail) SetSecrets(secret, _ []string) error {
	for _, path := range secret {
		if j.mode != Off && j.planned().layout != nil && j.planned().shows(path) && !fspath.WithinAny(path, j.rules.Hidden) {
			return fmt.Errorf("%s holds secrets and was found after the jail had started, which on macOS cannot hide it now: start ua again", path)
		}
	}
	return nil
}

func (j *Jail) Secrets() []string { return slices.Sorted(maps.Keys(j.planned().secrets)) }
