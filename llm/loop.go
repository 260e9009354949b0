package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/llm/internal/chat"
	"github.com/unixagent/ua/llm/internal/hygiene"
)

// StatusSpent is that of a run which is out of iterations or of tokens.
const StatusSpent = 123

// An ending is a way for the loop to stop that is no failure of ua.
type ending struct {
	status           int
	outcome, message string
}

func (e *ending) Error() string { return cmp.Or(e.message, e.outcome) }

func refused(why string) *ending { return &ending{126, "refused", why} }

func interrupted() *ending { return &ending{130, "interrupted", "interrupted"} }

// loop is the state of one Task.
type loop struct {
	*Model
	task    Task
	cleaner *hygiene.Cleaner
	report  reporter
	// stop ends the loop at its next step. The first cause is the one reported.
	stop context.CancelCauseFunc

	iteration   int
	usage       chat.Usage
	spent       int64           // tokens, with those that are estimated
	refused     map[string]bool // commands that have not run since
	stopCommand atomic.Pointer[context.CancelCauseFunc]
}

// Run carries out t, after adding the API key to t.Redactor. The status is
//
//	  0  done
//	123  out of iterations or of tokens
//	124  out of time
//	125  a failure, which err describes and Run does not print for people
//	126  refused: the user quit, the model declined, or a command was refused
//	     and never ran afterwards
//	130  interrupted, or ctx ended
func (m *Model) Run(ctx context.Context, t Task) (status int, err error) {
	m.addKey(t.Redactor)
	ctx, cancel := context.WithTimeoutCause(ctx, seconds(m.settings.PlanTimeoutSecs), &ending{
		124, "timeout", fmt.Sprintf("stopped after %d seconds; llm.plan_timeout_secs allows more", m.settings.PlanTimeoutSecs),
	})
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	l := &loop{Model: m, task: t, cleaner: hygiene.NewCleaner(t.Redactor.Redact), stop: stop, refused: map[string]bool{}}
	l.report = newReporter(t, stop)

	watching := make(chan struct{})
	go func() {
		defer close(watching)
		l.watchInterrupts(ctx)
	}()
	stop(l.converse(ctx))
	<-watching
	return l.finish(context.Cause(ctx))
}

func (l *loop) watchInterrupts(ctx context.Context) {
	for first := true; ; first = false {
		select {
		case <-ctx.Done():
			return
		case <-l.task.Interrupts:
		}
		if stopCommand := l.stopCommand.Load(); first && stopCommand != nil {
			(*stopCommand)(errCommandInterrupted)
		} else {
			l.stop(interrupted())
		}
	}
}

// converse returns an ending or a failure, and never nil.
func (l *loop) converse(ctx context.Context) error {
	l.emit(event{Type: "start", Provider: l.settings.Provider, Model: l.settings.Model})
	prompt, err := l.prompt(ctx)
	if err != nil {
		return err
	}
	request := chat.Request{Model: l.settings.Model, MaxTokens: l.settings.MaxTokens, System: l.systemPrompt(), Prompt: prompt}
	for l.iteration < l.settings.MaxAgentIterations && ctx.Err() == nil {
		if budget := int64(l.settings.TokenBudget); budget > 0 && l.spent >= budget {
			return &ending{StatusSpent, "token_budget", fmt.Sprintf("stopped after %d tokens, with a budget of %d; --token-budget or llm.token_budget allows more", l.spent, budget)}
		}
		l.iteration++
		turn, err := l.ask(ctx, request)
		if err != nil {
			return err
		}
		if turn.Stop == chat.Refused {
			return refused("the model declined the request")
		}
		if len(turn.Calls) == 0 {
			return l.conclude(turn)
		}
		if err := l.answer(ctx, &turn); err != nil {
			return err
		}
		request.Turns = evict(append(request.Turns, turn), l.settings.MaxConversationTurns)
	}
	return &ending{StatusSpent, "max_iterations", fmt.Sprintf("stopped after %d iterations; llm.max_agent_iterations allows more", l.iteration)}
}

func (l *loop) conclude(last chat.Turn) error {
	switch {
	case last.Stop == chat.CutOff:
		return fmt.Errorf("the reply was cut off by the model's context window or by llm.max_tokens, which is %d", l.settings.MaxTokens)
	case len(l.refused) > 0:
		return refused("the model finished, but a command was refused and never ran")
	case l.iteration == 1 && strings.TrimSpace(last.Text) == "":
		return errors.New("the model's reply was empty")
	}
	return &ending{0, "done", ""}
}

func (l *loop) finish(cause error) (status int, err error) {
	end, ok := errors.AsType[*ending](cause)
	switch {
	case ok:
	case errors.Is(cause, context.Canceled), errors.Is(cause, context.DeadlineExceeded):
		end = interrupted()
	default:
		end, err = &ending{125, "error", cause.Error()}, cause
	}
	l.emit(event{Type: "result", Status: &end.status, Outcome: end.outcome, Message: end.message, Usage: &l.usage})
	return end.status, err
}

// log records what hygiene removed from a text on its way to the model.
func (l *loop) log(found hygiene.Findings, command string) error {
	base := audit.Event{Iteration: l.iteration, Source: l.settings.Model, Command: command}
	for _, kind := range found.Secrets {
		entry := base
		entry.Type, entry.Kind = audit.SecretFiltered, kind
		if err := l.task.Log(entry); err != nil {
			return err
		}
		l.emit(event{Type: entry.Type, Kind: kind})
	}
	for _, marker := range found.Markers {
		entry := base
		entry.Type, entry.Reason = audit.InjectionDetected, marker
		if err := l.task.Log(entry); err != nil {
			return err
		}
		l.emit(event{Type: entry.Type, Message: marker})
	}
	return nil
}
