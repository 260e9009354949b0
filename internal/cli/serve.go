package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/serveapi"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:      "serve",
		Usage:     "answer questions from a browser, a phone or a program",
		UsageText: "ua serve [--listen HOST:PORT]\nua serve keys add|list|revoke",
		Description: "Your own agents that have no terminal ask it at once. Those of other machines name it in approval.server.\n" +
			"It listens on the loopback unless [serve] in the config has a certificate.\n\nExample:\n   ua serve",
		Flags:  []cli.Flag{&cli.StringFlag{Name: "listen", DefaultText: "127.0.0.1:8740", Usage: "listen on `HOST:PORT`"}, configFlag()},
		Action: becomeServer("", 0),
		Subcommands: []*cli.Command{{
			Name: "keys", Usage: "manage the API keys, also while it runs", UsageText: "ua serve keys add|list|revoke",
			Description: "Example:\n   ua serve keys add ci --role agent", Action: needsSubcommand,
			Subcommands: []*cli.Command{{
				Name: "add", Usage: "make a key and print it, this once", UsageText: "ua serve keys add NAME --role agent|approver|admin",
				Description: "Example:\n   ua serve keys add ann --role approver",
				Flags:       []cli.Flag{&cli.StringFlag{Name: "role", Usage: "give it `ROLE`: agent (asks), approver (answers) or admin"}, configFlag()}, Action: becomeServer("add", 1),
			}, {
				Name: "list", Usage: "list the keys", UsageText: "ua serve keys list [--json]", Description: "Example:\n   ua serve keys list",
				Flags: []cli.Flag{switchFlag("json", "list them as JSON, one a line"), configFlag()}, Action: becomeServer("list", 0),
			}, {
				Name: "revoke", Usage: "remove a key and its enrolments", UsageText: "ua serve keys revoke NAME", Description: "Example:\n   ua serve keys revoke ann",
				Flags: []cli.Flag{configFlag()}, Action: becomeServer("revoke", 1),
			}},
		}},
	}
}

// becomeServer hands this process over to the companion.
func becomeServer(keys string, arguments int) cli.ActionFunc {
	return func(c *cli.Context) error {
		cfg, err := loadConfig(c)
		if err != nil {
			return err
		} else if c.NArg() != arguments {
			return fmt.Errorf("wrong arguments; see `%s --help`", c.Command.HelpName)
		} else if err := config.CheckListen(c.String("listen")); err != nil && c.IsSet("listen") {
			return fmt.Errorf("--listen: %w", err)
		}
		call := serveapi.Invocation{Listen: c.String("listen"), Keys: keys, Name: c.Args().First(), Role: c.String("role"), JSON: c.Bool("json")}
		if c.String("config") != "" {
			call.Config = cfg.File
		}
		cmd, err := companion.Background("serve", call, "")
		if err != nil {
			return fmt.Errorf("cannot serve: %w", err)
		}
		return unix.Exec(cmd.Path, cmd.Args, cmd.Env)
	}
}
