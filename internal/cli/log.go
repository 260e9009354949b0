package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/logview"
)

func logCommand() *cli.Command {
	return &cli.Command{
		Name:      "log",
		Usage:     "show the audit log",
		UsageText: "ua log [OPTION...]\nua log verify|rotate-key|export",
		Description: `Shows what was proposed, who approved or refused it, and how it ended, oldest
first. A line is shown if it passes every filter.

Examples:
  ua log --session last                    the story of the latest session
  ua log --type denied,blocked --since 2h  what was refused lately
  ua log -n 20 --follow                    watch an agent work
  ua log --class network --json            raw lines, for jq`,
		Subcommands: logSubcommands(),
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "type", Usage: "only lines of `TYPE`: " + strings.Join(audit.Types(), ", ")},
			&cli.StringFlag{Name: "session", Usage: "only the session whose identifier begins with `ID`, or \"last\""},
			&cli.StringSliceFlag{Name: "class", Usage: "only lines with a command of `CLASS`, such as destructive"},
			&cli.StringFlag{Name: "since", Usage: "only lines since `WHEN`: an age (90m, 7d) or a date (2026-03-14, '2026-03-14 09:30')"},
			&cli.StringFlag{Name: "grep", Usage: "only lines with text that matches `REGEXP`"},
			&cli.IntFlag{Name: "last", Aliases: []string{"n"}, DefaultText: "all", Usage: "only the last `N` lines that pass"},
			switchFlag("json", "print the lines as they are in the file"),
			&cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, DisableDefaultText: true, Usage: "go on to print new lines"},
			configFlag(),
		},
		Action: func(c *cli.Context) error {
			query, err := logQuery(c)
			if err != nil {
				return err
			}
			cfg, err := loadConfig(c)
			if err != nil {
				return err
			}
			return logview.Show(c.Context, cfg.Audit.Path, query, c.App.Writer, c.App.ErrWriter)
		},
	}
}

func logQuery(c *cli.Context) (q logview.Query, err error) {
	if c.Args().Present() {
		return q, fmt.Errorf("%s takes no argument, but got %q; see `ua %[1]s --help`", c.Command.Name, c.Args().First())
	}
	q = logview.Query{
		Filter: logview.Filter{Types: commaList(c, "type"), Session: c.String("session"), Classes: commaList(c, "class")},
		Last:   logview.All,
		JSON:   c.Bool("json"),
		Follow: c.Bool("follow"),
	}
	for _, name := range q.Types {
		if !slices.Contains(audit.Types(), name) { // no error, since a later ua may have written it
			fmt.Fprintf(c.App.ErrWriter, "ua: --type: this version writes no %q; `ua log --help` lists the types\n", name)
		}
	}
	for _, name := range q.Classes {
		if err := new(guard.Class).UnmarshalText([]byte(name)); err != nil {
			return q, fmt.Errorf("--class: %w", err)
		}
	}
	if c.IsSet("last") {
		if q.Last = c.Int("last"); q.Last < 0 {
			return q, errors.New("--last: the number of lines cannot be negative")
		}
	}
	if c.IsSet("since") {
		if q.Since, err = logview.ParseSince(c.String("since"), time.Now()); err != nil {
			return q, fmt.Errorf("--since: %w", err)
		}
	}
	if c.IsSet("grep") {
		if q.Grep, err = regexp.Compile(c.String("grep")); err != nil {
			return q, fmt.Errorf("--grep: %w", err)
		}
	}
	return q, nil
}

// commaList returns the names in a flag that may be repeated or hold several.
func commaList(c *cli.Context, flag string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(c.StringSlice(flag), " "), ",", " "))
}
