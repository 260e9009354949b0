package secrets

import (
	"fmt"
	"strings"
	"testing"
)

func keyLine(word string) string { return "-----" + word + " OPENSSH PRIVATE" + " KEY-----" }

// keyBody has a line without entropy and a short last line, as real keys do.
func keyBody() []string {
	return []string{"b3BlbnNzaC1r" + strings.Repeat("AAAAB", 10) + "zc2gtZW", fake("", 70), fake("Q", 69), "Zm9vYmFyIQ=="}
}

func fakeKey() string {
	return keyLine("BEGIN") + "\n" + strings.Join(keyBody(), "\n") + "\n" + keyLine("END")
}

func TestPrivateKeyBecomesOneMarker(t *testing.T) {
	key := fakeKey()
	lines := strings.Split(key, "\n")
	for name, text := range map[string]string{
		"whole":     key,
		"CRLF":      strings.Join(lines, "\r\n"),
		"JSON":      strings.Join(lines, `\n`),
		"indented":  strings.Join(lines, "\n    "),
		"flattened": strings.Join(lines, " "),
		"head":      strings.Join(lines[:3], "\n"),
		"no END":    strings.Join(lines[:5], "\n"),
		"no BEGIN":  strings.Join(lines[1:], "\n"),
		"tail":      strings.Join(lines[4:], "\n"),
		"short":     keyLine("BEGIN") + "\nabc\n" + keyLine("END"),
		"PGP":       strings.ReplaceAll(strings.Replace(key, "==\n", "==\n=Ab1c\n", 1), "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, nil, "$ cat id\n"+text+"\ndone\n", "$ cat id\n[REDACTED:private_key]\ndone\n")
		})
	}
	expect(t, nil, key[:40], "[REDACTED:private_key]")
	expect(t, nil, key[len(key)-125:], "[REDACTED:private_key]")
	expect(t, nil, key+"\nand\n"+key, "[REDACTED:private_key]\nand\n[REDACTED:private_key]")
}

func TestPrivateKeyInDecoratedLines(t *testing.T) {
	encrypted := strings.Replace(fakeKey(), "\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,"+fakeHex(32)+"\n\n", 1)
	for _, format := range []string{"%.0d%s\n", "%6d\t%s\n", "keys/id:%d:%s\n", "%.0d+%s\n", "%.0d-%s\n", "%.0d\"%s\\n\" +\n", "%.0d# %s\n"} {
		for _, key := range []string{fakeKey(), encrypted, strings.SplitN(fakeKey(), "\n", 2)[1]} {
			var text string
			for line := range strings.SplitSeq(strings.ReplaceAll(key, "IQ==", "IQab"), "\n") {
				text += fmt.Sprintf(format, 0, line)
			}
			got, _ := new(Redactor).Redact(text)
			for _, line := range keyBody() {
				if strings.Contains(got, line[:10]) {
					t.Errorf("%q is left in\n%s", line, got)
				}
			}
		}
	}
}

func TestArmorWithoutASecret(t *testing.T) {
	for _, text := range []string{
		strings.ReplaceAll(fakeKey(), "OPENSSH PRIVATE KEY", "CERTIFICATE"),
		strings.ReplaceAll(fakeKey(), "OPENSSH PRIVATE", "PUBLIC"),
		"const begin = \"" + keyLine("BEGIN") + "\"\nconst stop = \"" + keyLine("END") + "\"\n",
		"A key starts with " + keyLine("BEGIN") + " and is long.",
	} {
		expect(t, nil, text, text)
	}
}
