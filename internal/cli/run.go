package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/supervisor"
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name:      "run",
		Usage:     "start an agent tool whose shell is ua, and confine the tool too",
		UsageText: "ua run [OPTION...] -- TOOL [ARG...]",
		Description: "It knows claude, codex, gemini, opencode and pi, and takes any other program. Answer questions with\n" +
			"`ua approve` in another terminal. It ends with a summary, and with the tool's status.\n" +
			"With --dlp or a budget its requests go through a gateway, which redacts and counts them and holds the API key.\n\n" +
			"Examples:\n   ua run -- claude\n   ua run --dlp -- codex\n   ua run --allow write --fail-on-refusal -- claude -p 'fix the failing test'",
		Flags:  append(modelFlags(), switchFlag("fail-on-refusal", "end with status 126 if anything was refused")),
		Action: runTool,
	}
}

func runTool(c *cli.Context) error {
	if c.NArg() == 0 {
		return errors.New("no tool to run; name one as in: ua run -- claude")
	}
	if err := refuseInJail(c); err != nil {
		return err
	}
	o, err := resolveForModel(c)
	if err != nil {
		return err
	}
	exit, refusals, err := supervisor.Run(o, c.Args().Slice())
	if err != nil {
		return err
	}
	if reraise(exit); exit.Status == 0 && refusals > 0 && c.Bool("fail-on-refusal") {
		exit.Status = supervisor.StatusRefused
	}
	return exitStatus(exit.Status)
}
