package secrets

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

const (
	maxLocalLen  = 64
	maxDomainLen = 253
)

var (
	localChar  = charset{digitBits | 1<<'-' | 1<<'+' | 1<<'.' | 1<<'%' | 1<<'\'', letterBits | underscore}
	domainChar = charset{digitBits | 1<<'-' | 1<<'.', letterBits}
)

func findEmails(spans []span, text string) []span {
	for _, sign := range [...]string{"@", "%40"} {
		for from := 0; ; {
			i := strings.Index(text[from:], sign)
			if i < 0 {
				break
			}
			at := from + i
			from = at + len(sign)
			if end := domainEnd(text, from); end > from {
				if start := localStart(text, at); start < at && isPersons(text, start, at, end) {
					spans = append(spans, span{start, end, kindEmail})
				}
			}
		}
	}
	return spans
}

// isForeignLetter is for the scripts that put spaces between words. In others an address has no visible start.
func isForeignLetter(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Mn)
}

func localStart(text string, at int) int {
	start := at
	for start > 0 && at-start < maxLocalLen {
		r, size := utf8.DecodeLastRuneInString(text[:start])
		if !localChar.has(text[start-1]) && !isForeignLetter(r) || r == '\'' && !letter.at(text, start-2) {
			break
		}
		start -= size
	}
	// An escape before it is no part of it.
	if i := strings.LastIndexByte(text[start:at], '%'); i >= 0 && hexDigit.at(text, start+i+1) && !strings.HasPrefix(text[start+i:], "%2B") {
		start = min(at, start+i+3)
	} else if start > 0 && text[start-1] == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
		start++
	} else if start > 0 && text[start-1] == '\\' && text[start] == 'u' && hexDigit.skip(text, start+1) >= start+5 {
		start = min(at, start+5)
	}
	return at - len(strings.TrimLeft(text[start:at], ".-+%"))
}

// domainEnd returns from unless a name follows that ends in a top-level domain.
func domainEnd(text string, from int) int {
	end := from
	for end < len(text) && end-from <= maxDomainLen {
		r, size := utf8.DecodeRuneInString(text[end:])
		if !domainChar.has(text[end]) && !isForeignLetter(r) {
			break
		}
		end += size
	}
	name, _, _ := strings.Cut(text[from:end], "..")
	name, _, _ = strings.Cut(strings.TrimRight(name, ".-"), ".-")
	if major, rest, _ := strings.Cut(strings.TrimPrefix(name, "v"), "."); digit.all(major) && digit.at(rest, 0) {
		return from // a package's version
	}
	for dot := strings.LastIndexByte(name, '.'); dot > 0; dot = strings.LastIndexByte(name, '.') {
		if top := name[dot+1 : dot+1+len(strings.SplitN(name[dot+1:], "-", 2)[0])]; isTopLevel(strings.ToLower(top)) {
			return from + dot + 1 + len(top)
		}
		name = name[:dot] // a sentence may follow with no space
	}
	return from
}

func isTopLevel(label string) bool {
	_, isPublic := publicsuffix.PublicSuffix("x." + label)
	return isPublic || slices.Contains([]string{"local", "localdomain", "internal", "corp", "lan", "test", "example", "invalid", "xn", "рф"}, label)
}

// isPersons tells an address from the other things that are written that way, and that a model needs.
func isPersons(text string, start, at, end int) bool {
	local, before, after := strings.ToLower(text[start:at]), text[:start], text[end:]
	switch {
	case local == "git", local == "noreply", local == "no-reply", strings.HasSuffix(text[at:end], "@openssh.com"):
		return false
	case strings.HasSuffix(before, "://"), strings.HasPrefix(after, ":/"), strings.HasPrefix(after, ":~"): // a login on a host
		return false
	}
	return !strings.HasPrefix(after, "(") && !strings.HasPrefix(after, "_")
}
