package shell

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/signals"
	"github.com/unixagent/ua/shell/internal/builtin"
)

// maxRemembered is how many jobs that were waited for keep their status.
const maxRemembered = 4096

// jobs is the table of the shell and of all its subshells.
type jobs struct {
	running sync.WaitGroup

	mu     sync.Mutex
	serial int
	all    []*job // the current one last
}

func (t *jobs) add(j *job) (serial int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.serial++
	j.serial, j.number = t.serial, 1
	for _, other := range t.all {
		if other.owner == j.owner && !other.hidden {
			j.number = max(j.number, other.number+1)
		}
	}
	if i := slices.IndexFunc(t.all, (*job).ended); len(t.all) >= maxRemembered && i >= 0 {
		t.all = slices.Delete(t.all, i, i+1)
	}
	t.all = append(t.all, j)
	return j.serial
}

// find returns the latest job that matches, or nil.
func (t *jobs) find(matches func(*job) bool) *job {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range slices.Backward(t.all) {
		if matches(j) {
			return j
		}
	}
	return nil
}

func (t *jobs) of(owner *interp.Runner) []*job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.all), func(j *job) bool { return j.owner != owner || j.hidden })
}

func (t *jobs) hide(j *job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	j.hidden = true
}

func (t *jobs) makeCurrent(j *job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.all = append(slices.DeleteFunc(t.all, func(other *job) bool { return other == j }), j)
}

func closed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

func (j *job) ended() bool { return closed(j.done) }

// visibleJobs are a shell's own, or for a subshell that has none the top
// shell's, as in $(jobs -p).
func (f *frame) visibleJobs() []*job {
	if own := f.jobs.of(f.r); len(own) > 0 {
		return own
	}
	return f.jobs.of(f.runner)
}

// findJob returns the job that a process id or a %spec names, or nil.
func (f *frame) findJob(spec string) *job {
	name, isSpec := strings.CutPrefix(spec, "%")
	if !isSpec {
		return f.jobs.find(func(j *job) bool { return closed(j.known) && strconv.Itoa(j.id) == spec })
	}
	list := f.visibleJobs()
	for back, j := range slices.Backward(list) {
		part, anywhere := strings.CutPrefix(name, "?")
		switch {
		case name == "" || name == "%" || name == "+",
			name == "-" && back == max(0, len(list)-2),
			name == strconv.Itoa(j.number),
			anywhere && strings.Contains(j.text, part),
			number(name) == 0 && strings.HasPrefix(j.text, name):
			return j
		}
	}
	return nil
}

func (j *job) state() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case !j.ended() && j.stopped:
		return "Stopped"
	case !j.ended():
		return "Running"
	case j.status == 0:
		return "Done"
	case j.status > 128 && j.status <= 128+signals.Last:
		return builtin.Describe(syscall.Signal(j.status - 128))
	}
	return fmt.Sprintf("Exit %d", j.status)
}

// describe returns a job's line in a listing of list, and notes that it was shown.
func (f *frame) describe(j *job, list []*job, id string) string {
	mark, state, text := " ", j.state(), j.text
	if back := len(list) - 1 - slices.Index(list, j); back < 2 {
		mark = "+-"[back : back+1]
	}
	if state == "Running" {
		text += " &"
	}
	if f.r == j.owner {
		f.jobs.mu.Lock()
		j.reported, j.hidden = state, state != "Running" && state != "Stopped"
		f.jobs.mu.Unlock()
	}
	return fmt.Sprintf("[%d]%s %s %-24s%s\n", j.number, mark, id, state, text)
}

func (f *frame) listJobs(args []string) error {
	flags, specs := cutFlags(args)
	list := f.visibleJobs()
	shown := slices.SortedFunc(slices.Values(list), func(a, b *job) int { return cmp.Compare(a.number, b.number) })
	if len(specs) > 0 {
		shown = nil
	}
	for _, spec := range specs {
		if shown = append(shown, f.findJob(spec)); !slices.Contains(list, shown[len(shown)-1]) {
			return f.fail(1, "jobs: %s: no such job", spec)
		}
	}
	var out strings.Builder
	for _, j := range shown {
		if state := j.state(); strings.Contains(flags, "r") && state != "Running" || strings.Contains(flags, "s") && state != "Stopped" {
			continue
		}
		id := ""
		if strings.ContainsAny(flags, "pl") {
			<-j.known
			id = strconv.Itoa(j.id)
		}
		if strings.Contains(flags, "p") {
			out.WriteString(id + "\n")
		} else {
			out.WriteString(f.describe(j, list, id))
		}
	}
	return f.forBuiltin("jobs").Print(out.String())
}

func (f *frame) disown(args []string) error {
	flags, specs := cutFlags(args)
	chosen := f.jobs.of(f.r)
	if !strings.Contains(flags, "a") {
		if chosen = nil; len(specs) == 0 {
			specs = []string{"%%"}
		}
	}
	for _, spec := range specs {
		if chosen = append(chosen, f.findJob(spec)); chosen[len(chosen)-1] == nil {
			return f.fail(1, "disown: %s: no such job", spec)
		}
	}
	for _, j := range chosen {
		if !strings.Contains(flags, "h") {
			f.jobs.hide(j)
		}
	}
	return nil
}

func (f *frame) wait(args []string) (err error) {
	flags, specs := cutFlags(args)
	if strings.Trim(flags, "n") != "" {
		return builtin.Unsupported("`wait -" + flags + "`")
	}
	var chosen []*job
	if len(specs) == 0 {
		chosen = f.jobs.of(f.r)
	}
	for _, spec := range specs {
		j := f.findJob(spec)
		switch _, notNumber := strconv.ParseUint(spec, 10, 31); {
		case notNumber != nil && !strings.HasPrefix(spec, "%"):
			err = f.fail(1, "wait: `%s': not a pid or valid job spec", spec)
		case j == nil || j.owner != f.r:
			err = f.fail(127, "wait: %s is not a child of this shell", spec)
		default:
			chosen, err = append(chosen, j), nil
		}
	}
	if flags != "" && len(chosen) == 0 {
		return interp.ExitStatus(127)
	} else if flags != "" {
		_, err = f.awaitAny(chosen...)
		return err
	}
	for i, j := range chosen {
		ended, status := f.awaitAny(j)
		if !ended || i == len(chosen)-1 && len(specs) > 0 && err == nil {
			return status
		}
	}
	return err
}

// awaitAny returns the status of the first job to end. A trapped signal ends the wait.
func (f *frame) awaitAny(list ...*job) (ended bool, status error) {
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	first := make(chan *job, len(list)+1)
	if i := slices.IndexFunc(list, (*job).ended); i >= 0 {
		first <- list[i]
	}
	for _, j := range list {
		var halted chan struct{}
		if j.mu.Lock(); f.tty != nil {
			halted = j.halted
		}
		j.mu.Unlock()
		go func() {
			select {
			case <-j.done:
				first <- j
			case <-halted:
				first <- j
			case <-ctx.Done():
			}
		}()
	}
	var raised chan syscall.Signal
	if f.top() && !f.traps.running {
		raised = f.traps.raised
	}
	select {
	case j := <-first:
		if !j.ended() {
			return true, interp.ExitStatus(statusSuspended)
		}
		f.jobs.hide(j)
		return true, exitStatus(j.status)
	case sig := <-raised:
		return false, interp.ExitStatus(128 + sig)
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
