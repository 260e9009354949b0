package secrets

import "strings"

// charset is a set of bytes. Those below are made of constants, so they cost
// nothing at start-up.
type charset [4]uint64

const (
	digitBits  = (1<<10 - 1) << '0'
	upperBits  = (1<<26 - 1) << ('A' - 64)
	lowerBits  = (1<<26 - 1) << ('a' - 64)
	letterBits = upperBits | lowerBits
	underscore = 1 << ('_' - 64)
	spaceBits  = 1<<' ' | 1<<'\t'
)

var (
	digit      = charset{digitBits}
	upper      = charset{0, upperBits}
	lower      = charset{0, lowerBits}
	letter     = charset{0, letterBits}
	alnum      = charset{digitBits, letterBits}
	upperAlnum = charset{digitBits, upperBits}
	hexDigit   = charset{digitBits, (1<<6-1)<<('A'-64) | (1<<6-1)<<('a'-64)}
	identifier = charset{digitBits, letterBits | underscore}
	urlSafe    = charset{digitBits | 1<<'-', letterBits | underscore}
	dotted     = charset{digitBits | 1<<'-' | 1<<'.', letterBits | underscore}
	anyBase64  = charset{digitBits | 1<<'-' | 1<<'+' | 1<<'/', letterBits | underscore}
	padded     = charset{digitBits | 1<<'-' | 1<<'+' | 1<<'/' | 1<<'=', letterBits | underscore}
	wordChar   = charset{digitBits | 1<<'-' | 1<<'+' | 1<<'/' | 1<<'.', letterBits | underscore}
	space      = charset{spaceBits}
	padding    = charset{1 << '='}
	quote      = charset{1<<'"' | 1<<'\'', 1 << ('`' - 64)}
)

func (s *charset) has(c byte) bool { return s[c>>6]>>(c&63)&1 != 0 }

// at is false outside the text.
func (s *charset) at(text string, i int) bool { return uint(i) < uint(len(text)) && s.has(text[i]) }

// skip returns the end of the run of members that starts at i.
func (s *charset) skip(text string, i int) int {
	for i < len(text) && s.has(text[i]) {
		i++
	}
	return i
}

// skipBack returns the start of the run of members that ends at i.
func (s *charset) skipBack(text string, i int) int {
	for i > 0 && s.has(text[i-1]) {
		i--
	}
	return i
}

func (s *charset) count(text string) (n int) {
	for i := range len(text) {
		if s.has(text[i]) {
			n++
		}
	}
	return n
}

func (s *charset) all(text string) bool { return s.skip(text, 0) == len(text) }

// startsWord also sees through the escapes that end in a letter or a digit:
// \n in JSON, %20 in a URL and a terminal's colours.
func startsWord(text string, i int) bool {
	if !alnum.at(text, i-1) || i >= 2 && text[i-2] == '\\' || i >= 3 && text[i-3] == '%' {
		return true
	}
	if c := text[i-1]; c != 'm' && c != 'K' {
		return false
	}
	j := i - 2
	for j >= 0 && (digit.has(text[j]) || text[j] == ';') {
		j--
	}
	return j >= 0 && text[j] == '['
}

func hasSuffixFold(s, suffix string) bool {
	i := len(s) - len(suffix)
	return i >= 0 && s[i]|0x20 == suffix[0]|0x20 && strings.EqualFold(s[i:], suffix)
}
