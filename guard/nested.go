package guard

import (
	"io/fs"
	"path"
	"slices"
)

// JudgeNested judges a program that another program starts. Its grant is settled
// already, so the verdict holds only what the deny list or a policy rule objects
// to, and a build's own rm gives no command at all. env is as for JudgeCommand.
func JudgeNested(file string, args, env []string, f Facts) Verdict {
	// Its caller can give it any name, which only a multi-call program heeds.
	argv := slices.Concat([]string{file}, args[min(1, len(args)):])
	f = f.frozen()
	resolved, _, _ := f.Stat(file)
	if len(args) > 0 && in(multiCall, path.Base(resolved)) {
		argv[0] = path.Base(args[0])
	}
	f.Unseen = true
	judged := JudgeCommand(file, argv, env, f)
	var unruled []Command
	if len(f.Rules)+len(f.Floor)+len(f.Project) > 0 {
		f.Rules, f.Floor, f.Project = nil, nil, nil
		unruled = JudgeCommand(file, argv, env, f).Commands
	}
	// The commands in a shell's text meet the rules when they start. These run theirs with no further exec.
	own := 1
	if name := path.Base(argv[0]); in(multiCall, name) || hasPrefixIn("ld-linux ld-musl ld.so", name) {
		own = 2
	}
	j := newJudge(f)
	for i, c := range judged.Commands {
		ruled := i < min(own, len(unruled)) && c.Action != Run && (c.ByPolicy || c.Class > unruled[i].Class)
		if ruled || c.Class == Denied && (unruled == nil || slices.ContainsFunc(unruled, func(u Command) bool { return u.Class == Denied })) {
			j.add(c)
		}
	}
	return j.verdict()
}

// frozen gives the same answer each time, so that two verdicts differ only by their rules, whatever a build changes meanwhile.
func (f Facts) frozen() Facts {
	type status struct {
		resolved string
		mode     fs.FileMode
		exists   bool
	}
	stat, lookPath, statuses, programs := f.Stat, f.LookPath, map[string]status{}, map[string]string{}
	f.Stat = func(name string) (string, fs.FileMode, bool) {
		s, known := statuses[name]
		if !known {
			s.resolved, s.mode, s.exists = stat(name)
			statuses[name] = s
		}
		return s.resolved, s.mode, s.exists
	}
	if lookPath != nil {
		f.LookPath = func(name string) string {
			if _, known := programs[name]; !known {
				programs[name] = lookPath(name)
			}
			return programs[name]
		}
	}
	return f
}
