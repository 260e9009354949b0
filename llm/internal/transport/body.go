package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/unixagent/ua/llm/internal/chat"
)

// body is a response body that fails once it passes a limit. A failure of the
// connection itself is a chat.ErrDropped.
type body struct {
	source io.ReadCloser
	limits Limits
	ctx    context.Context
	cancel context.CancelCauseFunc
	events bool

	total, event, line int // bytes so far
}

func (b *body) Read(p []byte) (int, error) {
	if b.total > 0 {
		idle := time.AfterFunc(b.limits.Idle, func() {
			b.cancel(fmt.Errorf("the server was silent for %v in the middle of a reply", b.limits.Idle))
		})
		defer idle.Stop()
	}
	n, err := b.source.Read(p)
	if excess := b.count(p[:n]); excess != nil {
		b.cancel(excess)
	}
	if b.ctx.Err() != nil {
		return 0, context.Cause(b.ctx)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", chat.ErrDropped, err)
	}
	return n, err
}

func (b *body) count(p []byte) error {
	if b.total += len(p); b.total > b.limits.ResponseBytes {
		return fmt.Errorf("the response is larger than %d bytes", b.limits.ResponseBytes)
	}
	if !b.events {
		return nil
	}
	for _, c := range p {
		switch {
		case c == '\n' && b.line == 0:
			b.event = 0
		case c == '\n':
			b.line = 0
		case c != '\r':
			b.line++
			if b.event++; b.event > b.limits.EventBytes {
				return fmt.Errorf("an event of the response is larger than %d bytes", b.limits.EventBytes)
			}
		}
	}
	return nil
}

func (b *body) Close() error {
	defer b.cancel(nil)
	return b.source.Close()
}
