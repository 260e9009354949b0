package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/llm/internal/chat"
)

const maxRetries = 4

// ask returns the model's next turn. Repeating a request is safe, since
// nothing in a reply is acted on before the reply is whole.
func (l *loop) ask(ctx context.Context, request chat.Request) (chat.Turn, error) {
	for attempt := 0; ; attempt++ {
		started := time.Now()
		turn, err := l.send(ctx, request, l.report.text)
		if err == nil {
			l.emit(event{Type: "reply", Text: turn.Text, Usage: &turn.Usage})
			return turn, l.account(request, turn, started)
		}
		wait, temporary := retryDelay(err, attempt)
		failure := fmt.Errorf("%s: %w", l.settings.Provider, l.explain(err))
		if !temporary || attempt == maxRetries || ctx.Err() != nil {
			return chat.Turn{}, failure
		}
		if deadline, _ := ctx.Deadline(); wait > time.Until(deadline) {
			return chat.Turn{}, fmt.Errorf("%w; a retry in %v would come after llm.plan_timeout_secs", failure, wait)
		}
		l.emit(event{Type: "retry", Message: failure.Error(), WaitMS: wait.Milliseconds()})
		l.sleep(ctx, wait)
	}
}

// account logs what a turn has cost. That is estimated if the server does not tell, so that a budget holds there too.
func (l *loop) account(request chat.Request, turn chat.Turn, started time.Time) error {
	u, estimated := turn.Usage, turn.Usage == chat.Usage{}
	if estimated {
		sent := len(request.System) + len(request.Prompt)
		for _, earlier := range request.Turns {
			sent += earlier.Size()
		}
		u = chat.Usage{Input: int64(sent / chat.BytesPerToken), Output: int64(turn.Size() / chat.BytesPerToken)}
	}
	l.usage.Add(turn.Usage)
	l.spent += u.Input + u.Output
	return l.task.Log(audit.Event{
		Type: audit.LLMResponse, Iteration: l.iteration, Source: "exec", Model: l.settings.Model, DurationMS: new(time.Since(started).Milliseconds()),
		InputTokens: u.Input, CachedTokens: u.Cached, OutputTokens: u.Output, Estimated: estimated,
	})
}

// retryDelay is what the provider asked for, or else 1, 2, 4 and 8 seconds,
// each shortened at random by up to a quarter.
func retryDelay(err error, attempt int) (wait time.Duration, temporary bool) {
	wait = time.Second << attempt
	wait = (wait - rand.N(wait/4)).Round(time.Millisecond)
	if failure, ok := errors.AsType[*chat.Error](err); ok {
		if failure.RetryAfter > 0 {
			wait = failure.RetryAfter
		}
		return wait, failure.Temporary
	}
	return wait, errors.Is(err, chat.ErrDropped) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func sleep(ctx context.Context, wait time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
}
