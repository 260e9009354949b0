// Package secrets keeps credentials out of the jail's environment, and out of
// the text that goes to a model or to the log.
//
// It trusts the environment and the rules that it is given, and no text: any
// input is scanned in linear time. It recognises secrets as they are usually
// written. A program that can read one can always disguise it, which is why
// the jail hides secrets in the first place.
package secrets

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// The kinds that do not come from a vendor's token shape.
const (
	kindPrivateKey    = "private_key"
	kindURLPassword   = "url_password"
	kindAuthorization = "authorization"
	kindPassword      = "password"
	kindSecret        = "secret"
	kindHighEntropy   = "high_entropy"
	kindEnvSecret     = "env_secret"
	kindPrivateFile   = "private_file"
)

const markerPrefix = "[REDACTED:"

// A Redactor replaces the secrets in text. The zero value finds those that can
// be told by their form, and Add teaches it others. It is safe for concurrent
// use and must not be copied.
type Redactor struct {
	mu       sync.RWMutex
	known    knownValues
	personal Personal
}

// span is a secret's place in a text.
type span struct {
	start, end int
	kind       string
}

// Redact replaces each secret in text with [REDACTED:kind], and returns the
// kinds that it replaced, each once, in the order of their appearance. The
// same text gives the same result, and a result passes through unchanged.
func (r *Redactor) Redact(text string) (clean string, kinds []string) {
	if r == nil {
		r = new(Redactor)
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	spans := r.find(nil, text, 0, 0)
	if len(spans) == 0 {
		return text, nil
	}
	var b strings.Builder
	b.Grow(len(text))
	done := 0
	for _, s := range spans {
		b.WriteString(text[done:s.start])
		b.WriteString(markerPrefix)
		b.WriteString(s.kind)
		b.WriteByte(']')
		done = s.end
		if !slices.Contains(kinds, s.kind) {
			kinds = append(kinds, s.kind)
		}
	}
	b.WriteString(text[done:])
	return b.String(), kinds
}

// maxDepth bounds the rescans of a text built to uncover one secret at a time.
const maxDepth = 8

// find appends the secrets of text, which begins at offset, in order.
func (r *Redactor) find(found []span, text string, offset, depth int) []span {
	for text != "" {
		start, end := r.nextMarker(text)
		found = r.findUnmarked(found, text[:start], offset, depth)
		text, offset = text[end:], offset+end
	}
	return found
}

// findUnmarked scans again what lies between the secrets, exactly as a second
// Redact would see it. Taking a secret out can leave its neighbour looking
// like one.
func (r *Redactor) findUnmarked(found []span, text string, offset, depth int) []span {
	spans := merge(r.known.find(scan(text), text))
	if len(spans) == 0 {
		return r.personal.find(found, text, offset)
	}
	if depth == maxDepth {
		return append(found, span{offset, offset + len(text), spans[0].kind})
	}
	done := 0
	for _, s := range spans {
		found = r.findUnmarked(found, text[done:s.start], offset+done, depth+1)
		found = append(found, span{offset + s.start, offset + s.end, s.kind})
		done = s.end
	}
	return r.findUnmarked(found, text[done:], offset+done, depth+1)
}

// nextMarker finds the first marker, or the end of the text. Only the kinds in
// use count, or a secret could hide as the kind of a forged marker.
func (r *Redactor) nextMarker(text string) (start, end int) {
	for {
		i := strings.Index(text[end:], markerPrefix)
		if i < 0 {
			return len(text), len(text)
		}
		start = end + i
		end = start + len(markerPrefix)
		kind, _, closed := strings.Cut(text[end:min(len(text), end+maxKindLen+1)], "]")
		if closed && (isBuiltinKind(kind) || slices.Contains(r.known.kinds, kind)) {
			return start, end + len(kind) + 1
		}
	}
}

func isBuiltinKind(kind string) bool {
	switch kind {
	case kindPrivateKey, kindURLPassword, kindAuthorization, kindPassword, kindSecret, kindHighEntropy, kindEnvSecret, kindPrivateFile:
		return true
	}
	for i := range shapes {
		if shapes[i].kind == kind {
			return true
		}
	}
	return false
}

// merge sorts spans and joins those that overlap, under the most telling kind.
func merge(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	merged := spans[:0]
	for _, s := range spans {
		if len(merged) == 0 || s.start >= merged[len(merged)-1].end {
			merged = append(merged, s)
			continue
		}
		last := &merged[len(merged)-1]
		last.end = max(last.end, s.end)
		if vagueness(s.kind) < vagueness(last.kind) {
			last.kind = s.kind
		}
	}
	return merged
}

func vagueness(kind string) int {
	switch kind {
	case kindPrivateKey:
		return 0
	case kindEnvSecret, kindPrivateFile:
		return 2
	case kindURLPassword, kindAuthorization, kindPassword, kindSecret:
		return 3
	case kindHighEntropy:
		return 4
	}
	return 1
}

// Shorten cuts a text between words, or between the strings of compact JSON,
// so that no part of a secret is left that a Redactor would miss.
func Shorten(text string, enough int) string {
	if len(text) <= enough {
		return text
	}
	head := text[:enough]
	return head[:max(strings.LastIndexAny(head, " \n"), strings.LastIndex(head, `,"`))+1] + "…"
}
