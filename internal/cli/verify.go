package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/terminal"
)

func logSubcommands() []*cli.Command {
	return []*cli.Command{{
		Name:      "verify",
		Usage:     "check that no line was edited, removed, reordered or added",
		UsageText: "ua log verify [--json] [--expect SEQ:MAC] [--log FILE] [EARLIER-FILE...]",
		Description: "The status is 1 if the log is not as it was written. Name any files that it was rotated into, oldest first.\n\n" +
			"Example:\n   ua log verify",
		Flags: []cli.Flag{
			switchFlag("json", "print the report as JSON"),
			&cli.StringFlag{Name: "expect", Usage: "fail unless the log has the entry `SEQ:MAC`, from an earlier report or a collector"},
			&cli.StringFlag{Name: "log", TakesFile: true, Usage: "check `FILE`, such as a backup, with FILE.anchor beside it"},
			configFlag(),
		},
		Action: withLog(verifyLog),
	}, {
		Name: "rotate-key", Usage: "sign from now on with a new key, and keep the old ones for verifying", UsageText: "ua log rotate-key",
		Description: "With a variable, Vault or Azure, first put the new key there yourself.\n\nExample:\n   ua log rotate-key",
		Flags:       []cli.Flag{configFlag()}, Action: withLog(rotateKey),
	}, {
		Name: "export", Usage: "wait until the collectors of [audit.export] have every line", UsageText: "ua log export",
		Description: "Lines go there by themselves. This is for a machine that is about to be thrown away.\n\nExample:\n   ua log export",
		Flags:       []cli.Flag{configFlag()}, Action: withLog(func(_ *cli.Context, s auditlog.Settings) error { return s.Flush() }),
	}}
}

func withLog(do func(*cli.Context, auditlog.Settings) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		cfg, err := loadConfig(c)
		if err != nil {
			return err
		} else if c.Args().Present() && c.Command.Name != "verify" {
			return fmt.Errorf("unknown argument %q; see `%s --help`", c.Args().First(), c.Command.HelpName)
		}
		for _, warning := range cfg.Warnings {
			tell("%s", warning)
		}
		return do(c, auditlog.Of(cfg))
	}
}

func verifyLog(c *cli.Context, s auditlog.Settings) error {
	if c.IsSet("expect") && c.String("expect") == "" {
		return errors.New("--expect is empty; give SEQ:MAC")
	} else if _, err := os.Stat(c.String("log")); c.IsSet("log") && err != nil {
		return err
	}
	report, err := s.Verify(audit.Check{Path: c.String("log"), Earlier: c.Args().Slice(), Expect: c.String("expect")})
	if err != nil {
		return err
	} else if c.Bool("json") {
		err = json.NewEncoder(c.App.Writer).Encode(report)
	} else {
		printReport(c.App.Writer, cmp.Or(c.String("log"), s.Path), report)
	}
	if err == nil && len(report.Faults) > 0 {
		return exitStatus(1)
	}
	return err
}

func printReport(w io.Writer, path string, r audit.Report) {
	line := func(format string, args ...any) { fmt.Fprintln(w, terminal.Escape(fmt.Sprintf(format, args...))) }
	for _, f := range r.Faults {
		line("%s:%d: %s", f.File, f.Line, f.Why)
	}
	switch {
	case len(r.Faults) > 0:
		line("NOT INTACT: the first bad line is %d; faults: %d", r.Faults[0].Line, int64(len(r.Faults))+r.More)
		return
	case r.Chained == 0 && r.Unchained == 0:
		line("%s has no lines", path)
	case r.Chained == 0:
		line("%s has no chain, so nothing vouches for its %d lines. The next line that ua writes will.", path, r.Unchained)
	default:
		line("%s is intact: %d lines since %s", path, r.Chained, r.Since.Local().Format(time.DateTime))
		if r.Unchained > 0 {
			line("before them, unchanged since the chain began: %d lines", r.Unchained)
		}
		line("head: %s", r.Head)
	}
	if r.Torn > 0 {
		line("pieces of lines from killed writers: %d", r.Torn)
	}
}

func rotateKey(c *cli.Context, s auditlog.Settings) error {
	id, made, err := s.Rotate()
	if err == nil && made {
		fmt.Fprintf(c.App.Writer, "The key is now %s. Any earlier ones are kept for verifying.\n", id)
	} else if err == nil {
		fmt.Fprintf(c.App.Writer, "The key is %s, from %s. ua makes none there: to change it, store a new one before the old, or as a new version, and run this again.\n", id, terminal.Escape(s.Source()))
	}
	return err
}
