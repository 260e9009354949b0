package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/undo"
)

func undoCommand() *cli.Command {
	return &cli.Command{
		Name:      "undo",
		Usage:     "take back what calls have changed in the workspace",
		UsageText: "ua undo [N | --call ID | --run | --session ID] [--dry-run | --diff] [--force]\nua undo --list [--json]",
		Description: "A call is one script: a `ua sh -c`, a line at the prompt, or one command of a model. It takes back the last, or the last N.\n" +
			"What has changed since stays, and is named; the status is then 1.\n\n" +
			"Examples:\n   ua undo --diff\n   ua undo 3\n   ua undo --run",
		Flags: restoreFlags(
			&cli.StringFlag{Name: "last", Aliases: []string{"n"}, Usage: "undo the last `N` calls"},
			&cli.StringFlag{Name: "call", Usage: "undo the call `ID` alone"},
			switchFlag("run", "undo all of the last ua exec, ua run or ua sh"),
			&cli.StringFlag{Name: "session", Usage: "undo all of the run `ID`"},
			switchFlag("list", "list the calls"),
		),
		Action: withStore(1, runUndo),
	}
}

func redoCommand() *cli.Command {
	return &cli.Command{
		Name:        "redo",
		Usage:       "take back the last undo",
		UsageText:   "ua redo [--dry-run | --diff] [--force]",
		Description: "Example:\n   ua undo && ua redo",
		Flags:       restoreFlags(),
		Action: withStore(0, func(k *keeping) error {
			plan, calls, err := k.PlanRedo(k.history, k.Bool("force"))
			if err != nil {
				return err
			}
			return k.carryOut(plan, nameCalls(calls), "")
		}),
	}
}

func runUndo(k *keeping) error {
	calls := k.history.Calls()
	wishes := k.NArg()
	for _, name := range []string{"last", "call", "run", "session", "list"} {
		if k.IsSet(name) {
			wishes++
		}
	}
	if wishes > 1 {
		return errors.New("give only one of N, --call, --run, --session and --list; see `ua undo --help`")
	} else if k.Bool("list") || k.Args().First() == "list" {
		defer k.tellUnrecorded(time.Time{})
		return k.listCalls(calls)
	}
	chosen, err := k.choose(calls)
	if err != nil {
		k.tellUnrecorded(time.Time{})
		return err
	}
	k.tellUnrecorded(chosen[0].Time)
	plan, err := k.PlanUndo(chosen, k.Bool("force"))
	if err != nil {
		return err
	}
	return k.carryOut(plan, nameCalls(chosen), "; `ua redo` takes that back")
}

// tellUnrecorded warns that the history since some time is not all that happened.
func (k *keeping) tellUnrecorded(since time.Time) {
	if at, why := k.Unrecorded(); at.After(since) {
		tell("what a command changed at %s was not recorded, since %s; only a checkpoint from `ua checkpoint create` takes such changes back", when(at), why)
	}
}

func (k *keeping) choose(calls []undo.Call) ([]undo.Call, error) {
	only := func(keep func(undo.Call) bool) []undo.Call {
		return slices.DeleteFunc(slices.Clone(calls), func(c undo.Call) bool { return !keep(c) })
	}
	standing, session := only(func(c undo.Call) bool { return !c.Undone }), k.String("session")
	if k.IsSet("call") {
		if calls = only(func(c undo.Call) bool { return strconv.Itoa(c.ID) == k.String("call") }); len(calls) == 0 {
			return nil, fmt.Errorf("there is no call %q in %s; `ua undo --list` shows them", k.String("call"), k.Workspace)
		}
		return calls, nil
	}
	if k.Bool("run") {
		for _, c := range standing {
			session = cmp.Or(c.Session, session)
		}
	}
	if session != "" || k.IsSet("session") {
		return k.chooseRun(calls, session)
	}
	text := cmp.Or(k.Args().First(), k.String("last"), "1")
	switch n, err := strconv.Atoi(text); {
	case err != nil || n < 1:
		return nil, fmt.Errorf("%q is not a number of calls; see `ua undo --help`", text)
	case len(standing) == 0 || k.Bool("run"):
		return nil, errors.New("there is nothing to undo in " + k.Workspace)
	case n > len(standing):
		return nil, fmt.Errorf("there are not %d calls to undo in %s, but %d; `ua undo --list` shows them", n, k.Workspace, len(standing))
	default:
		return standing[len(standing)-n:], nil
	}
}

// chooseRun takes the beginning of a session's id, as `ua log` shows it.
func (k *keeping) chooseRun(calls []undo.Call, session string) ([]undo.Call, error) {
	calls = slices.DeleteFunc(calls, func(c undo.Call) bool { return session == "" || !strings.HasPrefix(c.Session, session) })
	switch {
	case len(calls) == 0:
		return nil, fmt.Errorf("no run %q has changed %s; `ua undo --list` shows those that have", session, k.Workspace)
	case slices.ContainsFunc(calls, func(c undo.Call) bool { return c.Session != calls[0].Session }):
		return nil, fmt.Errorf("the ids of several runs begin with %q: give more of it", session)
	case k.LostPartOf(calls[0].Session):
		tell("the first calls of that run are no longer kept, so they stay")
	}
	if standing := slices.DeleteFunc(slices.Clone(calls), func(c undo.Call) bool { return c.Undone }); len(standing) > 0 {
		return standing, nil
	}
	return calls, nil // again, for what a conflict has left
}

// briefly fits a command into a line.
func briefly(command string) string {
	const room = 60
	if runes := []rune(strings.Join(strings.Fields(command), " ")); len(runes) > room {
		command = string(runes[:room-3]) + "..."
	}
	return oneLine(command)
}

func nameCalls(calls []undo.Call) string {
	if len(calls) == 1 {
		return fmt.Sprintf("call %d, `%s`", calls[0].ID, briefly(calls[0].Command))
	}
	return fmt.Sprint(len(calls), " calls")
}

// listing prints rows as a table, or as JSON.
func listing[T any](k *keeping, rows []T, none, heading string, cells func(T) string) (err error) {
	if k.Bool("json") {
		for _, row := range rows {
			err = errors.Join(err, json.NewEncoder(k.App.Writer).Encode(row))
		}
		return err
	} else if len(rows) == 0 {
		tell("%s in %s", none, k.Workspace)
		return nil
	}
	table := tabwriter.NewWriter(k.App.Writer, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	for _, row := range rows {
		fmt.Fprintln(table, cells(row))
	}
	return table.Flush()
}

func when(t time.Time) string { return t.Local().Format(time.DateTime) }

func (k *keeping) listCalls(calls []undo.Call) error {
	return listing(k, calls, "no call has changed anything", "CALL\tTIME\tSESSION\tCHANGED\tCOMMAND", func(c undo.Call) string {
		changed := c.String()
		if c.Running {
			changed = "still running"
		} else if c.Undone {
			changed += " (undone)"
		}
		return fmt.Sprintf("%d\t%s\t%s\t%s\t%s", c.ID, when(c.Time), cmp.Or(c.Session, "-"), changed, briefly(c.Command))
	})
}
