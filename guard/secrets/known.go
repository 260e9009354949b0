package secrets

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	minKnownLen = 6  // anything shorter turns up by chance
	minInnerLen = 8  // anything shorter counts only as a whole word
	minLineLen  = 16 // of a line that is secret apart from the other lines of its value
	maxKindLen  = 32
	filterBits  = 16
)

// Add makes r replace value wherever it appears, also escaped for JSON or a
// URL or encoded in base64, under the given kind. White space around the value
// is ignored, and so is a value of fewer than six bytes.
func (r *Redactor) Add(kind, value string) {
	value = strings.TrimSpace(value)
	if len(value) < minKnownLen {
		return
	}
	if kind == "" || len(kind) > maxKindLen || urlSafe.skip(kind, 0) < len(kind) {
		kind = kindSecret
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known.add(kind, value)
	quoted := strconv.Quote(value)
	r.known.add(kind, quoted[1:len(quoted)-1])
	r.known.add(kind, url.QueryEscape(value))
	r.known.add(kind, url.PathEscape(value))
	// The last character depends on what follows the value, such as echo's newline.
	r.known.add(kind, base64.RawStdEncoding.EncodeToString([]byte(value))[:len(value)*8/6])
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= minLineLen && !strings.HasPrefix(line, "-----") {
			r.known.add(kind, line)
		}
	}
}

// knownValues finds many strings in one pass. It indexes them by their last
// bytes, because keys of one kind share their first.
type knownValues struct {
	byTail map[uint64][]knownValue
	filter *[1 << filterBits / 64]uint64 // spares most positions the map lookup
	kinds  []string
}

type knownValue struct{ value, kind string }

// roll shifts c into a window of the last minKnownLen bytes.
func roll(tail uint64, c byte) uint64 { return (tail<<8 | uint64(c)) & (1<<(8*minKnownLen) - 1) }

func filterBit(tail uint64) uint64 { return tail * 0x9e3779b97f4a7c15 >> (64 - filterBits) }

func (k *knownValues) add(kind, value string) {
	if len(value) < minKnownLen {
		return
	}
	if k.byTail == nil {
		k.byTail = map[uint64][]knownValue{}
		k.filter = new([1 << filterBits / 64]uint64)
	}
	var tail uint64
	for i := len(value) - minKnownLen; i < len(value); i++ {
		tail = roll(tail, value[i])
	}
	if slices.ContainsFunc(k.byTail[tail], func(v knownValue) bool { return v.value == value }) {
		return
	}
	k.byTail[tail] = append(k.byTail[tail], knownValue{value, kind})
	bit := filterBit(tail)
	k.filter[bit/64] |= 1 << (bit % 64)
	if !slices.Contains(k.kinds, kind) {
		k.kinds = append(k.kinds, kind)
	}
}

func (k *knownValues) find(spans []span, text string) []span {
	filter := k.filter
	if filter == nil {
		return spans
	}
	var tail uint64
	for i := range len(text) {
		tail = roll(tail, text[i])
		if bit := filterBit(tail); filter[bit/64]>>(bit%64)&1 == 0 {
			continue
		}
		end := i + 1
		for _, v := range k.byTail[tail] {
			start := end - len(v.value)
			if strings.HasSuffix(text[:end], v.value) && (len(v.value) >= minInnerLen || startsWord(text, start) && !alnum.at(text, end)) {
				spans = append(spans, span{start, end, v.kind})
			}
		}
	}
	return spans
}
