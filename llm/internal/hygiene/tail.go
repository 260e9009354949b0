package hygiene

import "strings"

// Tail keeps the end of a stream that has no limit. The zero value is ready.
type Tail struct {
	text     []byte
	cut      bool
	stripper Stripper
}

// tailBytes is the most that a Tail yields.
const tailBytes = 64 << 10

// Add takes the next piece of the stream.
func (t *Tail) Add(piece []byte) {
	const keep = tailBytes + margin
	if t.text = append(t.text, t.stripper.Next(piece)...); len(t.text) > 2*keep {
		t.text, t.cut = append(t.text[:0], t.text[len(t.text)-keep:]...), true
	}
}

// Text returns the last lines, cleaned.
func (t *Tail) Text(cleaner *Cleaner, maxLines, maxBytes int, found *Findings) string {
	text := cleaner.Clean(string(t.text), found)
	if t.cut {
		// The end of a secret may lie unrecognised at the cut.
		text = text[min(margin, len(text)):]
	}
	text = text[max(len(text)-min(maxBytes, tailBytes), 0):]
	return strings.ToValidUTF8(lastLines(text, maxLines), "")
}
