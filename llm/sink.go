package llm

import (
	"sync"

	"github.com/unixagent/ua/llm/internal/hygiene"
)

// sink captures a stream that may have several writers, and passes its visible
// text to show.
type sink struct {
	capture *hygiene.Capture
	show    func([]byte)

	mu     sync.Mutex
	closed bool
}

func (s *sink) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.show(s.capture.Add(p))
	}
	return len(p), nil
}

// close discards what background jobs write later, without failing them.
func (s *sink) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}
