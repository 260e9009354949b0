package audit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
)

// Key is a secret for HMAC-SHA-256.
type Key []byte

// ID names a key in the log, and tells nothing of it.
func (k Key) ID() string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte("ua audit key id"))
	return hex.EncodeToString(mac.Sum(nil)[:4])
}

// A chained line ends in ,"seq":N,"key":"ID","prev":"LINK","mac":"MAC"} and its MAC is of all before ,"mac".
const (
	linkSize = 32 // hexadecimal digits: the first half of the MAC before
	macPart  = len(`,"mac":""}`) + 2*sha256.Size
	prevPart = len(`,"prev":""`) + linkSize
	keyPart  = len(`,"key":""`) + 8
)

// link is what the next line must have as its prev.
type link [linkSize]byte

func firstLink() link { return link(bytes.Repeat([]byte("0"), linkSize)) }

func (l link) MarshalText() ([]byte, error) { return l[:], nil }

func (l *link) UnmarshalText(text []byte) error {
	if _, err := hex.Decode(new([linkSize / 2]byte)[:], text[:min(len(text), linkSize)]); err != nil || len(text) != linkSize {
		return errors.New("it is no link")
	}
	*l = link(text)
	return nil
}

// past takes in a line that has no MAC of its own, so that the next one vouches for it.
func (l link) past(line []byte) link {
	sum := sha256.Sum256(append(l[:], bytes.TrimSuffix(line, []byte("\n"))...))
	hex.Encode(l[:], sum[:linkSize/2])
	return l
}

// sealed is a chained line, taken apart.
type sealed struct {
	signed, key, mac []byte
	seq              uint64
	prev             link
}

func (s sealed) link() link { return link(s.mac) }

func unseal(line []byte) (s sealed, ok bool) {
	line = bytes.TrimSuffix(line, []byte("\n"))
	n := len(line) - macPart - prevPart - keyPart
	if n < 0 {
		return s, false
	}
	field := func(from, size int, before, after string) []byte {
		value, begins := bytes.CutPrefix(line[from:from+size], []byte(before))
		value, ends := bytes.CutSuffix(value, []byte(after))
		ok = ok && begins && ends
		return value
	}
	head, found := bytes.CutSuffix(bytes.TrimRight(line[:n], "0123456789"), []byte(`,"seq":`))
	if ok = found; ok {
		var err error
		s.seq, err = strconv.ParseUint(string(line[len(head)+len(`,"seq":`):n]), 10, 63)
		s.signed, s.key, s.mac = line[:len(line)-macPart], field(n, keyPart, `,"key":"`, `"`), field(len(line)-macPart, macPart, `,"mac":"`, `"}`)
		ok = s.prev.UnmarshalText(field(n+keyPart, prevPart, `,"prev":"`, `"`)) == nil && err == nil && ok
	}
	return s, ok
}

// isTorn tells what a writer leaves that is killed in mid-line. No reader takes it for an event.
func isTorn(line []byte) bool {
	line = bytes.TrimSuffix(line, []byte("\n"))
	return bytes.HasPrefix(line, []byte("{")) && errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// keyring signs with its first key, and checks with any. It is not safe for concurrent use.
type keyring struct {
	current string
	macs    map[string]hash.Hash
	sum     [sha256.Size]byte
	text    [2 * sha256.Size]byte
}

func newKeyring(keys []Key) *keyring {
	r := &keyring{macs: map[string]hash.Hash{}}
	for i, key := range keys {
		if r.macs[key.ID()] = hmac.New(sha256.New, key); i == 0 {
			r.current = key.ID()
		}
	}
	return r
}

func (r *keyring) knows(s sealed) bool { return r.macs[string(s.key)] != nil }

// macOf is valid until the next call.
func (r *keyring) macOf(mac hash.Hash, signed []byte) []byte {
	mac.Reset()
	mac.Write(signed)
	hex.Encode(r.text[:], mac.Sum(r.sum[:0]))
	return r.text[:]
}

func (r *keyring) vouchesFor(s sealed) bool {
	return r.knows(s) && hmac.Equal(r.macOf(r.macs[string(s.key)], s.signed), s.mac)
}

// seal ends a JSON object with its place in the chain, and returns the link for the next.
func (r *keyring) seal(object []byte, seq uint64, prev link) ([]byte, link) {
	line := fmt.Appendf(bytes.TrimSuffix(object, []byte("}\n")), `,"seq":%d,"key":"%s","prev":"%s"`, seq, r.current, prev[:])
	mac := r.macOf(r.macs[r.current], line)
	return fmt.Appendf(line, `,"mac":"%s"}`+"\n", mac), link(mac)
}
