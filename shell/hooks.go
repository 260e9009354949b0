package shell

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// hook does what a rewritten script asks. The dialect package says what each is for.
func (f *frame) hook(name string, args []string) error {
	status := f.hc.LastExitStatus
	switch name {
	case evaluateHook:
		return f.runPending()
	case inFrameHook:
		return f.ctx.Value(inFrameKey{}).(func(*frame) error)(f)
	case dialect.After:
		return f.after(args[0], status)
	case dialect.Status:
		status = number(args[0])
	case dialect.Not:
		status = 1 - min(status, 1)
	case dialect.Redirecting:
		f.vars.put(dialect.Redirecting, "1")
	case dialect.Redirected:
		f.vars.put(dialect.Redirecting, "")
	case dialect.AfterRedirect:
		if f.vars.get(dialect.Redirecting) != "" {
			f.vars.put(dialect.Redirecting, "")
			return f.after(args[0], status)
		}
	case dialect.Stash:
		f.vars.putList(dialect.Stashed, args)
	case dialect.Substitution:
		if f.vars.option("errexit") {
			f.vars.switchOption(dialect.Change{Name: "errexit"})
		}
	case dialect.Copy:
		_, _ = io.Copy(f.hc.Stdout, f.hc.Stdin) // as in bash, a directory is empty
		status = 0
	case dialect.Pipeline:
		f.vars.put(pipelineVariable, scriptOf(f.ctx).beginPipeline(args[0]))
	case dialect.Stage:
		scriptOf(f.ctx).endStage(f.vars.get(pipelineVariable), number(args[0]), status)
	case dialect.Job:
		return f.startJob(args[0], args[1] == dialect.Program)
	case dialect.Condition:
		return builtin.Condition(f.forBuiltin(append([]string{"[["}, args...)...))
	case dialect.Match:
		return builtin.Match(f.forBuiltin("[["), args[0], joinPieces(args[1:], builtin.QuoteRegexp))
	case dialect.TimeStart:
		f.vars.putList(args[0], clocks())
	case dialect.TimeEnd:
		printTimes(f.hc.Stderr, f.vars.Get(args[0]).List, args[1] == "true")
	case dialect.Cannot:
		return builtin.Unsupported(args[0])
	default:
		return f.loopHook(name, args[0], args[1:], status)
	}
	return exitStatus(status)
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (f *frame) after(flags string, status int) error {
	statuses := []string{strconv.Itoa(status)}
	if strings.Contains(flags, dialect.Piped) {
		statuses = scriptOf(f.ctx).endPipeline(f.vars.get(pipelineVariable))
	}
	if !slices.Equal(f.vars.Get("PIPESTATUS").List, statuses) {
		f.vars.putList("PIPESTATUS", statuses)
	}
	if f.vars.get(returningVariable) != "" {
		f.vars.put(returningVariable, "")
	}
	if exited, err := f.runTraps(status); exited {
		return err
	}
	if status != 0 && strings.Contains(flags, dialect.Checked) && f.vars.option("errexit") && f.vars.get(dialect.InCondition) == "" {
		return f.leave(status)
	}
	return exitStatus(status)
}

func (f *frame) loopHook(name, loop string, args []string, status int) error {
	state := f.vars.get(loop)
	switch name {
	case dialect.LoopStart:
		f.vars.put(loop, dialect.Started+strconv.Itoa(status))
	case dialect.Recall:
		status = number(strings.TrimPrefix(state, dialect.Started))
	case dialect.RoundStart:
		if f.vars.put(loop, ""); len(args) > 0 {
			if err := f.forBuiltin("for").Assign(args[0], f.vars.get(dialect.Item)); err != nil {
				return builtin.Unsupported("a read-only variable after `for`")
			}
		}
	case dialect.RoundEnd:
		f.vars.put(loop, strconv.Itoa(status))
	case dialect.LoopEnd:
		f.vars.put(loop, "")
		status = number(state)
	case dialect.Jump:
		f.vars.put(loop, dialect.Jumped)
		f.vars.putList("PIPESTATUS", []string{"0"})
		return f.hc.Builtin(f.ctx, args)
	}
	return exitStatus(status)
}

// joinPieces puts a pattern together, with what was quoted made literal.
func joinPieces(pieces []string, quote func(string) string) string {
	var pattern strings.Builder
	for _, piece := range pieces {
		if text, literal := strings.CutPrefix(piece, dialect.Literal); literal {
			pattern.WriteString(quote(text))
		} else {
			pattern.WriteString(piece[1:])
		}
	}
	return pattern.String()
}

// clocks returns the real, user and system time in nanoseconds.
func clocks() []string {
	var self, children unix.Rusage
	_, _ = unix.Getrusage(unix.RUSAGE_SELF, &self), unix.Getrusage(unix.RUSAGE_CHILDREN, &children)
	return strings.Fields(fmt.Sprint(time.Now().UnixNano(), self.Utime.Nano()+children.Utime.Nano(), self.Stime.Nano()+children.Stime.Nano()))
}

func printTimes(w io.Writer, started []string, posix bool) {
	report := "\n"
	if posix {
		report = ""
	}
	for i, now := range clocks() {
		name, took := [...]string{"real", "user", "sys"}[i], time.Duration(number(now)-number(started[i]))
		if posix {
			report += fmt.Sprintf("%s %.2f\n", name, took.Seconds())
		} else {
			report += fmt.Sprintf("%s\t%dm%.3fs\n", name, took/time.Minute, (took % time.Minute).Seconds())
		}
	}
	fmt.Fprint(w, report)
}
