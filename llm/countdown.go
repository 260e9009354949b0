package llm

import (
	"sync"
	"time"
)

// countdown is a timer that can be paused.
type countdown struct {
	mu     sync.Mutex
	timer  *time.Timer
	due    time.Time
	left   time.Duration // while paused
	pauses int
}

func startCountdown(d time.Duration, expire func()) *countdown {
	return &countdown{timer: time.AfterFunc(d, expire), due: time.Now().Add(d)}
}

// stop is a pause that never ends, so that a late resume cannot restart the clock.
func (c *countdown) stop() { _ = c.Pause() }

// Pause stops the clock until every pause has been resumed.
func (c *countdown) Pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses == 1 {
		c.timer.Stop()
		c.left = time.Until(c.due)
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pauses--; c.pauses == 0 {
			c.due = time.Now().Add(c.left)
			c.timer.Reset(c.left)
		}
	})
}
