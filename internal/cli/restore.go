package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/jail"
)

// statusConflict tells that some paths were left as they are.
const statusConflict = exitStatus(1)

// keeping is a workspace's store, locked for one of the commands that use it.
type keeping struct {
	*undo.Store
	*cli.Context
	config  *config.Config
	history undo.History
	// unready is why the store is not whole, which only a purge can do without.
	unready error
}

func storeFlags(own ...cli.Flag) []cli.Flag {
	return append(own, switchFlag("json", "print JSON, one object a line"), workspaceFlag(), configFlag())
}

func restoreFlags(own ...cli.Flag) []cli.Flag {
	return storeFlags(append(own,
		switchFlag("dry-run", "show what would change, and change nothing"),
		switchFlag("diff", "as --dry-run, with the contents"),
		switchFlag("force", "also replace what has changed since; that is saved first"),
	)...)
}

func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "ua:", terminal.Escape(fmt.Sprintf(format, args...)))
}

// tellNone says that a listing is empty, to a person: a script that reads one expects silence.
func tellNone(text string) {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		tell("%s", text)
	}
}

// withStore makes an action that takes at most some operands.
func withStore(operands int, action func(*keeping) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() > operands {
			return fmt.Errorf("unknown argument %q; see `%s --help`", c.Args().Get(operands), c.Command.HelpName)
		} else if err := refuseInJail(c); err != nil {
			return err
		}
		o, err := optionsOf(c).resolve()
		if err != nil {
			return err
		}
		workspace, err := supervisor.Workspace(o)
		if err != nil {
			return err
		}
		k := &keeping{Store: supervisor.UndoStore(o.Config, workspace), Context: c, config: o.Config}
		k.Progress = newProgress()
		release := k.open()
		defer release()
		if k.unready != nil && c.Command.Name != "purge" {
			return k.unready
		}
		return action(k)
	}
}

// open gives an entry that is being recorded a moment to end, as a tool's or a job's soon does.
func (k *keeping) open() (release func()) {
	for deadline := time.Now().Add(1500 * time.Millisecond); ; time.Sleep(100 * time.Millisecond) {
		waiting := time.AfterFunc(2*time.Second, func() { tell("waiting for the saved files to be hashed, or for another restore") })
		release, notices, err := k.Lock()
		waiting.Stop()
		for _, notice := range notices {
			tell("%s", notice)
		}
		k.history, k.unready = k.History()
		if k.unready = cmp.Or(err, k.unready); !k.history.Running() || time.Now().After(deadline) {
			return release
		}
		release()
	}
}

// newProgress shows long work: in one line on a terminal, and elsewhere at every quarter.
func newProgress() func(doing string, done, total int) {
	const long = 2000
	onTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	last := 0
	return func(doing string, done, total int) {
		if total < long || done == last {
			return
		}
		switch last = done; {
		case onTerminal && done == total:
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		case onTerminal && done%200 == 0:
			fmt.Fprintf(os.Stderr, "\rua: %s: %d of %d\x1b[K", doing, done, total)
		case !onTerminal && done*4/total > (done-1)*4/total:
			tell("%s: %d of %d", doing, done, total)
		}
	}
}

func verbs(kind string) [2]string {
	switch kind {
	case undo.KindUndo:
		return [2]string{"undo", "undid"}
	case undo.KindRedo:
		return [2]string{"redo", "redid"}
	case undo.KindRollback:
		return [2]string{"roll back to", "rolled back to"}
	}
	return [2]string{"restore", "restored"}
}

// carryOut shows a plan, and applies it unless this is a dry run. what says what it is of, and back how to reverse it.
func (k *keeping) carryOut(plan *undo.Plan, what, back string) error {
	dry, verb := k.Bool("dry-run") || k.Bool("diff"), verbs(plan.Kind)
	conflicts := plan.Conflicts
	// An undo that finds nothing to do must still count, or the next one would take the same call.
	idle := len(plan.Changes) == 0
	if !dry && (!idle || len(plan.Of) > 0 && len(conflicts) == 0) {
		late, err := k.Apply(plan)
		if err != nil {
			return err
		}
		if conflicts = append(conflicts, late...); k.log(plan, verb[1]+" "+what) != nil {
			tell("this is not in the audit log, which cannot be written")
		}
	}
	if err := k.show(plan, conflicts, dry); err != nil {
		return err
	}
	forcible := false
	for i, c := range conflicts {
		if forcible = forcible || c.Why == undo.ChangedSince; i < maxShown || dry {
			tell("conflict: %s stays as it is: %s", k.relative(c.Path), c.Why)
		} else if i == maxShown {
			tell("and %d more conflicts", len(conflicts)-i)
		}
	}
	tally := undo.Count(plan.Changes, plan.Roots)
	if dry {
		tell("would %s %s: %s", verb[0], what, tally)
		return nil
	} else if idle {
		back = ""
	}
	if k.warnOfObeyed(plan); idle && len(conflicts) > 0 {
		tell("could not %s %s: nothing was changed", verb[0], what)
	} else {
		tell("%s %s: %s%s", verb[1], what, tally, back)
	}
	if forcible && plan.Kind == undo.KindUndo {
		tell("with --force, and --call or --session, it also replaces what has changed since")
	} else if forcible {
		tell("with --force it also replaces what has changed since")
	}
	if len(conflicts) > 0 {
		return statusConflict
	}
	return nil
}

// warnOfObeyed names a file that has come back and that programs outside the jail obey, since a job may have written it.
func (k *keeping) warnOfObeyed(plan *undo.Plan) {
	for _, c := range plan.Changes {
		if path := string(c.Path); !c.Before.Exists() && c.After.IsFile() && jail.ObeyedIn(path) == k.Workspace && !strings.HasSuffix(path, ".sample") {
			tell("%s is back, and programs outside the jail obey it", k.relative(c.Path))
		}
	}
}

func (k *keeping) log(plan *undo.Plan, what string) error {
	log, err := auditlog.Of(k.config).Open(new(secrets.Redactor).Redact)
	if err != nil {
		return err
	}
	return errors.Join(log.Write(audit.Event{Type: audit.Restored, Kind: plan.Kind, Workspace: k.Workspace, Reason: what + ": " + plan.Tally.String()}), log.Close())
}
