package supervisor

import (
	"context"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/llm"
)

// pagers are the variables that name one. GIT_PAGER outranks git's config.
const pagers = "PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER GH_PAGER BAT_PAGER AWS_PAGER"

// lend readies the user's shell for a model, which cannot press a pager's keys.
// If the shell has ended, the model's first command shows it.
func (w *worker) lend() {
	w.forEachPager(`__ua_NAME=${NAME+=}${NAME-}; export NAME=cat`)
}

// takeBack undoes lend.
func (w *worker) takeBack() wire.Request {
	return w.forEachPager(`case ${__ua_NAME-} in =*) NAME=${__ua_NAME#=} ;; *) unset NAME ;; esac; unset __ua_NAME`)
}

// forEachPager runs builtins of our own choosing, which need no verdict.
func (w *worker) forEachPager(template string) (report wire.Request) {
	var script strings.Builder
	for name := range strings.FieldsSeq(pagers) {
		script.WriteString(strings.ReplaceAll(template, "NAME", name) + "\n")
	}
	r := w.newRun(script.String(), w.source, 0)
	r.register()
	// A SIGINT that came between two scripts stops the next before it begins.
	for range 2 {
		if report = w.order(wire.Order{Kind: wire.Run, ID: r.id, Script: r.script, Bash: w.s.bash()}); report.Op != wire.Done || report.Signal != int(unix.SIGINT) {
			break
		}
	}
	return report
}

// proposeShared is propose for the user's shell. A batch that would end it goes
// back to the model whole, before anybody is asked.
func (a *pilot) proposeShared(ctx context.Context, model string, iteration int, commands []string) ([]llm.Step, error) {
	if !slices.ContainsFunc(commands, endsShell) {
		return a.propose(ctx, model, iteration, commands)
	}
	steps := make([]llm.Step, len(commands))
	for i := range steps {
		steps[i].Run = func(context.Context, io.Writer) (llm.Result, error) {
			return llm.Result{Status: 1, Note: "Nothing of this batch ran: exit, exec, set -e and set -u could end the user's shell, so they must be within ( )."}, nil
		}
	}
	return steps, nil
}

// endsShell finds the usual ways to end a shell, now or at its next failure.
func endsShell(script string) (ends bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return false // the verdict reports it
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				name := node.Args[0].Lit()
				ends = ends || name == "exit" || name == "logout" || name == "exec" || name == "set" && setsFatalOption(node.Args[1:])
			}
		}
		return !ends
	})
	return ends
}

func setsFatalOption(args []*syntax.Word) bool {
	previous := ""
	for _, arg := range args {
		word := arg.Lit()
		if word == "--" {
			break
		}
		if strings.HasPrefix(word, "-") && strings.ContainsAny(word, "eu") ||
			strings.HasPrefix(previous, "-") && (word == "errexit" || word == "nounset") {
			return true
		}
		previous = word
	}
	return false
}
