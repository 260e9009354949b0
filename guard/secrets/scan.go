package secrets

import "strings"

// scanner finds the secrets that can be told by their form.
type scanner struct {
	text  string
	spans []span // in no order, and they may overlap

	// Each detector remembers how far it has looked, which keeps the scan linear.
	tokenEnd, armorEnd, base64End, valueEnd int
}

// scan walks the words of text once. Most are short and followed by nothing of
// note, and cost only the tests in this loop.
func scan(text string) []span {
	s := scanner{text: text}
	for end := 0; end < len(text); {
		if !wordChar.has(text[end]) {
			end++
			continue
		}
		start := end
		end = wordChar.skip(text, start)
		if end-start >= minTokenLen {
			s.tokens(start, end)
			if end-start >= minRandomLen && end > s.base64End && s.tokenEnd <= start {
				s.randomStrings(start, end)
			}
		}
		if end == len(text) {
			break
		}
		switch text[end] {
		case ':':
			if strings.HasPrefix(text[end:], "://") {
				s.urlPassword(end + len("://"))
				continue
			}
		case ' ':
			if c := text[end-1]; c == 'N' || c == 'D' {
				s.armor(start, end)
			}
		case '=', '"', '\'', '\\', '\t', '>':
		default:
			continue
		}
		if role := roleOf(text[start:end]); role != noRole && start >= s.valueEnd {
			s.namedValue(role, start, end)
		}
	}
	return s.spans
}

func (s *scanner) add(start, end int, kind string) {
	s.spans = append(s.spans, span{start, end, kind})
}
