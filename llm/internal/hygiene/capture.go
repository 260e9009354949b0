package hygiene

import (
	"bytes"
	"fmt"
	"strings"
)

// margin is the length of the longest secret that is safe across a cut. The
// largest private keys in use are a fifth of it.
const margin = 64 << 10

// Capture keeps the head and the tail of a stream.
type Capture struct {
	maxBytes   int
	head, tail []byte
	gap        bool // bytes between head and tail were dropped
	lines      int
	midLine    bool
	size       int64
	stripper   Stripper
}

// NewCapture returns a Capture that yields at most maxBytes of its stream.
func NewCapture(maxBytes int) *Capture { return &Capture{maxBytes: maxBytes} }

// Add takes the next piece of the stream and returns its visible text.
func (c *Capture) Add(piece []byte) []byte {
	text := c.stripper.Next(piece)
	c.size += int64(len(text))
	for line := range bytes.Lines(text) {
		if !c.midLine {
			c.lines++
		}
		c.midLine = line[len(line)-1] != '\n'
	}

	keep := c.maxBytes/2 + 2*margin
	room := min(keep-len(c.head), len(text))
	c.head = append(c.head, text[:room]...)
	c.tail = append(c.tail, text[room:]...)
	if len(c.tail) > 2*keep {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-keep:]...)
		c.gap = true
	}
	return text
}

// Abandon says that the stream goes on unread, so it has no tail to show.
func (c *Capture) Abandon() { c.tail, c.gap = nil, true }

// Text returns the stream, cleaned. If it is longer than maxLines or the
// Capture's bytes, a notice stands in for the middle.
func (c *Capture) Text(cleaner *Cleaner, maxLines int, found *Findings) string {
	var out strings.Builder
	for line := range strings.Lines(c.headAndTail(cleaner, maxLines, found)) {
		if len(line) > maxLine {
			line = strings.ToValidUTF8(fmt.Sprintf("%s[... cut from a line of %d bytes ...]%s", line[:maxLine/2], len(line), line[len(line)-maxLine/4:]), "")
		}
		out.WriteString(line)
	}
	return out.String()
}

// maxLine keeps one minified file from filling a model's whole context.
const maxLine = 32 << 10

func (c *Capture) headAndTail(cleaner *Cleaner, maxLines int, found *Findings) string {
	var head, tail string
	if c.gap {
		// Part of a secret may lie unrecognised at either edge of the gap.
		head = cleaner.Clean(string(c.head), found)
		head = head[:max(len(head)-margin, 0)]
		tail = cleaner.Clean(string(c.tail), found)
		tail = tail[min(margin, len(tail)):]
	} else {
		whole := cleaner.Clean(string(c.head)+string(c.tail), found)
		if len(whole) <= c.maxBytes && strings.Count(strings.TrimSuffix(whole, "\n"), "\n") < maxLines {
			return whole
		}
		head, tail = whole, whole
	}

	head = firstLines(head[:min(len(head), c.maxBytes/2)], maxLines/2)
	tail = lastLines(tail[max(len(tail)-c.maxBytes/2, 0):], maxLines-maxLines/2)
	notice := fmt.Sprintf("[... cut from %d lines, %d bytes in all ...]\n", c.lines, c.size)
	if head != "" && !strings.HasSuffix(head, "\n") {
		notice = "\n" + notice
	}
	return strings.ToValidUTF8(head+notice+tail, "")
}

func firstLines(text string, n int) string {
	end := 0
	for line := range strings.Lines(text) {
		if n--; n < 0 {
			break
		}
		end += len(line)
	}
	return text[:end]
}

func lastLines(text string, n int) string {
	start := len(text)
	for ; n > 0 && start > 0; n-- {
		start = strings.LastIndexByte(text[:start-1], '\n') + 1
	}
	return text[start:]
}
