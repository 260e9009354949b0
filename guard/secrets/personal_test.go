package secrets

import (
	"regexp"
	"strings"
	"testing"
)

func withPersonal() *Redactor {
	r := new(Redactor)
	r.SetPersonal(Personal{Kinds: PersonalKinds()})
	return r
}

// In these, « and » mark what must go.
func TestPersonalData(t *testing.T) {
	for kind, texts := range map[string][]string{
		kindEmail: {
			"write to «ann@example.com».", "<«A.B+tag@mail.example.co.uk»>", "'«o'neil@example.org»'", "mailto:«ann@example.com»?subject=x", `line\n«ann@example.com»\n`,
			"«jörg@müller.de», «bo@163.com»", "?to=«ann%40example.com»&x", "x%3D«ann%40example.com»", "«ann@example.com».Thanks", "+«ann@corp.internal»", "连络«ann@example.cn»谢谢",
			"«ann@example.com»:hunter", `\u003c«ann@example.com»\u003e`, "«ANN@EXAMPLE.COM»", "1,«ann@example.io»,«bo@example.io»", "«ann@example.com»-signed", "«ann@example.com»...",
		},
		kindCard: {
			"«4111111111111111»", "card «4111 1111 1111 1111» 12 30", "«5500-0000-0000-0004».", "«3782 822463 10005»", "7 «378282246310005»", `"«6011111111111117»"`, "«2223003122003222»",
			"«4111111111111111» «5555555555554444»", "card: «4459239494808162889»", "card-«3056 930902 5904»",
		},
		kindSSN: {"«123-45-6789»", "SSN: «123456789»", "social security number «078 05 1120»", `"user_ssn": "«123456789»"`, "(«987-65-4321»)"},
		kindPhone: {
			"call «415-555-2671».", "«415-555-2671»x12", "f.txt-13-«415-555-2671»", "«(415) 555-2671»", "«(415)555-2671»", "«415.555.2671»", "«+1 415 555 2671» 9", "«+14155552671»", "«+1 (415) 555-2671»", "«1-800-555-0199»", "at «415 555 2671» today",
			"«+44 20 7946 0958»", "«+33 6 12 34 56 78»", "«+49 (0)30 1234567»", "«(+44) 20 7946 0958»", "Tel: «020 7946 0958»", `"phoneNumber": "«4155552671»"`, "(«555-123-4567»)", "«+91-98765-43210»",
		},
		"": {
			"git@github.com:a/b.git", "ssh://deploy@example.com/x", "scp f root@example.com:/srv", "golang.org/x/net@v0.1.0.zip", "left-pad@1.3.0", "@scope/pkg@latest", "icon@2x.png", "x@self.weight",
			"@pytest.fixture", "user@1000.service", "Co-Authored-By: C <noreply@anthropic.com>", "aes128-gcm@openssh.com", "a@b.to(c)",
			`{"nextPageToken":"CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"}`, `"next_cursor": "Zk3Jq8Xw1LpT9vBn4RcY7sDh2MfG6aKe0UoI"`,
			"4111111111111112", "4459239494808162889", "0.4111111111111111", "x4111111111111111", "1700000000000004", "41111111111111110000", "4111111111111111.5",
			"000-12-3456", "123-00-4567", "id 123456789", "1-123-45-6789", "123-45-6789-0", "2026-12-31", "2026-12-31 08:15:00 +0100", "x+14155552671", "+1.234567890123", "+1234567890",
			"192.168.100.1000.1", "100 200 3000", "5 415 555 2671", "415 555 2671 9", "hotel 12345678", "mobile 2026-12-31", "550e8400-e29b-41d4-a716-446655440000", "@@ -1,234 +5,678 @@",
		},
	} {
		for _, marked := range texts {
			text := strings.NewReplacer("«", "", "»", "").Replace(marked)
			want := regexp.MustCompile("«.*?»").ReplaceAllString(marked, "[REDACTED:"+kind+"]")
			got, _ := withPersonal().Redact(text)
			if again, _ := withPersonal().Redact(got); got != want || again != got {
				t.Errorf("%q gives %q and then %q, want %q", text, got, again, want)
			}
			if plain, _ := new(Redactor).Redact(text); plain != text {
				t.Errorf("%q gives %q although personal data is off", text, plain)
			}
		}
	}
}

func TestOwnPatternsAndExceptions(t *testing.T) {
	var r Redactor
	r.SetPersonal(Personal{
		Kinds: []string{kindEmail}, Keep: []string{"*@Team.example"},
		Patterns: []Pattern{{"customer", regexp.MustCompile(`CUST-\d+`)}, {"name", regexp.MustCompile(`(?i)name: (?P<redact>\w+)|REDACTED`)}},
	})
	const want = "[REDACTED:customer] Name: [REDACTED:name] [REDACTED:email] bo@team.example 415-555-2671"
	for _, text := range []string{"CUST-12 Name: Ann ann@example.com bo@team.example 415-555-2671", want} {
		if got, _ := r.Redact(text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func FuzzPersonal(f *testing.F) {
	f.Add("ann@example.com (415) 555-2671 4111 1111 1111 1111 ssn 123456789 x%3Da%40b.de")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, s := range withPersonal().find(nil, text, 0, 0) {
			if s.start < end || s.end <= s.start || s.end > len(text) {
				t.Fatalf("%q has the span %v after %d", text, s, end)
			}
			end = s.end
		}
	})
}
