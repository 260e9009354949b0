package shell

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// ExpandAliases replaces each command name in text that is an alias.
func ExpandAliases(text string, alias func(name string) (string, bool)) string {
	return dialect.ExpandAliases(text, alias)
}

// StartsJobs tells whether a script visibly leaves a process to run by itself,
// or runs text that cannot be seen yet.
func StartsJobs(text string) bool {
	for _, line := range dialect.Parse(text, "").Lines {
		for _, stmt := range line.Stmts {
			for node := range syntax.Preorder(stmt) {
				switch node := node.(type) {
				case *syntax.Stmt:
					if node.Background {
						return true
					}
				case *syntax.CoprocClause:
					return true
				case *syntax.Lit:
					if strings.Contains(" setsid eval source bash sh ", " "+node.Value+" ") {
						return true
					}
				}
			}
		}
	}
	return false
}

// runWrapped runs a model's command, and does around it what its wrapper would.
func (f *frame) runWrapped(text string, wrap wire.Wrap) error {
	if wrap.NoInput {
		null, err := os.Open(os.DevNull)
		if err != nil {
			return err
		}
		if err := interp.StdIO(null, f.hc.Stdout, f.hc.Stderr)(f.r); err != nil {
			return err
		}
		f.stdin, f.hc.Stdin = null, null
	}
	if wrap.Prelude != "" {
		_ = f.runLines(dialect.Parse(wrap.Prelude, ""), f.state(false), nil) // it only defines
	}
	if wrap.DirFile != "" {
		f.vars.put(dialect.InCondition, "1") // before its &&, `set -e` has no effect
	}
	err := f.runWhole(f.setup, text)
	switch sc := scriptOf(f.ctx); {
	case sc.handedOver || f.ctx.Err() != nil:
	case wrap.JobsFile != "":
		_ = f.leaveNote(wrap.JobsFile, f.jobIDs()) // a trap's status is not the command's
	case wrap.DirFile != "" && statusOf(err) == 0 && !f.left && !f.r.Exited():
		dir, _ := filepath.EvalSymlinks(f.r.Dir)
		return f.leaveNote(wrap.DirFile, cmp.Or(dir, f.r.Dir)+"\n")
	}
	return err
}

// forBash returns a command with the part of its wrapper that bash must do itself.
func forBash(text string, wrap wire.Wrap) string {
	switch {
	case wrap.DirFile != "":
		return "eval " + builtin.SingleQuoted(text) + " && pwd -P >| " + builtin.SingleQuoted(wrap.DirFile)
	case wrap.JobsFile != "":
		return "trap " + builtin.SingleQuoted("jobs -p > "+builtin.SingleQuoted(wrap.JobsFile)) + " EXIT; " + text
	}
	return text
}

// leaveNote writes a file for the tool, under the read-only grant.
func (f *frame) leaveNote(path, text string) error {
	p, err := f.askToOpen(path, true)
	if err != nil {
		return err
	}
	file, err := f.openUnder(p, path, path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK)
	if err != nil {
		return f.fail(1, "%s", strings.TrimPrefix(err.Error(), "ua: "))
	}
	defer file.Close()
	_, err = file.Write([]byte(text))
	return err
}

// jobIDs is `jobs -p`, less the jobs that are slow to start a program.
func (f *frame) jobIDs() (ids string) {
	for _, j := range f.visibleJobs() {
		select {
		case <-j.known:
			if j.id != 0 {
				ids += strconv.Itoa(j.id) + "\n"
			}
		case <-time.After(builtinGrace):
		}
	}
	return ids
}
