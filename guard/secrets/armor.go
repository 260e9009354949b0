package secrets

import "strings"

const (
	dashes = "-----"
	// maxKeyGap is how much may stand between two lines of a key: PEM headers,
	// or what grep, diff or a log puts before each line.
	maxKeyGap = 256
)

// armor handles the word before a space if it opens a BEGIN or END line.
func (s *scanner) armor(start, end int) {
	text := s.text
	begins := strings.HasSuffix(text[start:end], dashes+"BEGIN")
	if end <= s.armorEnd || !begins && !strings.HasSuffix(text[start:end], dashes+"END") {
		return
	}
	label, lineEnd := armorLabel(text, end)
	lineStart := upper.skipBack(text, end) - len(dashes)
	switch private := strings.Contains(label, " KEY") && !isPublicLabel(label); {
	case private && begins:
		s.privateKey(lineStart, lineEnd)
	case private:
		if from := s.keyStart(lineStart); s.keyLines(from, from, lineStart, true) {
			s.extendKey(lineStart, lineEnd)
		}
		s.armorEnd = lineEnd
	case begins && lineEnd > s.base64End && isPublicLabel(label):
		s.base64End = skipPublicBlock(text, lineEnd)
	}
}

// armorLabel reads the rest of a BEGIN or END line.
func armorLabel(text string, i int) (label string, end int) {
	label, _, closed := strings.Cut(text[i:min(len(text), i+48)], dashes)
	if !closed || strings.Contains(label, "\n") {
		return "", i
	}
	return label, i + len(label) + len(dashes)
}

func isPublicLabel(label string) bool {
	for _, word := range [...]string{"CERTIFICATE", "PUBLIC KEY", "CRL", "SIGNATURE", "PARAMETERS"} {
		if strings.Contains(label, word) {
			return true
		}
	}
	return false
}

// skipPublicBlock returns the end of the lines of base64 that follow i.
func skipPublicBlock(text string, i int) int {
	for {
		start := skipBlank(text, i)
		end := padded.skip(text, start)
		if end-start < minRandomLen || text[start] == '-' {
			return i
		}
		i = end
	}
}

// privateKey takes out the block whose BEGIN line is text[start:end]. It takes
// only base64, never all that stands before the next END line: two echo
// commands could otherwise hide a third from the log.
func (s *scanner) privateKey(start, end int) {
	text := s.text
	limit, closed := len(text), false
	if i := strings.Index(text[end:], dashes+"BEGIN "); i >= 0 {
		limit = end + i
	}
	if i := strings.Index(text[end:limit], dashes+"END "); i >= 0 {
		limit, closed = end+i, true
	}
	s.armorEnd = end
	if !s.keyLines(start, end, limit, closed) || !closed {
		return
	}
	if last := s.spans[len(s.spans)-1]; limit-last.end <= maxKeyGap {
		_, s.armorEnd = armorLabel(text, limit+len(dashes+"END"))
		s.extendKey(limit, s.armorEnd)
	}
}

// keyLines takes out the key material in text[from:limit] and, if there is
// any, the BEGIN line in text[header:from]. If closed, an END line is at limit.
func (s *scanner) keyLines(header, from, limit int, closed bool) (found bool) {
	text := s.text[:limit]
	last := from
	for i := from; i < limit && i-last <= maxKeyGap; {
		if i = skipBlank(text, i); !padded.at(text, i) {
			i++
			continue
		}
		end := padded.skip(text, i)
		line := text[i:end]
		wholeLine := (end == limit || isBreak(text, end)) && skipBlank(text, last) == i
		// The last line of a key is short, and may have a prefix like the others.
		lastLine := found && (strings.HasSuffix(line, "=") && len(line) >= 4 || closed && len(line)%4 == 0 && isLastLine(text, end))
		if isKeyLine(line) || lastLine || wholeLine && (closed || len(line) >= 16 || end == len(s.text)) {
			if !found {
				s.add(header, from, kindPrivateKey)
				if header == from {
					s.spans[len(s.spans)-1] = span{i, i, kindPrivateKey}
				}
			}
			s.extendKey(i, end)
			found, last = true, end
		}
		i = end
	}
	return found
}

// extendKey adds a part of a key, joined to the one before if only white space
// is between them.
func (s *scanner) extendKey(start, end int) {
	if last := &s.spans[len(s.spans)-1]; last.end >= start || skipBlank(s.text, last.end) >= start {
		last.end = end
		return
	}
	s.add(start, end, kindPrivateKey)
}

// keyStart finds where a key begins whose BEGIN line was cut off, from the
// start of its END line.
func (s *scanner) keyStart(footer int) int {
	text, start := s.text, footer
	for i := footer; i > s.armorEnd && start-i <= maxKeyGap; i-- {
		if !padded.has(text[i-1]) {
			continue
		}
		end := i
		i = s.armorEnd + padded.skipBack(text[s.armorEnd:], end-s.armorEnd)
		cut := i == 0 || start == footer && text[i-1] == '\n' && (end-i)%4 == 0
		if isKeyLine(text[i:end]) || cut && isBreak(text, end) && skipBlank(text, end) == start {
			start = i
		}
	}
	if start > 0 && start < footer && text[start-1] == '\\' {
		start++
	}
	return start
}

func isKeyLine(s string) bool {
	return len(s) >= 24 && upper.count(s)*5 >= len(s) && lower.count(s) > 0 && (len(s) >= 60 || digit.count(s) > 0) && !isPath(s)
}

// isLastLine reports whether a line ends at i and the text ends within the next.
func isLastLine(text string, i int) bool {
	rest := strings.TrimLeft(text[i:], `"', +`)
	return len(rest) <= maxKeyGap && (rest == "" || isBreak(rest, 0) && strings.Count(rest, "\n") <= 1)
}

// isBreak reports whether a line ends at i, also within a quoted string.
func isBreak(text string, i int) bool {
	rest := text[i:]
	return rest != "" && (rest[0] == '\n' || rest[0] == '\r') || strings.HasPrefix(rest, `\n`) || strings.HasPrefix(rest, `\r`)
}

func skipBlank(text string, i int) int {
	for i = space.skip(text, i); isBreak(text, i); i = space.skip(text, i+1) {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}
