package llm

import (
	"sync"

	"github.com/unixagent/ua/llm/internal/hygiene"
)

// Transcript keeps the end of what a terminal has shown, in bounded memory. The
// zero value is ready, and it is safe for concurrent use.
type Transcript struct {
	mu   sync.Mutex
	tail hygiene.Tail
}

// Write takes the next piece of output, escape sequences and all.
func (t *Transcript) Write(output []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tail.Add(output)
	return len(output), nil
}

func (t *Transcript) text(l *loop, found *hygiene.Findings) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tail.Text(l.cleaner, l.settings.MaxTerminalLines, l.settings.MaxOutputBytes, found)
}
