package supervisor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/unixagent/ua/internal/question"
)

var errNoTerminal = errors.New("no terminal")

// asker lets one question be open at a time, and a signal withdraw it.
type asker struct {
	turn sync.Mutex

	mu       sync.Mutex
	withdraw context.CancelFunc
}

type response struct {
	question.Answer
	edited []string
	err    error // nobody could be asked
}

// ask puts a question on the user's terminal. The caller holds the turn.
func (s *Session) ask(ctx context.Context, q question.Question) (r response) {
	if s.terminal == nil {
		return response{err: errNoTerminal}
	}
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	s.asker.mu.Lock()
	s.asker.withdraw = withdraw
	s.asker.mu.Unlock()
	// The relay holds back what the jail writes to its pty. What goes down a
	// pipe could reach the terminal through the program at the other end.
	if s.pipedOut {
		defer s.jail().Freeze()()
	}
	q.Timeout = time.Duration(s.Config.Approval.TimeoutSecs) * time.Second
	r.Answer, r.edited, r.err = question.Ask(ctx, s.terminal, q)
	return r
}

// cancel withdraws the open question, if there is one.
func (a *asker) cancel() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.withdraw != nil {
		a.withdraw()
	}
}
