package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/supervisor"
)

func jobsCommand() *cli.Command {
	asJSON := switchFlag("json", "print the jobs as JSON, one a line")
	return &cli.Command{
		Name:        "jobs",
		Usage:       "list and stop what agents have running in their jails",
		UsageText:   "ua jobs [--json]\nua jobs stop ID... | --all",
		Description: "A job is a call that is still running, or that has left processes behind.\n\nExample:\n   ua jobs stop 3fa9c1",
		Flags:       []cli.Flag{asJSON},
		Action: func(c *cli.Context) error {
			if c.NArg() > 0 {
				return fmt.Errorf("unknown argument %q; see `ua jobs --help`", c.Args().First())
			}
			return showJobs(c, false)
		},
		Subcommands: []*cli.Command{{
			Name: "stop", Aliases: []string{"kill"}, Usage: "end jobs: with SIGTERM, and after two seconds with SIGKILL",
			UsageText: "ua jobs stop ID... | --all", Description: "Example:\n   ua jobs stop --all", HideHelpCommand: true,
			Flags: []cli.Flag{switchFlag("all", "end the jobs of every workspace"), asJSON},
			Action: func(c *cli.Context) error {
				if c.Bool("all") == (c.NArg() > 0) {
					return errors.New("name the jobs to stop, or give --all; `ua jobs` lists them")
				}
				return showJobs(c, true)
			},
		}},
	}
}

func showJobs(c *cli.Context, stop bool) error {
	config, err := loadConfig(c)
	if err != nil {
		return err
	}
	ids := c.Args().Slice()
	jobs, err := supervisor.Jobs(config, ids, stop)
	for _, id := range ids {
		if !slices.ContainsFunc(jobs, func(job supervisor.Job) bool { return job.ID == id }) {
			err = errors.Join(err, fmt.Errorf("there is no job %s; `ua jobs` lists them", id))
		}
	}
	if !c.Bool("json") {
		if err == nil && len(jobs) == 0 {
			tellNone("no job is running")
		}
		return errors.Join(err, printJobs(jobs, stop))
	}
	for _, job := range jobs {
		job.Running = append([]string{}, job.Running...)
		err = errors.Join(err, json.NewEncoder(os.Stdout).Encode(job))
	}
	return err
}

func printJobs(jobs []supervisor.Job, stopped bool) error {
	if len(jobs) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tAGE\tWORKSPACE\tCOMMAND")
	for _, job := range jobs {
		state, command := "running", job.Command
		if job.Background {
			if state = "background"; len(job.Running) > 0 {
				command = strings.Join(job.Running, "; ")
			}
		}
		if stopped {
			state = "stopped"
		}
		started, _ := time.Parse(time.RFC3339, job.Started)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", job.ID, state, time.Since(started).Truncate(time.Second), oneLine(job.Workspace), oneLine(command))
	}
	return table.Flush()
}
