package approval

import (
	"fmt"
	"slices"

	"github.com/unixagent/ua/guard"
)

// Proof is what a yes takes beyond a key press. Each stands for those before it.
type Proof uint8

// The proofs.
const (
	NoProof Proof = iota
	Sum           // against reflex; it is no proof of a person
	TOTP
	WebAuthn
)

// ProofNames returns them in order.
func ProofNames() []string { return []string{"none", "sum", "totp", "webauthn"} }

func (p Proof) String() string { return ProofNames()[min(p, WebAuthn)] }

// MarshalText gives its name.
func (p Proof) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText takes its name.
func (p *Proof) UnmarshalText(text []byte) error {
	i := slices.Index(ProofNames(), string(text))
	if i < 0 {
		return fmt.Errorf("%.20q is none of none, sum, totp and webauthn", text)
	}
	*p = Proof(i)
	return nil
}

// Proofs are what each class needs.
type Proofs [guard.Denied + 1]Proof

// For returns the strongest that any of some classes needs.
func (p Proofs) For(classes ...guard.Class) (proof Proof) {
	for _, class := range classes {
		proof = max(proof, p[min(class, guard.Denied)])
	}
	return proof
}

// With returns the stronger of the two for each class.
func (p Proofs) With(other Proofs) Proofs {
	for class := range p {
		p[class] = max(p[class], other[class])
	}
	return p
}
