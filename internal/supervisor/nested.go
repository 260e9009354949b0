package supervisor

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail"
)

// maxSpawnedLogged bounds a nested program's arguments in the log, since a build starts thousands.
const maxSpawnedLogged = 1 << 10

// exec holds a program that the command starts to the deny list and the user's rules, and logs it.
func (c *command) exec(e jail.Exec) error {
	if c.stopped.Load() {
		return unix.EPERM
	} else if c.expected.take(e.Path) {
		return nil
	}
	r := c.run
	started := &command{run: r, text: join(e.Args), program: e.Path, dir: e.Dir, env: c.env, class: c.class}
	if started.text == "" {
		started.text = join([]string{e.Path})
	}
	if v := c.judgeNested(e); v.Action != guard.Run {
		e.MayWait()
		if no := c.settleNested(started, v, e); no != nil {
			return unix.EPERM
		}
	}
	if c.stopsGit(e) {
		return unix.EPERM
	} else if r.chore {
		return nil // the log has its whole script
	}
	line := nestedEvent(started.event(audit.Spawned), e)
	if line.Command = secrets.Shorten(started.text, maxSpawnedLogged); r.w.s.record(line) != nil {
		return unix.EPERM
	}
	return nil
}

func nestedEvent(line audit.Event, e jail.Exec) audit.Event {
	line.Program, line.Dir, line.Parent, line.PID, line.PPID = e.Path, e.Dir, e.Parent, e.PID, e.PPID
	return line
}

func (c *command) judgeNested(e jail.Exec) guard.Verdict {
	s := c.run.w.s
	f := s.facts(place{dir: e.Dir, path: environ.Get(s.env, "PATH")})
	v := guard.JudgeNested(e.Path, e.Args, nil, f)
	if v.Class == guard.Denied { // a test suite may remove a home of its own
		if home := environ.Get(e.Env(), "HOME"); home != "" && home != f.Home {
			v = guard.JudgeNested(e.Path, e.Args, []string{"HOME=" + home}, f)
		}
	}
	if v.Action == guard.Run {
		return s.judgeInterpreter(e.Path, e.Args, f)
	}
	return v
}

// judgeInterpreter holds the program that a script's first line names to the
// user's rules. The kernel starts that one with no further system call.
func (s *Session) judgeInterpreter(path string, args []string, f guard.Facts) guard.Verdict {
	const longestLine = 256
	var line []byte
	if path != "" && len(f.Rules)+len(f.Project)+len(f.Floor) > 0 {
		if _, mode, _ := f.Stat(path); mode.IsRegular() {
			if file, err := s.jail().Files().Open(path); err == nil {
				line, _ = io.ReadAll(io.LimitReader(file, longestLine)) // one that cannot be read is no script
				file.Close()
			}
		}
	}
	line, _, _ = bytes.Cut(line, []byte("\n"))
	named, isScript := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(named)
	if !isScript || len(words) == 0 {
		return guard.Verdict{Action: guard.Run}
	}
	return guard.JudgeNested(fspath.Join(f.Dir, words[0]), slices.Concat(words, []string{path}, args[min(1, len(args)):]), nil, f)
}

// settleNested refuses a program, or asks about it. A blocked one only fails,
// as a build may do without it. A no, or a refusal of a command in a script
// that bash runs for us, ends the script.
func (c *command) settleNested(started *command, v guard.Verdict, e jail.Exec) (no *refusal) {
	r, s := c.run, c.run.w.s
	ends := c.toBash != "" && filepath.Base(e.Parent) == "bash"
	// A search of PATH tries the same program under each directory that has it.
	this := attempt{e.PID, started.text}
	if c.lastRefused.Load() == this {
		return &refusal{}
	}
	if i := slices.IndexFunc(v.Commands, func(p guard.Command) bool { return p.Action == guard.Block || r.chore }); i >= 0 {
		part := v.Commands[i]
		line := nestedEvent(r.verdictEvent(audit.Blocked, secrets.Shorten(started.text, maxLogged), v), e)
		line.Rule, line.Reason = part.Rule, part.Reason
		_ = s.record(line) // it does not run either way
		no = r.refuse("blocked", part.Text, "started by "+filepath.Base(e.Parent)+": "+explainBlock(part))
	} else {
		// The user has answered the same rule for the command itself.
		v.Commands = slices.DeleteFunc(v.Commands, func(p guard.Command) bool { return slices.Contains(c.askedRules, p.Rule) })
		for i := range v.Commands {
			v.Commands[i].Reason += "; " + quote(c.text) + " starts it, and it keeps that command's grant"
		}
		no, ends = r.confirm(started, v, asParts(v)), true
	}
	if no == nil {
		return nil
	}
	if c.lastRefused.Store(this); ends {
		c.stopped.Store(true)
		r.noteRefusal(no)
	}
	if no.message != "" && (ends && !r.byModel() || !ends && c.violations.Add(1) <= maxViolations) {
		c.tell(no.message, ends)
	} else if ends {
		c.tell("", true)
	}
	if ends {
		s.jail().KillCommand(e.PID)
	}
	return no
}

type attempt struct {
	pid  int
	text string
}

// withInterpreter adds the objections to a script's interpreter to the verdict on the script. The class stays.
func withInterpreter(v, objections guard.Verdict) guard.Verdict {
	if objections.Action != guard.Run {
		v.Action, v.Reason, v.Commands = objections.Action, objections.Reason, append(v.Commands, objections.Commands...)
	}
	return v
}

func asParts(v guard.Verdict) (parts []approval.Part) {
	for _, c := range v.Commands {
		parts = append(parts, approval.Part{Command: c})
	}
	return parts
}
