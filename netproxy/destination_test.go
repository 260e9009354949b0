package netproxy

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
)

func TestCanonicalHost(t *testing.T) {
	for host, want := range map[string]string{
		"GitHub.COM.": "github.com", "bücher.example": "xn--bcher-kva.example", "ｇｉｔｈｕｂ。com": "github.com", "_a.r3---b.example": "_a.r3---b.example",
		"gіthub.com": "xn--gthub-n2e.com", "1password.example": "1password.example",
		"2130706433": "127.0.0.1", "0x7f000001": "127.0.0.1", "0177.1": "127.0.0.1", "0X7F.0.1.": "127.0.0.1", "１２７.０.０.１": "127.0.0.1", "0": "0.0.0.0",
		"::FFFF:127.0.0.1": "127.0.0.1", "0:0:0:0:0:ffff:7f00:1": "127.0.0.1", "2001:DB8:0::1": "2001:db8::1",

		"": "", ".": "", "a..b": "", "github.com..": "", "a.example\x00.github.com": "", "a b": "", "me@github.com": "", "a/b": "", "a%2eb": "", "*.a": "",
		"fe80::1%lo": "", "[::1]": "", "1.2.3.4.5": "", "256.1.1.1": "", "4294967296": "", "08.1": "", "0b1.1": "", "0x_1": "", "a.1": "",
		strings.Repeat("a", 64) + ".example": "", strings.Repeat("a.", 127) + "a": "",
	} {
		if got, err := CanonicalHost(host); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", host, got, err, want)
		}
	}
}

func patternsOf(t testing.TB, texts ...string) (patterns []Pattern) {
	for _, text := range texts {
		p, err := ParsePattern(text)
		if err != nil {
			t.Fatal(err)
		}
		patterns = append(patterns, p)
	}
	return patterns
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, matched, unmatched string }{
		{"A.example.", "a.example", "b.a.example aa.example a.example.b"},
		{"*.a.example", "b.a.example c.b.a.example", "a.example ba.example b.a.example.c"},
		{"a.example:443", "a.example", ""},
		{"a.example:80", "", "a.example"},
		{"*:443", "a.example 1.2.3.4 ::1", ""},
		{"0x01020304", "1.2.3.4", "1.2.3.40"},
		{"[2001:DB8::1]:443", "2001:db8::1", "2001:db8::2"},
	} {
		p := patternsOf(t, c.pattern)[0]
		for i, hosts := range []string{c.matched, c.unmatched} {
			for host := range strings.FieldsSeq(hosts) {
				if p.Matches(Destination{host, 443}) != (i == 0) {
					t.Errorf("%s and %s: got the opposite", c.pattern, host)
				}
			}
		}
	}
	for _, text := range []string{"", "a*.example", "a.*", "*.*.a", "*.4", "https://a.example", "a.example/b", "a.example:0", "a.example:x", "10.0.0.0/8", ":80"} {
		if p, err := ParsePattern(text); err == nil {
			t.Errorf("%q gave %v", text, p)
		}
	}
}

// spell writes an IPv4 address in one of the ways that a resolver or a gateway would take.
func spell(r *rand.Rand, addr netip.Addr) string {
	b := addr.As4()
	whole := binary.BigEndian.Uint32(b[:])
	if r.IntN(3) == 0 {
		forms := []string{"::ffff:%x:%x", "::%x:%x", "64:ff9b::%x:%x", "64:ff9b:1::%x:%x", "2002:%x:%x::1", "::ffff:0:%x:%x", "2a00:1::5efe:%x:%x", "2001:0:1:1::%x:%x"}
		return fmt.Sprintf(forms[r.IntN(len(forms))], whole>>16, whole&0xffff)
	}
	var parts []string
	number := func(n uint32) {
		parts = append(parts, fmt.Sprintf([]string{"%d", "0x%x", "0X%X", "0%o", "000%o"}[r.IntN(5)], n))
	}
	split := r.IntN(4)
	for _, part := range b[:split] {
		number(uint32(part))
	}
	number(whole << (8 * split) >> (8 * split))
	return strings.Join(parts, ".") + strings.Repeat(".", r.IntN(2))
}

func TestNoSpellingOfAPrivateAddressIsDialled(t *testing.T) {
	r, w := rand.New(rand.NewPCG(1, 2)), newWorld(t, Options{})
	ranges := strings.Fields("10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 0.0.0.0/8 168.63.129.16/32")
	for range 5000 {
		prefix := netip.MustParsePrefix(ranges[r.IntN(len(ranges))])
		var b [4]byte
		binary.BigEndian.PutUint32(b[:], binary.BigEndian.Uint32(prefix.Addr().AsSlice())|uint32(uint64(r.Uint32())>>prefix.Bits()))
		host := spell(r, netip.AddrFrom4(b))
		if rule := w.try(host, 80); rule != "private-address" {
			t.Fatalf("%s, which is %v: %s", host, b, rule)
		}
	}
	if w.dialled.String() != "" || w.resolved.String() != "" {
		t.Errorf("dialled %s and resolved %s", &w.dialled, &w.resolved)
	}
}

func TestOnlySpellingsOfAnAllowedNamePass(t *testing.T) {
	r, w := rand.New(rand.NewPCG(3, 4)), newWorld(t, Options{})
	w.allowed = patternsOf(t, "good.example")
	for range 5000 {
		name := []rune("good.example")
		for i, c := range name {
			if c != '.' {
				name[i] = []rune{c, c - 'a' + 'A', c - 'a' + 'ａ'}[r.IntN(3)]
			}
		}
		host := string(name) + strings.Repeat(".", r.IntN(2))
		if rule := w.try(host, 80); rule != "allowed" {
			t.Fatalf("%q: %s", host, rule)
		}
		at, extra := r.IntN(len(name)), []string{"a", ".", "-", "\x00", "@", "/", "%", " ", ":", "о", "#", ".x."}[r.IntN(12)]
		if host = string(name[:at]) + extra + string(name[at:]); w.try(host, 80) == "allowed" {
			t.Fatalf("%q passed", host)
		}
	}
	if others := strings.ReplaceAll(w.resolved.String(), "good.example ", ""); others != "" {
		t.Errorf("resolved %.200s", others)
	}
}

func FuzzCanonicalHost(f *testing.F) {
	for _, seed := range []string{"a.Example.", "0x7f.1", "::ffff:1.2.3.4", "bücher.example", "*.a:80", "[::1]:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if host, err := CanonicalHost(text); err == nil {
			if again, _ := CanonicalHost(host); again != host || strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:") != "" {
				t.Errorf("%q became %q, and then %q", text, host, again)
			}
		}
		if p, err := ParsePattern(text); err == nil {
			if again, _ := ParsePattern(p.String()); again != p {
				t.Errorf("%q became %v, and then %v", text, p, again)
			}
		}
	})
}
