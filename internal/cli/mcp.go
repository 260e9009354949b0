package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/jail"
)

func mcpCommand() *cli.Command {
	return &cli.Command{
		Name:        "mcp",
		Usage:       "put an MCP server behind the policy",
		UsageText:   "ua mcp run|pins",
		Description: "Example:\n   claude mcp add files -- ua mcp run files -- mcp-server-filesystem .",
		Action:      needsSubcommand,
		Subcommands: []*cli.Command{{
			Name:      "run",
			Usage:     "stand in for a server's command in a client's config",
			UsageText: "ua mcp run NAME [OPTION...] -- SERVER [ARG...]\nua mcp run NAME --url URL [--header 'NAME: VALUE']...",
			Description: "The server runs in a jail, where it reads the workspace and has no network; [mcp.servers.NAME] in the\n" +
				"config gives it more. Its tools are pinned, its results redacted, and every call is logged.\n\n" +
				"Examples:\n   ua mcp run files -- mcp-server-filesystem .\n   ua mcp run wiki --url https://wiki.example.com/mcp --header 'Authorization: Bearer ${WIKI_TOKEN}'",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "url", Usage: "front the streamable HTTP server at `URL`"},
				&cli.StringSliceFlag{Name: "header", Usage: "send it `HEADER`, in which ${NAME} is a variable"},
				workspaceFlag(), configFlag(),
			},
			Action: runMCP,
		}, pinsCommand()},
	}
}

func needsSubcommand(c *cli.Context) error {
	if c.Args().Present() {
		return fmt.Errorf("unknown command %q; see `%s --help`", c.Args().First(), c.Command.HelpName)
	}
	return cli.ShowSubcommandHelp(c)
}

// mcpFlagsFirst is flagsFirst for `ua mcp`, whose server's own flags stay where they are.
func mcpFlagsFirst(args []string) []string {
	if len(args) > 0 && args[0] == "pins" {
		return append(args[:1:1], flagsFirst(args[1:], true)...)
	} else if len(args) > 1 && args[0] == "run" && args[1] == "--" { // the name is missing
		return args[:1]
	} else if len(args) < 2 || args[0] != "run" || strings.HasPrefix(args[1], "-") {
		return args
	}
	end := 2
	for end < len(args) && strings.HasPrefix(args[end], "-") && args[end] != "--" {
		if end++; !strings.Contains(args[end-1], "=") && end < len(args) {
			end++
		}
	}
	if end == len(args) && end > 2 && strings.HasPrefix(args[end-1], "-") && !strings.Contains(args[end-1], "=") {
		return slices.Concat(args[:1], args[2:]) // or it would take the name for its value
	}
	return slices.Concat(args[:1], args[2:end], args[1:2], args[end:])
}

func runMCP(c *cli.Context) (err error) {
	server := supervisor.MCPServer{Name: c.Args().First(), Command: c.Args().Tail(), URL: c.String("url")}
	if len(server.Command) > 0 && server.Command[0] == "--" {
		server.Command = server.Command[1:]
	}
	if server.Name == "" || (len(server.Command) == 0) == (server.URL == "") || server.URL == "" && c.IsSet("header") {
		return errors.New("give a name, and either a command or a --url with any --header, as in: ua mcp run files -- mcp-server-filesystem DIR")
	}
	for _, header := range c.StringSlice("header") {
		server.Headers = append(server.Headers, regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(header, func(use string) string {
			value := os.Getenv(use[2 : len(use)-1])
			if value == "" {
				err = fmt.Errorf("--header: %s is not set; a client may pass on only the variables that its config names", use)
			}
			return value
		}))
	}
	if err != nil {
		return err
	}
	status, err := frontMCP(c, server)
	if err != nil {
		return err
	}
	return exitStatus(status)
}

func frontMCP(c *cli.Context, server supervisor.MCPServer) (int, error) {
	if conn, err := jail.Dial(); err != nil {
		return 0, err
	} else if conn != nil {
		invocation{options: optionsOf(c)}.warnOfFlags("under `ua run` the launch's config and workspace hold")
		return supervisor.VisitMCP(conn, server)
	} else if err := refuseInJail(c); err != nil {
		return 0, err
	}
	o, err := optionsOf(c).resolve()
	if err != nil {
		return 0, err
	}
	return supervisor.FrontMCP(o, server)
}
