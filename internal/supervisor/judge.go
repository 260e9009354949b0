package supervisor

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

func facts(c *config.Config, files jail.Files, workspace string, scratch []string, at place) guard.Facts {
	return guard.Facts{
		Workspace: workspace, Home: c.Home, Dir: at.dir, Scratch: scratch,
		Functions: at.functions, Rules: c.Rules, Floor: c.Floor, Project: c.Project,
		LookPath: func(name string) string { return files.LookPath(name, at.path, at.dir) },
		Stat:     files.Stat,
	}
}

func (s *Session) facts(at place) guard.Facts {
	f := facts(s.Config, s.jail().Files(), s.workspace, s.jail().Scratch(), at)
	f.Added = s.jail().Added()
	return f
}

// facts leaves out the outside rules for a nested shell, which cannot exceed its caller.
func (w *worker) facts(at place) guard.Facts {
	f := w.s.facts(at)
	if w.caller != nil {
		f.Rules = slices.DeleteFunc(slices.Clone(f.Rules), func(r guard.Rule) bool { return r.Outside })
	}
	return f
}

// Checker returns a function that judges scripts as a session here would,
// without a jail and without running anything. It also names the construct for
// which a script would go to bash.
func Checker(o Options) (func(script string) (v guard.Verdict, toBash string, err error), error) {
	o.Host = true // a verdict needs no workspace
	dir, workspace, err := locate(o)
	if err != nil {
		return nil, err
	}
	if o.Config, err = o.Config.ForProject(workspace); err != nil {
		return nil, err
	}
	for _, warning := range o.Config.Warnings {
		say(os.Stderr, warning)
	}
	files, err := jail.HostFiles()
	if err != nil {
		return nil, err
	}
	f := facts(o.Config, files, workspace, jail.ScratchDirs(), place{dir: dir, path: os.Getenv("PATH")})
	return func(script string) (guard.Verdict, string, error) {
		return judgeWhole(script, wire.Setup{}, f, files, findBash(o.Config, files) != "")
	}, nil
}

// parts adds to a verdict's commands the protected files that they name, and
// notes the files that the script is about to make.
func (r *run) parts(v guard.Verdict) []approval.Part {
	s := r.w.s
	if v.Class > guard.ReadOnly {
		r.findObeyed.Do(s.protectWhatGitObeys)
	}
	parts := make([]approval.Part, len(v.Commands))
	for i, c := range v.Commands {
		parts[i].Command = c
		if c.Class < guard.Write {
			continue
		}
		parts[i].Undoable = s.allowsUndoable() && s.isUndoable(c)
		for _, target := range c.Targets {
			path, _, exists := s.jail().Files().Stat(target)
			if s.needsNaming(path) {
				parts[i].Protected = append(parts[i].Protected, path)
			}
			if !exists {
				r.mu.Lock()
				r.fresh[path] = true
				r.mu.Unlock()
			}
		}
	}
	return parts
}

// maxNotes bounds the lines about lost files in one question.
const maxNotes = 8

// notes says which protected files a yes would open and what it would lose.
func (s *Session) notes(parts []approval.Part, toBash, dir string) (notes []string) {
	notes = s.undoNotes(parts, dir)
	if toBash != "" {
		notes = append(notes, "bash runs this script, because of "+toBash+". One grant covers all of it, and nothing in it is asked about again")
	}
	var atStake []string
	for _, p := range parts {
		for _, path := range p.Protected {
			if note := "writes the protected file " + path + ", which programs outside the jail obey"; !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
		if p.Class == guard.Destructive {
			atStake = append(atStake, p.Targets...)
		}
	}
	slices.Sort(atStake)
	atStake = slices.Compact(atStake)
	for i, path := range atStake {
		if i == maxNotes {
			return append(notes, fmt.Sprintf("and %d more", len(atStake)-i))
		}
		if size := s.measure(path); size != "" {
			notes = append(notes, fmt.Sprintf("at stake: %s (%s)", path, size))
		}
	}
	return notes
}

// measure says how much a file or directory holds.
func (s *Session) measure(path string) string {
	const enough = 10000
	if _, mode, exists := s.jail().Files().Stat(path); !exists || mode.Type()&^fs.ModeDir != 0 {
		return ""
	}
	f, err := s.jail().Files().Open(path)
	if err != nil {
		return "unreadable"
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && !info.IsDir() {
		return fmt.Sprintf("%d bytes", info.Size())
	}
	names, _ := f.Readdirnames(enough)
	if len(names) == enough {
		return fmt.Sprintf("a directory of %d entries or more", enough)
	}
	return fmt.Sprintf("a directory of %d entries", len(names))
}
