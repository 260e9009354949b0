package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/logview"
	"github.com/unixagent/ua/internal/terminal"
)

func whyCommand() *cli.Command {
	return &cli.Command{
		Name:        "why",
		Usage:       "show the last refusals, and what would allow each",
		UsageText:   "ua why [-n N] [--json]",
		Description: "If a command failed and nothing is listed, trace it with --explain.\n\nExamples:\n   ua why -n 1\n   ua sh --explain -c 'npm test'",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "last", Aliases: []string{"n"}, Value: 5, Usage: "show the last `N`"},
			switchFlag("json", "print their lines of the log"),
			configFlag(),
		},
		Action: runWhy,
	}
}

func runWhy(c *cli.Context) error {
	cfg, err := loadConfig(c)
	switch {
	case err != nil:
		return err
	case c.Args().Present():
		return fmt.Errorf("why takes no argument, but got %q; see `ua why --help`", c.Args().First())
	case c.Int("last") < 1:
		return errors.New("--last: give a number above 0")
	}
	var lines bytes.Buffer
	query := logview.Query{Filter: logview.Filter{Types: []string{audit.Denied, audit.Blocked, audit.Violation}}, Last: c.Int("last"), JSON: true}
	if err := logview.Show(c.Context, cfg.Audit.Path, query, &lines, io.Discard); err != nil {
		return err
	} else if c.Bool("json") {
		_, err = lines.WriteTo(c.App.Writer)
		return err
	} else if lines.Len() == 0 {
		fmt.Fprintln(c.App.Writer, "Nothing was refused. If a command fails only in the jail, trace it: ua sh --explain -c COMMAND")
	}
	for line := range bytes.Lines(lines.Bytes()) {
		var e audit.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		fmt.Fprintf(c.App.Writer, "%s  %s\n", e.Time.Local().Format(time.DateTime), oneLine(cmp.Or(e.Command, e.Program, e.Workspace)))
		var host string
		if e.Host != "" {
			host = fmt.Sprintf("%s, port %d", e.Host, e.Port)
		}
		for _, row := range [][2]string{{"in", e.Dir}, {"to", host}, {"why", e.Reason}, {"rule", e.Rule}, {"remedy", e.Remedy}} {
			if row[1] != "" {
				fmt.Fprintf(c.App.Writer, "  %-7s %s\n", row[0], terminal.Escape(strings.TrimSpace(row[1])))
			}
		}
	}
	return nil
}
