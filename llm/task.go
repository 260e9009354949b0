package llm

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
)

// Task is one instruction, and everything that the loop needs to carry it out.
// Only Input, Recent and Interrupts may be nil.
type Task struct {
	Instruction string
	// Input is attached to the instruction as data, bounded and cleaned like
	// the output of a command.
	Input io.Reader
	// Recent is what the user's terminal showed last. Its final lines are
	// attached as data, cleaned like the output of a command.
	Recent *Transcript
	// Surroundings goes into the system prompt. It describes the workspace and
	// what the jail shows and hides.
	Surroundings string
	// Propose judges one batch and asks the user. It returns one Step for each
	// command, or ErrQuit. Iterations count from 1.
	Propose  func(ctx context.Context, model string, iteration int, commands []string) ([]Step, error)
	Redactor *secrets.Redactor
	// Log receives the llm_response, secret_filtered and injection_detected events. An error
	// ends the loop.
	Log func(audit.Event) error
	// Interrupts delivers Ctrl-C. The first stops the running command and skips
	// the rest of its batch. With no command running, or a second time, it ends
	// the loop.
	Interrupts <-chan os.Signal
	// Stdout gets the model's text, and Stderr the commands and their output.
	Stdout, Stderr io.Writer
	// OutputShown tells that the user sees the commands' output as they run,
	// so that Stderr does not get it.
	OutputShown bool
	// JSON puts one event a line on Stdout instead, and nothing on Stderr.
	JSON bool
}

// Step is the decision on one proposed command.
type Step struct {
	// Command is the command as the user edited it.
	Command string
	// Refusal says why the command will not run. Run is then nil.
	Refusal string
	// Run runs the command until it ends or ctx is cancelled, and writes both
	// of its streams to output. An error is a failure of ua, not of the command.
	//
	// Output also has the method Pause() (resume func()), which stops the clock
	// of the command's timeout while the user answers a question.
	Run func(ctx context.Context, output io.Writer) (Result, error)
}

// Result is how a command ended.
type Result struct {
	Status int
	// Refusal says why the command was stopped part-way.
	Refusal string
	// Network cuts the output to 50 lines.
	Network bool
	// Private withholds all output from the model, because the command read
	// ~/.ssh, ~/.gnupg or ~/.aws.
	Private bool
	// Note is a remark from ua to the model, such as that the shell was restarted.
	Note string
}

// ErrQuit is what [Task.Propose] returns when the user quits.
var ErrQuit = errors.New("the user quit")
