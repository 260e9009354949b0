package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/undo"
)

func checkpointCommand() *cli.Command {
	list := withStore(0, listCheckpoints)
	return &cli.Command{
		Name:        "checkpoint",
		Usage:       "save the whole workspace, and go back to it",
		UsageText:   "ua checkpoint [create|list|show|rollback|purge]",
		Description: "A manual checkpoint has every file. An automatic one, made before rm, mv, git reset and their like, is a place in undo's journal.\n\nExample:\n   ua checkpoint create before-refactor",
		Flags:       storeFlags(),
		Action:      list,
		Subcommands: []*cli.Command{{
			Name: "create", Usage: "make one, and print its id", UsageText: "ua checkpoint create [NAME]", Description: "Example:\n   ua checkpoint create before-refactor",
			Flags: storeFlags(&cli.StringFlag{Name: "name", Usage: "call it `NAME`"}), Action: withStore(1, createCheckpoint),
		}, {
			Name: "list", Usage: "list them, oldest first", UsageText: "ua checkpoint list", Description: "Example:\n   ua checkpoint list --json",
			Flags: storeFlags(), Action: list,
		}, {
			Name: "show", Usage: "show what has changed since one", UsageText: "ua checkpoint show [ID | NAME] [--diff]", Description: "Without an ID it takes the latest.\n\nExample:\n   ua checkpoint show before-refactor --diff",
			Flags: storeFlags(switchFlag("diff", "show the contents too")), Action: withStore(1, showCheckpoint),
		}, {
			Name: "rollback", Usage: "go back to one; ua undo takes that back", UsageText: "ua checkpoint rollback [ID | NAME] [--dry-run | --diff]",
			Description: "Without an ID it takes the latest. A manual one also takes back your own edits.\n\nExample:\n   ua checkpoint rollback 12 --dry-run",
			Flags:       restoreFlags(), Action: withStore(1, rollBack),
		}, {
			Name: "purge", Usage: "remove old ones, with the calls and deleted files before them", UsageText: "ua checkpoint purge [--older-than AGE] [--keep N]\nua checkpoint purge --all",
			Description: "With no option it applies the config's limits.\n\nExample:\n   ua checkpoint purge --older-than 2d --keep 5",
			Flags: storeFlags(
				&cli.StringFlag{Name: "older-than", Usage: "remove only what is older than `AGE`, such as 3d or 12h"},
				&cli.UintFlag{Name: "keep", Usage: "keep the latest `N` checkpoints", DefaultText: "none"},
				switchFlag("all", "remove all that undo holds for this workspace"),
			), Action: withStore(0, purgeCheckpoints),
		}},
	}
}

func createCheckpoint(k *keeping) error {
	name := cmp.Or(k.Args().First(), k.String("name"))
	if name != "" && strings.Trim(name, "0123456789.") == "" {
		return fmt.Errorf("the name %q would pass for an id: put a letter in it", name)
	}
	c, unsaved, err := k.Create(name)
	if c.ID == "" {
		return err
	}
	for _, file := range unsaved[:min(len(unsaved), maxShown)] {
		tell("not saved: %s: %s", k.relative(file.Path), file.Why)
	}
	if info, err := os.Lstat(k.Workspace + "/.git"); err == nil && !info.IsDir() {
		tell("not saved: git's state, which lies outside the workspace")
	}
	if k.Bool("json") {
		return errors.Join(err, json.NewEncoder(k.App.Writer).Encode(c))
	}
	fmt.Fprintln(k.App.Writer, c.ID)
	tell("paths saved: %d; `ua checkpoint rollback %s` goes back", c.Paths-c.Unsaved, c.ID)
	return err
}

func listCheckpoints(k *keeping) error {
	all, err := k.Checkpoints(k.history)
	if err != nil {
		return err
	}
	return listing(k, all, "there is no checkpoint", checkpointHeading, checkpointCells)
}

const checkpointHeading = "ID\tTIME\tKIND\tNAME"

func checkpointCells(c undo.Checkpoint) string {
	if c.Automatic {
		return fmt.Sprintf("%s\t%s\tautomatic\tbefore %s", c.ID, when(c.Time), briefly(c.Name))
	}
	return fmt.Sprintf("%s\t%s\tmanual\t%s", c.ID, when(c.Time), briefly(c.Name))
}

func (k *keeping) planRollback() (*undo.Plan, undo.Checkpoint, error) {
	all, err := k.Checkpoints(k.history)
	if err != nil {
		return nil, undo.Checkpoint{}, err
	}
	wanted := k.Args().First()
	for _, c := range slices.Backward(all) {
		if k.NArg() == 0 || c.ID == wanted || c.Name == wanted && wanted != "" {
			if c.Automatic {
				k.tellUnrecorded(c.Time)
			}
			plan, err := k.PlanRollback(k.history, c, k.Bool("force"))
			return plan, c, err
		}
	}
	if k.NArg() == 0 {
		return nil, undo.Checkpoint{}, fmt.Errorf("there is no checkpoint in %s; `ua checkpoint create` makes one", k.Workspace)
	}
	return nil, undo.Checkpoint{}, fmt.Errorf("there is no checkpoint %q in %s; `ua checkpoint list` shows them", wanted, k.Workspace)
}

func showCheckpoint(k *keeping) error {
	plan, c, err := k.planRollback()
	if err != nil {
		return err
	}
	tell("checkpoint %s", strings.ReplaceAll(strings.TrimSpace(checkpointCells(c)), "\t", ", "))
	for _, conflict := range plan.Conflicts {
		tell("a rollback would leave %s: %s", k.relative(conflict.Path), conflict.Why)
	}
	for i, change := range plan.Changes {
		plan.Changes[i].Before, plan.Changes[i].After = change.After, change.Before
	}
	defer tell("since then: %s", undo.Count(plan.Changes, plan.Roots))
	return k.show(plan, plan.Conflicts, true)
}

func rollBack(k *keeping) error {
	plan, c, err := k.planRollback()
	if err != nil {
		return err
	}
	return k.carryOut(plan, "checkpoint "+c.ID, "; `ua undo` takes that back")
}

func purgeCheckpoints(k *keeping) (err error) {
	var age time.Duration
	chooses := k.IsSet("older-than") || k.IsSet("keep")
	if chooses && k.Bool("all") {
		return errors.New("--all goes with no other option; see `ua checkpoint purge --help`")
	} else if k.IsSet("older-than") {
		if age, err = parseAge(k.String("older-than")); err != nil {
			return err
		}
	}
	before := k.Held()
	var purged []undo.Checkpoint
	if chooses || k.Bool("all") {
		purged, err = k.Purge(age, int(min(k.Uint("keep"), 1<<30)))
	} else {
		err = k.Sweep()
	}
	if len(purged) > 0 {
		err = errors.Join(err, listing(k, purged, "", checkpointHeading, checkpointCells))
	}
	held := k.Held()
	tell("freed %s; undo still holds %s for %s", undo.Size(before-held), undo.Size(held), k.Workspace)
	return err
}
