package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/inbox"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/terminal"
)

// answerFlags give an answer with no question on the screen.
var answerFlags = []struct {
	name, usage string
	answer      question.Answer
}{
	{"once", "approve the question `ID` once", question.Yes},
	{"run", "approve the question `ID` for as long as its agent runs", question.ThisRun},
	{"always", "approve the question `ID` from now on, in its workspace", question.Always},
	{"deny", "refuse the question `ID`", question.Skip},
}

func approveCommand() *cli.Command {
	c := &cli.Command{
		Name:      "approve",
		Usage:     "answer the questions of agents that have no terminal to ask on",
		UsageText: "ua approve [ID]\nua approve --once|--run|--always|--deny ID\nua approve --list [--json]\nua approve --revoke ID",
		Description: "With no ID it shows each question as it comes, and those that were refused in the last hour.\n" +
			"An approval covers one exact command, in its directory and environment.\n\nExample:\n   ua approve",
		Action: runApprove,
	}
	for _, f := range answerFlags {
		c.Flags = append(c.Flags, &cli.StringFlag{Name: f.name, Usage: f.usage})
	}
	c.Flags = append(c.Flags,
		switchFlag("list", "list the questions and the stored approvals"),
		switchFlag("json", "list them as JSON, one a line"),
		&cli.StringFlag{Name: "revoke", Usage: "remove the approval `ID`"},
		switchFlag("popup", "answer only the waiting questions, and end with the last"),
	)
	return c
}

func runApprove(c *cli.Context) error {
	config, err := loadConfig(c)
	if err != nil {
		return err
	}
	listing := c.Bool("list") || c.Bool("json")
	wishes := c.NArg() + c.NumFlags()
	if c.Bool("list") && c.Bool("json") {
		wishes--
	}
	if wishes > 1 {
		return errors.New("give one ID or one option; see `ua approve --help`")
	}
	l := inbox.Listener{Inbox: inbox.In(config.DataDir), DataDir: config.DataDir, Popup: c.Bool("popup")}
	l.Say = func(text string) { fmt.Fprintln(os.Stderr, "ua:", escapeLines(text)) }
	for _, f := range answerFlags {
		if c.IsSet(f.name) {
			return l.Decide(c.String(f.name), f.answer)
		}
	}
	switch {
	case listing:
		return listInbox(l.Inbox, c.Bool("json"))
	case c.IsSet("revoke"):
		return l.Revoke(c.String("revoke"))
	}
	if l.Terminal = terminal.Open(); l.Terminal == nil {
		return errors.New("there is no terminal to ask on; use --list, and --once, --run, --always or --deny with an ID")
	} else if c.NArg() == 1 {
		return l.Put(c.Args().First())
	}
	return l.Serve()
}

// inboxEntry is a question or an approval in a listing.
type inboxEntry struct {
	ID string `json:"id"`
	// State is waiting or refused for a question, and the scope of an approval.
	State     string        `json:"state"`
	Time      time.Time     `json:"time"`
	Source    string        `json:"source,omitempty"`
	Workspace string        `json:"workspace"`
	Dir       string        `json:"dir,omitempty"`
	Command   string        `json:"command,omitempty"`
	Classes   []guard.Class `json:"classes,omitempty"`
}

func listInbox(in inbox.Inbox, asJSON bool) error {
	queries, queriesErr := in.Queries()
	approvals, err := in.Approvals()
	var entries []inboxEntry
	for _, q := range queries {
		e := inboxEntry{ID: q.Key.ID(), State: "refused", Time: q.Asked.UTC(), Source: q.Source, Workspace: q.Workspace, Dir: q.Question.Dir, Command: q.Command}
		if q.Waiting {
			e.State = "waiting"
		}
		for _, item := range q.Question.Items {
			if !slices.Contains(e.Classes, item.Verdict.Class) {
				e.Classes = append(e.Classes, item.Verdict.Class)
			}
		}
		entries = append(entries, e)
	}
	for _, a := range approvals {
		entries = append(entries, inboxEntry{ID: a.Key.ID(), State: string(a.Scope), Time: a.Given, Workspace: a.Workspace, Dir: a.Dir, Command: a.Command, Classes: a.Classes})
	}
	if len(entries) == 0 && !asJSON {
		tellNone("there is no question and no stored approval")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i, e := range entries {
		if asJSON {
			err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(e))
			continue
		} else if i == 0 {
			fmt.Fprintln(table, "ID\tSTATE\tPLACE\tCOMMAND")
		}
		if e.State == string(inbox.Launch) {
			e.Dir, e.Command = e.Workspace, "unasked: "+inbox.Unasked(e.Classes)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", e.ID, e.State, oneLine(e.Dir), oneLine(e.Command))
	}
	return errors.Join(queriesErr, err, table.Flush())
}
