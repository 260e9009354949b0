package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unixagent/ua/llm/internal/chat"
	"github.com/unixagent/ua/llm/internal/hygiene"
)

// answer fills in the result of every call of turn.
func (l *loop) answer(ctx context.Context, turn *chat.Turn) error {
	var batch []*chat.Call
	var commands []string
	for i := range turn.Calls {
		call := &turn.Calls[i]
		command, problem := commandOf(*call)
		var err error
		switch {
		case turn.Stop == chat.CutOff:
			// Even a whole call is part of a plan that nobody has seen the end of.
			err = l.skip(call, "skipped", command, "the reply was cut off at its token limit; send fewer or shorter commands")
		case problem != "":
			err = l.skip(call, "skipped", command, problem)
		case len(batch) < l.settings.MaxCommandsPerBatch:
			batch, commands = append(batch, call), append(commands, command)
		}
		if err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return nil
	}
	if err := l.runBatch(ctx, batch, commands); err != nil {
		return err
	}
	for i := range turn.Calls {
		if call := &turn.Calls[i]; call.Result == "" {
			command, _ := commandOf(*call)
			l.refused[command] = true
			why := fmt.Sprintf("a batch holds at most %d commands (llm.max_commands_per_batch)", l.settings.MaxCommandsPerBatch)
			if err := l.skip(call, "refused", command, why); err != nil {
				return err
			}
		}
	}
	return nil
}

// commandOf returns the call's command, or else what is wrong with the call.
func commandOf(call chat.Call) (command, problem string) {
	if call.Name != chat.ToolName {
		return "", "there is no such tool; the only one is " + chat.ToolName
	}
	var arguments struct{ Command string }
	if json.Unmarshal([]byte(call.Arguments), &arguments) != nil || strings.TrimSpace(arguments.Command) == "" {
		return "", `the arguments must be valid JSON of the form {"command": "..."}`
	}
	return arguments.Command, ""
}

func (l *loop) runBatch(ctx context.Context, batch []*chat.Call, commands []string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	l.emit(event{Type: "proposed", Commands: commands})
	steps, err := l.task.Propose(ctx, l.settings.Model, l.iteration, slices.Clone(commands))
	switch {
	case errors.Is(err, ErrQuit):
		return refused("stopped at the user's request")
	case err != nil:
		return err
	case len(steps) != len(batch):
		return fmt.Errorf("got %d decisions for %d commands", len(steps), len(batch))
	}

	interrupted := false
	for i, step := range steps {
		step.Command = cmp.Or(step.Command, commands[i])
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case step.Run == nil:
			l.refused[commands[i]] = true
			err = l.skip(batch[i], "refused", step.Command, step.Refusal)
		case interrupted:
			err = l.skip(batch[i], "skipped", step.Command, "the user interrupted an earlier command")
		default:
			interrupted, err = l.runStep(ctx, batch[i], commands[i], step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skip answers a call that does not run. The reason may quote the workspace.
func (l *loop) skip(call *chat.Call, verb, command, why string) error {
	var found hygiene.Findings
	call.Result = remark(verb + ", so it did not run: " + l.cleaner.Clean(why, &found))
	call.Failed = true
	l.emit(event{Type: verb, Command: command, Message: why})
	return l.log(found, command)
}
