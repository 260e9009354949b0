package cli

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/supervisor"
)

func execCommand() *cli.Command {
	return &cli.Command{
		Name:      "exec",
		Usage:     "have a model carry out an instruction in the jail",
		UsageText: `ua exec [OPTION...] -- "INSTRUCTION"`,
		Description: "Set ANTHROPIC_API_KEY, or OPENAI_API_KEY or OPENAI_BASE_URL. Piped input is attached as data.\n" +
			"The status is 0 when done, 126 if refused, 123 out of iterations or tokens, and 124 out of time.\n\n" +
			"Example:\n   go test ./... 2>&1 | ua exec -- \"fix this failure\"",
		Flags:  append(modelFlags(), switchFlag("json", "print events as JSON, one a line")),
		Action: runExec,
	}
}

func runExec(c *cli.Context) error {
	instruction := strings.Join(c.Args().Slice(), " ")
	if strings.TrimSpace(instruction) == "" {
		return errors.New(`no instruction; give one as in: ua exec -- "fix the failing test"`)
	}
	if err := refuseInJail(c); err != nil {
		return err
	}
	o, err := resolveForModel(c)
	if err != nil {
		return err
	}
	var input io.Reader
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice == 0 {
		input = os.Stdin
	}
	session, err := supervisor.Open(o)
	if err != nil {
		return err
	}
	status, err := session.Exec(instruction, input, c.Bool("json"))
	return cmp.Or(err, session.Close(), error(exitStatus(status)))
}
