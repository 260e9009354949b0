package shell

import (
	"cmp"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// Gap names a construct for which a script would be handed to bash, or returns
// "". It knows of the shell only how it was started, so the shell has the last word.
// read returns a file that the script may source.
func Gap(setup wire.Setup, text string, read func(name string) (string, bool)) string {
	changes, _, gap := dialect.ParseSet(append(slices.Clip(setup.Options), "--"))
	state := dialect.State{Source: read}
	if setup.Kind == wire.Interactive {
		state.Options = []string{dialect.IsInteractive}
	}
	for _, c := range changes {
		if c.On {
			state.Options = append(state.Options, c.Name)
		}
	}
	return cmp.Or(gap, parse(setup, text).Gap(state))
}

func parse(setup wire.Setup, text string) *dialect.Script {
	if setup.Kind == wire.OneScript && setup.Origin == wire.FromFile {
		return dialect.Parse(text, setup.Name)
	}
	return dialect.Parse(text, "")
}

// runWhole runs a script of which nothing has run yet, in the interpreter or else in bash.
func (f *frame) runWhole(setup wire.Setup, text string) error {
	sc, script, state := scriptOf(f.ctx), parse(setup, text), f.state(false)
	looking := state
	looking.Source = f.peekAt
	gap := script.Gap(looking)
	if gap == "" && (setup.Kind == wire.OneScript || !onlyKeepsHouse(script)) {
		gap = f.residueGap(text)
	}
	if gap == "" && script.Err != nil && !f.bashRejects(text) {
		gap = "text that it cannot parse (" + script.Err.Error() + ")"
	}
	_, trapped := f.traps.action(exitTrap)
	if f.top() && setup.Kind == wire.OneScript && !trapped && sc.wrap.DirFile+sc.wrap.JobsFile == "" {
		sc.lone.Store(gap != "" || script.Lone() && script.Err == nil)
	}
	switch {
	case gap != "" && sc.bash == "":
		return builtin.Unsupported(gap)
	case gap != "":
		return f.handOver(setup, script, gap)
	case setup.Kind == wire.OneScript && setup.Origin == wire.FromStdin:
		return f.runFromStdin(script, state)
	}
	err := f.runLines(script, state, nil)
	if script.Err != nil && setup.Kind == wire.Streamed {
		return f.leave(statusOf(err))
	}
	return err
}

// runFromStdin runs a script that was the shell's input. As under bash, a
// command that reads that input takes the lines after its own, which then do not run.
func (f *frame) runFromStdin(script *dialect.Script, state dialect.State) (err error) {
	text, start := script.Text, 0
	if f.stdin, err = inMemory(text); err != nil {
		return err
	}
	if err := interp.StdIO(f.stdin, f.hc.Stdout, f.hc.Stderr)(f.r); err != nil {
		return err
	}
	for {
		var moved bool
		next := 0
		advance := func() {
			if next < len(script.Lines) {
				_, _ = f.stdin.Seek(int64(start+script.Lines[next].End), io.SeekStart) // a file in memory can always seek
			}
			next++
		}
		advance()
		err = f.runLines(script, state, func(line dialect.Line) bool {
			offset, _ := f.stdin.Seek(0, io.SeekCurrent)
			if moved = int(offset) != start+line.End; moved {
				start = int(offset)
			} else {
				advance()
			}
			return moved
		})
		if !moved || strings.TrimSpace(text[start:]) == "" {
			return err
		}
		if script, err = f.prepare(text[start:], ""); err != nil {
			return err
		}
		state = f.state(true)
	}
}

// residueGap names what bash left in this shell that text would depend on.
func (f *frame) residueGap(text string) string {
	for _, key := range slices.Sorted(maps.Keys(f.vars.Get(residueVariable).Map)) {
		if strings.HasPrefix(key, "`") {
			return key
		} else if mentions(text, key) {
			return key + ", which has attributes that only bash knows"
		}
	}
	return ""
}

// mentions tells whether name stands in text as a whole word.
func mentions(text, name string) bool {
	return regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `($|\W)`).MatchString(text)
}

// Builtins whose effect is on the shell's own process, which a bash that is lent
// one line cannot have.
var (
	lasting = []string{"trap", "exec>", "ulimit"}
	onJobs  = []string{"jobs", "fg", "bg", "wait", "kill", "disown", "history"}
)

// onlyKeepsHouse tells whether a script has nothing but such builtins. It runs
// here even under `set -x`, untraced.
func onlyKeepsHouse(script *dialect.Script) bool {
	return !slices.ContainsFunc(script.Commands(), func(name string) bool { return !slices.Contains(lasting, name) && !slices.Contains(onJobs, name) })
}

// bashRejects tells a syntax error from valid bash that the parser does not know.
func (f *frame) bashRejects(text string) bool {
	bash := scriptOf(f.ctx).bash
	if bash == "" {
		return false
	}
	script, err := inMemory(text)
	if err != nil {
		return false
	}
	defer script.Close()
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer null.Close()
	args := []string{"bash", "-n", "-O", "extglob"}
	p, err := f.ask(wire.Request{Op: wire.MayRun, Path: bash, Args: args})
	return err == nil && statusOf(f.run(process{permit: p, path: bash, args: args, files: map[int]*os.File{0: script, 2: null}})) == statusSyntax
}
