package llm

import (
	"context"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unixagent/ua/llm/internal/chat"
)

// runOneCommand plays a model that asks for one command, and returns what the
// model is told. It uses no socket, so that it can run on synctest's clock.
func (r *trial) runOneCommand(status int, run func(context.Context, io.Writer) (Result, error)) (result string) {
	r.Helper()
	r.decide = func(string) Step { return Step{Run: run} }
	r.finish(&Model{settings: r.settings, send: func(_ context.Context, request chat.Request, _ func(string)) (chat.Turn, error) {
		if len(request.Turns) == 0 {
			return chat.Turn{Calls: []chat.Call{{Name: chat.ToolName, Arguments: `{"command":"work"}`}}}, nil
		}
		result = request.Turns[0].Calls[0].Result
		return chat.Turn{}, nil
	}}, status)
	return result
}

func untilStopped(ctx context.Context, _ io.Writer) (Result, error) {
	<-ctx.Done()
	return Result{Status: 137}, nil
}

func TestCommandTimeoutLeavesOutQuestions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		result := newTrial(t).runOneCommand(0, func(ctx context.Context, output io.Writer) (Result, error) {
			time.Sleep(100 * time.Second)
			resume := output.(interface{ Pause() func() }).Pause()
			time.Sleep(1000 * time.Second)
			resume()
			return untilStopped(ctx, output)
		})
		expect(t, result, "timed out after 300 seconds", "exit status 137")
		if took := time.Since(start); took != 1300*time.Second {
			t.Errorf("stopped after %v", took)
		}
	})
}

func TestPlanTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTrial(t)
		r.settings.PlanTimeoutSecs = 60
		r.runOneCommand(124, untilStopped)
		expect(t, r.stderr.String(), "llm.plan_timeout_secs")
	})
}

func TestInputThatNeverEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTrial(t)
		reader, writer := io.Pipe()
		defer writer.Close()
		r.task.Input = reader
		r.runOneCommand(124, nil)
		expect(t, r.stderr.String(), "</dev/null")
	})
}

func TestOutputAfterTheCommandIsDropped(t *testing.T) {
	r := newTrial(t)
	var kept io.Writer
	r.runOneCommand(0, func(_ context.Context, output io.Writer) (Result, error) {
		kept = output
		return Result{}, nil
	})
	if _, err := io.WriteString(kept, "late"); err != nil {
		t.Error(err)
	}
	expect(t, r.stderr.String(), "!late")
}
