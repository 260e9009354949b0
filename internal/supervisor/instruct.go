package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/llm"
)

const sharedShell = "The shell is the user's own, on their terminal: its directory, variables and functions are theirs, and stay as you leave them. " +
	"Pagers are off. Start nothing that waits for keys, such as an editor, and use exit, exec, set -e and set -u only within ( )."

// instructionOf tells whether a line is for the model. Several lines are a
// pasted script that begins with a comment.
func instructionOf(line string) (string, bool) {
	instruction, ok := strings.CutPrefix(line, "# ")
	instruction = strings.TrimSpace(instruction)
	return instruction, ok && instruction != "" && !strings.Contains(instruction, "\n")
}

// instruct has the model carry out an instruction in the user's shell, and
// returns the next order, unless the report is that the shell has exited.
func (c *console) instruct(instruction string) (next wire.Order, last wire.Request) {
	s := c.s
	prompt := func(status int, err error) wire.Order {
		if err != nil {
			return wire.Order{Kind: wire.Prompt, Status: StatusFailed, Message: remark(err.Error())}
		}
		return wire.Order{Kind: wire.Prompt, Status: status}
	}
	if !term.IsTerminal(unix.Stdout) || !term.IsTerminal(unix.Stderr) {
		return prompt(0, errors.New("a model cannot see this shell's output, because it is redirected; use `ua exec`")), last
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	interrupts, release := c.takeInterrupts(cancel)
	defer release()
	if err := c.connect(ctx, interrupts); err != nil {
		return prompt(0, err), last
	}

	// The exchange joins the recent output, so that the next one can refer to it.
	// That leaves out the commands' output, of which the loop may withhold some.
	fmt.Fprintln(c.recent, "#", instruction)
	stdout, stderr := io.MultiWriter(s.terminal.Output(os.Stdout), c.recent), io.MultiWriter(s.terminal.Output(os.Stderr), c.recent)
	a := &pilot{s: s, w: c.w}
	a.capture = func(to io.Writer) func() { return c.capture(to, stderr) }
	a.replace = func(report wire.Request) (*worker, error) {
		if report.Signal == int(unix.SIGHUP) {
			last = report
			cancel()
			return a.w, nil
		}
		if err := c.replace(); err != nil {
			last = report
			return nil, err
		}
		c.w.lend()
		return c.w, nil
	}
	c.w.lend()
	status, err := c.model.Run(ctx, llm.Task{
		Instruction: instruction, Recent: c.recent,
		Surroundings: s.surroundings("The shell is in " + c.w.place.dir + ". " + sharedShell),
		Propose:      a.proposeShared, Redactor: s.redactor, Log: s.record, Interrupts: interrupts,
		Stdout: stdout, Stderr: stderr, OutputShown: true,
	})
	if last.Op == wire.Exited {
		return next, last
	}
	return prompt(status, err), c.w.takeBack()
}

// connect prepares the model at its first use. Ctrl-C gives up on that.
func (c *console) connect(ctx context.Context, interrupts <-chan os.Signal) (err error) {
	if c.model != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		select {
		case <-interrupts:
			cancel()
		case <-ctx.Done():
		}
	})
	c.model, err = c.s.connect(ctx, func(text string) { say(c.s.remarks, text) })
	return err
}

// takeInterrupts gives Ctrl-C to the model loop instead of the shell, and calls
// end on a hang-up.
func (c *console) takeInterrupts(end func()) (_ <-chan os.Signal, release func()) {
	signals, interrupts := make(chan os.Signal, 2), make(chan os.Signal, 2)
	for _, sig := range slices.DeleteFunc([]os.Signal{unix.SIGINT, unix.SIGHUP}, signal.Ignored) {
		signal.Notify(signals, sig)
	}
	c.s.relay.OnInterrupt(func() { offer[os.Signal](interrupts, unix.SIGINT) })
	go func() {
		for sig := range signals {
			if sig == unix.SIGINT {
				offer(interrupts, sig)
			} else {
				end()
			}
		}
	}()
	return interrupts, func() {
		c.s.relay.OnInterrupt(nil)
		signal.Stop(signals)
		close(signals)
	}
}

// capture passes on what the terminal gets until drain is called. The user sees
// it as it comes, up to the limit that holds for a model's command.
func (c *console) capture(to, stderr io.Writer) (drain func()) {
	room := c.s.Config.LLM.MaxOutputBytes
	var end lineEnd
	hidden := false
	c.s.relay.Tap(func(output []byte) bool {
		_, _ = to.Write(output) // it only keeps them
		if hidden = hidden || room <= 0; !hidden {
			room -= len(output)
			end.note(output)
		}
		return !hidden
	})
	return func() {
		c.s.relay.Tap(nil)
		_, _ = io.WriteString(stderr, end.missing()) // a hang-up ends the loop
		if hidden {
			say(stderr, "the output has passed llm.max_output_bytes; the rest is not shown")
		}
	}
}
