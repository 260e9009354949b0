package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/logview"
)

var groupings = []string{"day", "run", "model"}

func usageCommand() *cli.Command {
	return &cli.Command{
		Name:      "usage",
		Usage:     "total the tokens that runs have spent",
		UsageText: "ua usage [--by day,run,model] [--since WHEN] [--session ID] [--json]",
		Description: "It counts `ua exec`, the prompt's instructions, and `ua run` behind the model gateway, as far back as the log goes.\n\n" +
			"Example:\n   ua usage --by model --since 7d",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "by", DefaultText: "all three", Usage: "a line for each `GROUP`: day, run or model"},
			&cli.StringFlag{Name: "since", Usage: "only since `WHEN`: an age (90m, 7d) or a date (2026-03-14)"},
			&cli.StringFlag{Name: "session", Usage: "only the run whose identifier begins with `ID`, or \"last\""},
			switchFlag("json", "print the lines as JSON"),
			configFlag(),
		},
		Action: runUsage,
	}
}

func runUsage(c *cli.Context) error {
	query, err := logQuery(c)
	if err != nil {
		return err
	}
	by := commaList(c, "by")
	if i := slices.IndexFunc(by, func(name string) bool { return !slices.Contains(groupings, name) }); i >= 0 {
		return fmt.Errorf("--by: %q is none of day, run and model", by[i])
	} else if len(by) == 0 {
		by = groupings
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return err
	}
	totals, err := logview.Usage(cfg.Audit.Path, query.Filter, by)
	switch {
	case err != nil:
	case c.Bool("json"):
		for _, t := range totals {
			err = errors.Join(err, json.NewEncoder(c.App.Writer).Encode(t))
		}
	case len(totals) == 0:
		fmt.Fprintln(c.App.Writer, "No tokens are logged. `ua exec` counts them, and so does `ua run --dlp`.")
	default:
		err = printUsage(c.App.Writer, totals, by)
	}
	return err
}

func printUsage(w io.Writer, totals []logview.Total, by []string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(t logview.Total, label func(group string) string) {
		for _, group := range by {
			fmt.Fprint(table, oneLine(label(group)), "\t")
		}
		fmt.Fprintf(table, "%d\t%d\t%d\t%d\t%d", t.Requests, t.Input, t.Cached, t.Output, t.Input+t.Output)
		if t.Estimated {
			fmt.Fprint(table, " (partly estimated)")
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, strings.ToUpper(strings.Join(by, "\t"))+"\tREQUESTS\tINPUT\tOF IT CACHED\tOUTPUT\tTOTAL")
	var all logview.Total
	for _, t := range totals {
		all.Add(t)
		row(t, func(group string) string {
			return map[string]string{"day": t.Day, "run": fmt.Sprintf("%.8s %s", t.Run, t.Source), "model": t.Model}[group]
		})
	}
	if len(totals) > 1 {
		row(all, func(group string) string { return map[string]string{by[0]: "all"}[group] })
	}
	return table.Flush()
}
