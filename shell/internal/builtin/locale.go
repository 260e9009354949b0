package builtin

import (
	"cmp"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
)

func locale(vars expand.Environ, category string) string {
	return cmp.Or(vars.Get("LC_ALL").String(), vars.Get(category).String(), vars.Get("LANG").String())
}

// UTF8 reports whether the shell's locale has characters in UTF-8, not bytes.
func UTF8(vars expand.Environ) bool {
	_, charset, _ := strings.Cut(locale(vars, "LC_CTYPE"), ".")
	charset, _, _ = strings.Cut(charset, "@")
	return strings.EqualFold(charset, "UTF-8") || strings.EqualFold(charset, "utf8")
}

// strayByte plus a byte stands for that byte where it is no character. These
// are surrogates, which valid text never holds.
const strayByte = 0xDC00

func isStray(r rune) bool { return r&^0xFF == strayByte }

// firstChar decodes the start of a text that is not empty.
func firstChar(text string, wide bool) (r rune, size int) {
	if text[0] < utf8.RuneSelf {
		return rune(text[0]), 1
	}
	if r, size = utf8.DecodeRuneInString(text); wide && size > 1 {
		return r, size
	}
	return strayByte + rune(text[0]), 1
}

// IsASCII tells a text in which every locale counts the same characters.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

func isAlnum(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// collate orders two strings as the locale does. Without the C library's tables
// that is known only for the C locales and for most ASCII text.
func collate(vars expand.Environ, a, b string) (int, error) {
	name := locale(vars, "LC_COLLATE")
	if a == b || !hasCollation(name) {
		return strings.Compare(a, b), nil
	}
	unknown := Unsupported("[[ < ]] or [[ > ]] in the locale " + name)
	if !IsASCII(a) || !IsASCII(b) {
		return 0, unknown
	}
	x, y := strings.ToLower(a), strings.ToLower(b)
	if x == y {
		return strings.Compare(b, a), nil // lower case comes first
	}
	for i := range min(len(x), len(y)) {
		p, q := rune(x[i]), rune(y[i])
		switch {
		case p == q:
			continue
		case !isAlnum(p) && !isAlnum(q),
			unicode.IsLetter(p) && unicode.IsLetter(q) && !strings.HasPrefix(name, "en_"):
			return 0, unknown
		case !isAlnum(p):
			return -1, nil
		case !isAlnum(q):
			return 1, nil
		}
		break
	}
	return strings.Compare(x, y), nil
}

// hasCollation is false for the C locales and for one that cannot be installed,
// in whose place bash uses C.
func hasCollation(name string) bool {
	language, _, _ := strings.Cut(name, ".")
	if language == "" || language == "C" || language == "POSIX" {
		return false
	}
	entries, _ := os.ReadDir(localeDir)
	for _, entry := range entries {
		if entry.Name() == "locale-archive" || strings.HasPrefix(entry.Name(), language) {
			return true
		}
	}
	return false
}
