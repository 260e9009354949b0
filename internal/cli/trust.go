package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/terminal"
)

func trustCommand() *cli.Command {
	return &cli.Command{
		Name:      "trust",
		Usage:     "accept a project's " + config.ProjectFile + " as it is now",
		UsageText: "ua trust [--revoke] [--workspace DIR]\nua trust --list [--json]",
		Description: "Until you trust its exact contents, a project's file can only tighten your settings.\n\n" +
			"Example:\n   less " + config.ProjectFile + " && ua trust",
		Flags: []cli.Flag{
			switchFlag("revoke", "take the trust back"),
			switchFlag("list", "list the trusted files"),
			switchFlag("json", "list them as JSON, one a line"),
			workspaceFlag(), configFlag(),
		},
		Action: runTrust,
	}
}

func runTrust(c *cli.Context) error {
	if err := refuseInJail(c); err != nil {
		return err
	}
	o, err := optionsOf(c).resolve()
	switch listing := c.Bool("list") || c.Bool("json"); {
	case err != nil:
		return err
	case c.NArg() > 0:
		return fmt.Errorf("unknown argument %q; name another project with --workspace", c.Args().First())
	case listing && c.Bool("revoke"):
		return errors.New("give either --list or --revoke")
	case listing:
		return listTrust(o.Config, c.Bool("json"))
	}
	workspace, err := supervisor.Workspace(o)
	if c.Bool("revoke") && errors.Is(err, os.ErrNotExist) && o.Workspace != "" { // the project is gone
		workspace, err = filepath.Abs(o.Workspace)
	}
	if err != nil {
		return err
	}
	file := terminal.Escape(filepath.Join(workspace, config.ProjectFile))
	if c.Bool("revoke") {
		if err = o.Config.Distrust(workspace); err == nil {
			fmt.Printf("%s is no longer trusted, and can only tighten.\n", file)
		}
		return err
	}
	text, widened, err := o.Config.Trust(workspace)
	if err != nil {
		return err
	}
	fmt.Printf("Trusted %s, until it changes:\n\n", file)
	for line := range strings.Lines(text) {
		fmt.Println("   ", terminal.Escape(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
	if len(widened) > 0 {
		fmt.Printf("\nThis now takes effect: %s.\n", strings.Join(widened, ", "))
	}
	fmt.Println("\nA running `ua run` or `ua sh` keeps its settings. `ua trust --revoke` takes it back.")
	return nil
}

func listTrust(c *config.Config, asJSON bool) error {
	all, err := c.Trusted()
	if err == nil && len(all) == 0 && !asJSON {
		tellNone("no project's file is trusted")
	}
	for _, t := range all {
		state := "changed"
		if t.Holds() {
			state = "trusted"
		}
		if asJSON {
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(struct {
				config.Trust
				State string `json:"state"`
			}{t, state}))
		} else {
			fmt.Printf("%s  %s\n", state, terminal.Escape(filepath.Join(t.Workspace, config.ProjectFile)))
		}
	}
	return err
}
