package llm

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/unixagent/ua/llm/internal/chat"
	"github.com/unixagent/ua/llm/internal/hygiene"
)

const networkLines = 50

var errCommandInterrupted = errors.New("the user stopped the command with Ctrl-C")

// runStep runs an approved step and makes its outcome the call's result.
func (l *loop) runStep(ctx context.Context, call *chat.Call, proposed string, step Step) (interrupted bool, err error) {
	l.emit(event{Type: "command", Command: step.Command})
	output := &sink{capture: hygiene.NewCapture(l.settings.MaxOutputBytes), show: l.showOutput()}
	result, stopped, err := l.supervise(ctx, step, output)
	if err != nil {
		return false, err
	}

	var found hygiene.Findings
	var text string
	var notes []string
	switch {
	case result.Private:
		found.Secrets = []string{"private_file"}
		notes = append(notes, "the output is withheld, because the command read ~/.ssh, ~/.gnupg or ~/.aws")
	case result.Network:
		text = output.capture.Text(l.cleaner, min(networkLines, l.settings.MaxTerminalLines), &found)
	default:
		text = output.capture.Text(l.cleaner, l.settings.MaxTerminalLines, &found)
	}
	if step.Command != proposed {
		notes = append(notes, "the user changed the command to: "+step.Command)
	}
	if result.Note != "" {
		notes = append(notes, result.Note)
	}
	if stopped != nil {
		notes = append(notes, stopped.Error())
	}
	if result.Refusal != "" {
		l.refused[proposed] = true
		notes = append(notes, "refused part-way: "+result.Refusal)
	} else {
		delete(l.refused, proposed)
		delete(l.refused, step.Command)
	}
	l.emit(event{Type: "output", Command: step.Command, Text: text, Status: &result.Status, Notes: notes})

	call.Result = outputHeader + text
	if !strings.HasSuffix(call.Result, "\n") {
		call.Result += "\n"
	}
	for _, note := range notes {
		call.Result += remark(l.cleaner.Clean(note, &found))
	}
	call.Result += remark(fmt.Sprintf("exit status %d", result.Status))
	call.Failed = stopped != nil || result.Refusal != ""
	return errors.Is(stopped, errCommandInterrupted), l.log(found, step.Command)
}

// supervise runs step under its timeout and Ctrl-C. Stopped says why the command
// was ended early, if it was.
func (l *loop) supervise(ctx context.Context, step Step, output *sink) (result Result, stopped, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	limit := l.settings.CommandTimeoutSecs
	timeout := startCountdown(seconds(limit), func() {
		stop(fmt.Errorf("the command timed out after %d seconds (llm.command_timeout_secs)", limit))
	})
	defer timeout.stop()

	l.stopCommand.Store(&stop)
	result, err = step.Run(ctx, struct {
		*sink
		*countdown
	}{output, timeout})
	l.stopCommand.Store(nil)
	output.close()

	stopped = context.Cause(ctx)
	if stopped != nil && (errors.Is(err, stopped) || errors.Is(err, ctx.Err())) {
		err = nil
	}
	return result, stopped, err
}

// showOutput returns a function that passes one command's output on to the
// user, until there has been too much.
func (l *loop) showOutput() func([]byte) {
	room := l.settings.MaxOutputBytes
	return func(text []byte) {
		if room < 0 || l.task.OutputShown {
			return
		}
		l.report.output(strings.ToValidUTF8(string(text[:min(len(text), room)]), ""))
		if room -= len(text); room < 0 {
			l.emit(event{Type: "notice", Message: "the output has passed llm.max_output_bytes; the rest is not shown"})
		}
	}
}
