package credential

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
)

// SignerName is the name under which this program must call Signer.
const SignerName = "ua-sign"

// The sockets at which a command reaches what it was given. No file is there:
// the supervisor leads that command's connections, and no other's, to the host.
const (
	AgentSocket  = "/run/ua/ssh-agent"
	SignerSocket = "/run/ua/signer"
)

const maxPayload = 16 << 20

type signed struct {
	Signature, Report []byte
	Failed            bool
}

// ServeSigner signs what a Signer sends.
func (u *User) ServeSigner(conn net.Conn) {
	payload, err := io.ReadAll(io.LimitReader(conn, maxPayload+1))
	if err != nil || len(payload) > maxPayload {
		return
	}
	var s signed
	if s.Signature, s.Report, err = u.Sign(payload); err != nil {
		s.Report, s.Failed = fmt.Appendln(s.Report, err), true
	}
	_ = json.NewEncoder(conn).Encode(s) // the client may have gone
}

// Signer stands in for gpg in the jail, as far as git needs it to sign.
func Signer(args []string) error {
	if !slices.Contains(args, "-bsau") {
		return errors.New("in the jail gpg can only sign, with the key that your own git config names")
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: SignerSocket})
	if err != nil {
		return fmt.Errorf("this command was not given your signing key: %w", err)
	}
	defer conn.Close()
	var s signed
	_, err = io.Copy(conn, os.Stdin)
	if err = errors.Join(err, conn.CloseWrite(), json.NewDecoder(conn).Decode(&s)); err != nil {
		return err
	}
	_, _ = os.Stderr.Write(s.Report) // git misses it
	if _, err = os.Stdout.Write(s.Signature); s.Failed {
		return errors.New("gpg has not signed")
	}
	return err
}
