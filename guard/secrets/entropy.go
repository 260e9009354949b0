package secrets

import (
	"math/bits"
	"strings"
)

const minRandomLen = 32

// randomStrings finds the parts of a word that look like random bytes in
// base64 or base62. Hexadecimal never does: nothing tells such a key from a hash.
func (s *scanner) randomStrings(start, end int) {
	text := s.text
	if start > 0 && text[start-1] == '\\' {
		start++ // the n of \n
	}
	if digit.count(text[start:end]) == 0 && end-start < 40 || isPath(text[start:end]) {
		return
	}
	for i := start; i < end; i++ {
		j := anyBase64.skip(text, i)
		switch part := text[i:j]; {
		case len(part) < minRandomLen:
		case isImage(part):
			j = skipWrapped(text, i, j)
			s.base64End = j
		case looksRandom(part) && !isPublic(text[:i], part) && !isCursor(strings.TrimRight(text[max(0, start-40):start], `\"':= `)):
			j = skipWrapped(text, i, j)
			s.base64End = min(padding.skip(text, j), j+2)
			s.add(i, s.base64End, kindHighEntropy)
		}
		i = j
	}
}

// skipWrapped extends text[start:end] over the lines that continue it, if it
// is a line of wrapped base64. Some of those would not look random alone.
func skipWrapped(text string, start, end int) int {
	width := end - start
	for width >= 60 && width <= 80 && isBreak(text, end) {
		next := skipBlank(text, end)
		nextEnd := anyBase64.skip(text, next)
		line := text[next:nextEnd]
		if len(line) == width && !isPath(line) && !hexDigit.all(line) {
			end = nextEnd
			continue
		}
		after := padding.skip(text, nextEnd)
		if line != "" && len(line) < width && (after > nextEnd || looksRandom(line)) && (after == len(text) || isBreak(text, after)) {
			return nextEnd
		}
		break
	}
	return end
}

// looksRandom separates random text from names, which have as many distinct
// characters but keep to one case for longer.
func looksRandom(s string) bool {
	var seen charset
	var breaks, inWords, lowerRun int
	for i := range len(s) {
		c := s[i]
		seen[c>>6] |= 1 << (c & 63)
		if lower.has(c) {
			switch lowerRun++; {
			case lowerRun == 3:
				inWords += 3
			case lowerRun > 3:
				inWords++
			}
		} else {
			lowerRun = 0
		}
		// A capital followed by a small letter is how any word begins.
		if digit.has(c) && letter.at(s, i-1) || letter.has(c) && digit.at(s, i-1) || upper.has(c) && lower.at(s, i-1) {
			breaks++
		}
		if isBitWidth(s, i) {
			breaks -= 2
		}
	}
	n := len(s)
	uppers, lowers := bits.OnesCount64(seen[1]&upperBits), bits.OnesCount64(seen[1]&lowerBits)
	distinct := bits.OnesCount64(seen[0]) + bits.OnesCount64(seen[1])
	return min(uppers, lowers) >= 4 && distinct >= min(n/2, 28) && breaks*100 >= n*25 && inWords*100 <= n*42
}

// isBitWidth finds the numbers of names such as AMD64 and Masked128.
func isBitWidth(s string, i int) bool {
	if !digit.has(s[i]) || digit.at(s, i-1) {
		return false
	}
	switch s[i:digit.skip(s, i)] {
	case "16", "32", "64", "128", "256", "512":
		return true
	}
	return false
}

// isPath reports whether a word has the plain directory names that the slashes
// of base64 seldom enclose.
func isPath(word string) bool {
	plain := 0
	if word[0] == '/' || word[0] == '.' {
		plain++
	}
	for {
		dir, rest, more := strings.Cut(word, "/")
		if !more {
			return false
		}
		if len(dir) >= 3 && upper.count(dir[1:]) == 0 && lower.count(dir)*3 >= len(dir)*2 {
			if plain++; plain >= 2 || len(dir) >= 6 {
				return true
			}
		}
		word = rest
	}
}

// isImage knows the first bytes of JPEG, PNG and GIF in base64.
func isImage(s string) bool {
	return strings.HasPrefix(s, "/9j/") || strings.HasPrefix(s, "iVBORw0KGgo") || strings.HasPrefix(s, "R0lGOD")
}

// publicPrefixes begin checksums, SSH public keys and the ids of model APIs.
var publicPrefixes = [...]string{
	"sha1-", "sha256-", "sha384-", "sha512-",
	"AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj",
	"toolu_", "srvtoolu_", "msg_", "msgbatch_", "req_", "call_", "chatcmpl-",
}

// publicLabels end the name that stands before a checksum or inline data.
var publicLabels = [...]string{
	"h1", "md5", "sha1", "sha256", "sha384", "sha512",
	"sum", "hash", "digest", "integrity", "fingerprint", "etag", "base64",
}

func isPublic(before, value string) bool {
	for _, prefix := range publicPrefixes {
		if strings.HasPrefix(value, prefix) {
			return true
		}
	}
	label := strings.TrimRight(before[max(0, len(before)-24):], ` "':=,\`)
	for _, suffix := range publicLabels {
		if hasSuffixFold(label, suffix) {
			return true
		}
	}
	return false
}
