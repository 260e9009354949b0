package serve

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"image/png"
	"net/http"
	"strings"
	"time"

	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"

	"github.com/unixagent/ua/guard/approval"
)

// After freeGuesses wrong codes in a row each further one costs a lock, twice as long each time.
const (
	freeGuesses = 5
	firstLock   = 5 * time.Minute
	period      = 30
)

type totpState struct {
	Secret      string    `json:"secret"`
	LastStep    int64     `json:"last_step"` // of the last code that was taken
	Wrong       int       `json:"wrong,omitempty"`
	LockedUntil time.Time `json:"locked_until,omitzero"`
}

// take accepts a code of now, or of one step before or after, that is later than the last.
func (t *totpState) take(code string, now time.Time) error {
	if left := t.LockedUntil.Sub(now); left > 0 {
		return refuse(http.StatusTooManyRequests, "there were too many wrong codes (rule totp-guesses), and an admin can enrol you afresh").until(left)
	}
	for step := max(now.Unix()/period-1, t.LastStep+1); step <= now.Unix()/period+1; step++ {
		if hotp.Validate(strings.ReplaceAll(code, " ", ""), uint64(step), t.Secret) {
			t.LastStep, t.Wrong = step, 0
			return nil
		}
	}
	if t.Wrong++; t.Wrong >= freeGuesses {
		t.LockedUntil = now.Add(firstLock << min(t.Wrong-freeGuesses, 12))
	}
	return refuse(http.StatusForbidden, "that code is wrong, or has been used; wait for the next")
}

// checkCode stores a wrong guess as surely as a right one.
func (s *server) checkCode(r *request, code string) (verdict error) {
	err := s.store.change(func(st *state) error {
		if !st.People[r.Subject].has(approval.TOTP) {
			return notEnrolled(approval.TOTP)
		}
		verdict = st.People[r.Subject].TOTP.take(code, s.now())
		return nil
	})
	return cmp.Or(err, verdict)
}

func (s *server) offerSecret(r *request) (any, error) {
	const side = 264
	key, err := totp.Generate(totp.GenerateOpts{Issuer: "ua at " + strings.ReplaceAll(s.url.Hostname(), ":", "-"), AccountName: r.Name})
	if err != nil {
		return nil, err
	}
	picture, err := key.Image(side, side)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = png.Encode(&file, picture)
	s.begin(occasion{r.Subject, "", approval.TOTP}, ceremony{secret: key.Secret()})
	return map[string]string{"secret": key.Secret(), "uri": key.URL(), "qr": "data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())}, err
}
