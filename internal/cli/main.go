// Package cli turns ua's command line into a call of the supervisor. Questions
// go to the terminal; all else that ua says goes to standard error behind "ua: ".
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/credential"
	"github.com/unixagent/ua/internal/stack"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/jail"
)

// Main runs ua in the role that its arguments name and returns the exit status.
func Main(args []string) int {
	stack.Reserve()
	status, err := dispatch(args[0], args[1:])
	if code, ok := errors.AsType[exitStatus](err); ok {
		return int(code)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ua:", escapeLines(err.Error()))
		return supervisor.StatusFailed
	}
	return status
}

// exitStatus carries a status that needs no message out of a subcommand.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func escapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = terminal.Escape(line)
	}
	return strings.Join(lines, "\n")
}

// oneLine makes text fit a table's cell.
func oneLine(text string) string { return terminal.Escape(strings.Join(strings.Fields(text), " ")) }

func dispatch(name string, args []string) (int, error) {
	switch name {
	case terminal.RestorerName:
		return 0, terminal.Restore()
	case supervisor.DaemonName:
		return 0, supervisor.Daemon(args)
	case supervisor.JanitorName:
		return 0, supervisor.Janitor(args)
	case supervisor.TidierName:
		return 0, supervisor.Tidier(args)
	}
	if filepath.Base(name) == credential.SignerName {
		return 0, credential.Signer(args)
	}
	// The shell never builds the flag parser: agents start it for every command.
	if jail.IsShell(filepath.Base(name)) || strings.HasPrefix(name, "-") {
		return runShell(name, args, true)
	}
	leading := leadingOptions(args)
	if leading == len(args) {
		return runShell(name, args, true)
	}
	command, rest := args[leading], slices.Concat(args[:leading], args[leading+1:])
	switch {
	case command == "sh":
		return runShell(name, rest, false)
	case command == "allow" || command == "undo" || command == "redo":
		rest = flagsFirst(rest, false)
	case command == "serve" && len(rest) > 0 && rest[0] == "keys":
		rest = append(rest[:1:1], flagsFirst(rest[1:], true)...)
	case command == "mcp":
		rest = mcpFlagsFirst(rest)
	case command == "checkpoint" || command == "trash":
		rest = flagsFirst(rest, true)
	case slices.Contains([]string{"-h", "--help", "--version"}, command):
		rest = nil
	case strings.ContainsAny(command[:min(1, len(command))], "-+") || strings.Contains(command, "/"):
		return runShell(name, args, true)
	}
	return 0, app().Run(slices.Concat([]string{"ua", command}, rest))
}

// Tree returns the commands, from which the man page and the completions are made.
func Tree() *cli.App { return app() }

func app() *cli.App {
	cli.VersionFlag = switchFlag("version", "print the version") // -v is bash's
	a := &cli.App{
		Name:      "ua",
		Usage:     "a shell that an AI agent can be given without fear",
		UsageText: "ua COMMAND [OPTION...]\nua [OPTION...] -c SCRIPT [NAME [ARG...]]",
		Description: "Every command is classified, approved where it needs to be, run in a kernel jail and logged.\n\n" +
			"Examples:\n   ua sh -c 'git log --oneline | head -3 && go test ./...'\n   ua run -- claude\n   ua exec -- \"fix the failing test\"",
		Version:  describeBuild(),
		Commands: []*cli.Command{shellCommand(), execCommand(), runCommand(), approveCommand(), serveCommand(), undoCommand(), redoCommand(), checkpointCommand(), trashCommand(), jobsCommand(), cacheCommand(), checkCommand(), whyCommand(), allowCommand(), trustCommand(), logCommand(), usageCommand(), mcpCommand(), doctorCommand()},
		Action: func(c *cli.Context) error {
			return fmt.Errorf("unknown command %q; see `ua --help`, or run a script with `ua sh FILE`", c.Args().First())
		},
		DisableSliceFlagSeparator: true, // a path may hold a comma
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	for _, command := range a.Commands {
		explainMisuse(command, command.Name)
	}
	return a
}

func explainMisuse(command *cli.Command, name string) {
	command.HideHelpCommand = true
	command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return fmt.Errorf("%w; see `ua %s --help`", err, name) }
	for _, below := range command.Subcommands {
		explainMisuse(below, name+" "+below.Name)
	}
}
