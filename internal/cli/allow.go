package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/terminal"
)

func allowCommand() *cli.Command {
	return &cli.Command{
		Name:      "allow",
		Usage:     "widen this workspace's jail from the next command on, and remember it",
		UsageText: "ua allow [--revoke] read|write PATH\nua allow [--revoke] read SECRET --for COMMAND\nua allow [--revoke] host NAME | port NUMBER | class CLASS\nua allow [--json]",
		Description: "With no argument it lists what is allowed. An allowed CLASS runs unasked: write, destructive, privileged or network,\n" +
			"or undoable for only the writes that `ua undo` can take back.\n\n" +
			"Examples:\n   ua allow read ../shared-lib\n   ua allow read .env --for 'npm test'\n   ua allow host api.example.com\n   ua allow --revoke port 5432",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "for", Usage: "show a secret only to commands that begin with `COMMAND`"},
			switchFlag("revoke", "take an allowance back"),
			switchFlag("list", "list the allowances"),
			switchFlag("json", "list them as JSON, one a line"),
			workspaceFlag(), configFlag(),
		},
		Action: runAllow,
	}
}

func runAllow(c *cli.Context) error {
	if err := refuseInJail(c); err != nil {
		return err
	}
	o, err := optionsOf(c).resolve()
	if err != nil {
		return err
	}
	if o.Workspace, err = supervisor.Workspace(o); err != nil {
		return err
	}
	store, args := allowance.StoreOf(o.Config.DataDir, o.Workspace), c.Args().Slice()
	revoke := c.Bool("revoke")
	if len(args) > 0 && args[0] == "revoke" {
		revoke, args = true, args[1:]
	}
	if !revoke && (len(args) == 0 || slices.Equal(args, []string{"list"})) {
		return listAllowed(c, store, o.Workspace)
	} else if len(args) != 2 {
		return errors.New("give a kind and what to allow, as in `ua allow read ../lib`; see `ua allow --help`")
	}
	a, warning, err := supervisor.Allowance(o, allowance.Allowance{Kind: args[0], Value: args[1], For: c.String("for")}, revoke)
	verb, change := "allowed", store.Add
	if revoke {
		verb, change = "revoked", store.Revoke
	}
	if err == nil {
		err = change(a)
	}
	if err != nil {
		return err
	} else if warning != "" {
		fmt.Fprintln(c.App.ErrWriter, "ua:", terminal.Escape(warning))
	}
	fmt.Fprintf(c.App.Writer, "%s in %s, from the next command on: %s\n", verb, terminal.Escape(o.Workspace), describeAllowance(a))
	return nil
}

func describeAllowance(a allowance.Allowance) string {
	if a.For != "" {
		a.Value += ", for `" + a.For + "`"
	}
	return terminal.Escape(a.Kind + " " + a.Value)
}

func listAllowed(c *cli.Context, store allowance.Store, workspace string) error {
	list, err := store.Load()
	if err == nil && len(list) == 0 && !c.Bool("json") {
		fmt.Fprintln(c.App.Writer, "nothing more is allowed in", terminal.Escape(workspace))
	}
	for _, a := range list {
		if c.Bool("json") {
			err = errors.Join(err, json.NewEncoder(c.App.Writer).Encode(a))
		} else {
			fmt.Fprintln(c.App.Writer, describeAllowance(a))
		}
	}
	return err
}
