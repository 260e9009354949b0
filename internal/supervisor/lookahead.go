package supervisor

import "time"

// lookAhead finds what must be hidden and protected, for a jail that cannot take it in later.
func (s *Session) lookAhead() {
	const budget = 5 * time.Second
	if g := &s.grounds; g.survey != nil {
		g.mu.Lock()
		s.resurvey(budget)
		g.mu.Unlock()
	}
	if !s.reader {
		s.protectWhatGitObeys()
	}
}
