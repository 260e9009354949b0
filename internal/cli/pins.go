package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/toolpin"
)

func pinsCommand() *cli.Command {
	return &cli.Command{
		Name:        "pins",
		Usage:       "show and accept the definitions of servers' tools",
		UsageText:   "ua mcp pins list|trust|reset",
		Description: "Example:\n   ua mcp pins list files && ua mcp pins trust files",
		Action:      needsSubcommand,
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the pins, with a diff of each that has changed", UsageText: "ua mcp pins list [--json] [NAME [TOOL...]]",
			Description: "Example:\n   ua mcp pins list files",
			Flags:       []cli.Flag{switchFlag("json", "list them as JSON, one a line"), configFlag()}, Action: listPins,
		}, {
			Name: "trust", Usage: "accept tools as their server has last defined them", UsageText: "ua mcp pins trust NAME [TOOL...]",
			Description: "Example:\n   ua mcp pins trust files read_file", Flags: []cli.Flag{configFlag()}, Action: changePins,
		}, {
			Name: "reset", Usage: "forget pins, so that the next sight counts as the first", UsageText: "ua mcp pins reset NAME [TOOL...]",
			Description: "Example:\n   ua mcp pins reset files", Flags: []cli.Flag{configFlag()}, Action: changePins,
		}},
	}
}

// pinEntry is a pin in a listing.
type pinEntry struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	State  string `json:"state"` // trusted, changed or untrusted
	toolpin.Pin
	Diff string `json:"diff,omitempty"`
}

func entryOf(server, tool string, pin toolpin.Pin) pinEntry {
	e := pinEntry{Server: server, Tool: tool, State: "trusted", Pin: pin}
	if pin.Offered == nil {
		return e
	}
	var before, after bytes.Buffer
	if e.State = "untrusted"; pin.Trusted != nil {
		e.State = "changed"
		_ = json.Indent(&before, append(pin.Trusted.JSON, '\n'), "", "  ") // it has been decoded
	}
	_ = json.Indent(&after, append(pin.Offered.JSON, '\n'), "", "  ")
	e.Diff = udiff.Unified(server+" "+oneLine(tool)+" (pinned)", server+" "+oneLine(tool)+" (offered)", before.String(), after.String())
	return e
}

// pinnedServers returns the one that is named, or all.
func pinnedServers(c *cli.Context) (*config.Config, []string, error) {
	cfg, err := loadConfig(c)
	if err != nil {
		return nil, nil, err
	}
	servers, err := toolpin.In(cfg.DataDir).Servers()
	if name := c.Args().First(); err != nil || !c.Args().Present() {
		return cfg, servers, err
	} else if !slices.Contains(servers, name) {
		return nil, nil, fmt.Errorf("no server %q has pins; `ua mcp pins list` shows those that have", name)
	}
	return cfg, c.Args().Slice()[:1], nil
}

// chosenTools returns those that are named, or all.
func chosenTools(c *cli.Context, pins toolpin.Pins) ([]string, error) {
	for _, tool := range c.Args().Tail() {
		if _, found := pins[tool]; !found {
			return nil, fmt.Errorf("%s has no pin for %q; `ua mcp pins list %[1]s` shows its tools", c.Args().First(), tool)
		}
	}
	if c.NArg() > 1 {
		return c.Args().Tail(), nil
	}
	return slices.Sorted(maps.Keys(pins)), nil
}

func listPins(c *cli.Context) error {
	cfg, servers, err := pinnedServers(c)
	var entries []pinEntry
	for _, server := range servers {
		pins, damage := toolpin.In(cfg.DataDir).Load(server)
		tools, failure := chosenTools(c, pins)
		err = errors.Join(err, cmp.Or(damage, failure))
		for _, tool := range tools {
			entries = append(entries, entryOf(server, tool, pins[tool]))
		}
	}
	switch {
	case c.Bool("json"):
		for _, e := range entries {
			err = errors.Join(err, json.NewEncoder(c.App.Writer).Encode(e))
		}
	case len(entries) > 0:
		err = errors.Join(err, printPins(c.App.Writer, entries))
	case err == nil:
		fmt.Fprintln(c.App.Writer, "No tool is pinned yet. `ua mcp run` pins those of its server.")
	}
	return err
}

func printPins(w io.Writer, entries []pinEntry) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SERVER\tTOOL\tSTATE\tSHA-256\tSEEN")
	for _, e := range entries {
		if d := cmp.Or(e.Offered, e.Trusted); d != nil {
			fmt.Fprintf(table, "%s\t%s\t%s\t%.12s\t%s\n", e.Server, oneLine(e.Tool), e.State, d.SHA256, d.Seen.Local().Format(time.DateTime))
		}
	}
	err := table.Flush()
	for _, e := range entries {
		if e.Diff != "" {
			fmt.Fprint(w, "\n", escapeLines(e.Diff))
		}
	}
	return err
}

// changePins is both trust and reset.
func changePins(c *cli.Context) error {
	if !c.Args().Present() {
		return fmt.Errorf("name a server, as in: %s files", c.Command.HelpName)
	}
	cfg, _, err := pinnedServers(c)
	if err != nil {
		return err
	}
	store, server, resets := toolpin.In(cfg.DataDir), c.Args().First(), c.Command.Name == "reset"
	log, err := auditlog.Of(cfg).Open(nil)
	if err != nil {
		return err
	}
	defer log.Close()
	e := audit.Event{Type: audit.MCPPin, Server: server, Command: "mcp " + server, Method: "user", Verdict: "reset"}
	report := "Forgot the pins; the next sight counts as the first.\n"
	if resets && c.NArg() == 1 {
		if err = log.Write(e); err == nil {
			err = store.Forget(server)
		}
	} else {
		var trusted string
		failure := store.Change(server, func(pins toolpin.Pins) bool {
			var tools []string
			tools, err = chosenTools(c, pins)
			for _, tool := range tools {
				switch e.Tool, e.Command = tool, "mcp "+server+" "+tool; {
				case resets:
					delete(pins, tool)
				case pins[tool].Offered == nil:
					continue
				default:
					trusted += escapeLines(entryOf(server, tool, pins[tool]).Diff) + "Trusted " + oneLine(tool) + ". A client that has left it out needs to reconnect.\n"
					e.Verdict, e.SHA256, pins[tool] = "trusted", pins[tool].Offered.SHA256, toolpin.Pin{Trusted: pins[tool].Offered}
				}
				err = cmp.Or(err, log.Write(e))
			}
			return err == nil
		})
		if err = cmp.Or(err, failure); !resets {
			report = cmp.Or(trusted, "Nothing waits to be trusted.\n")
		}
	}
	if err == nil {
		fmt.Fprint(c.App.Writer, report)
	}
	return err
}
