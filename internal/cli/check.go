package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/terminal"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "print the verdict on a script, and run nothing",
		UsageText: "ua check [OPTION...] [SCRIPT]",
		Description: "With no SCRIPT it reads one from standard input; with --json it then reads {\"command\": ...}\n" +
			"lines instead, and answers a line for each.\n\nExample:\n   ua check 'make clean && rm -rf build'",
		Flags:  []cli.Flag{switchFlag("json", "print the verdict as JSON"), workspaceFlag(), configFlag()},
		Action: runCheck,
	}
}

func runCheck(c *cli.Context) error {
	if c.NArg() > 1 {
		return errors.New("check takes one script, after its flags; put the script in quotes")
	}
	o, err := optionsOf(c).resolve()
	if err != nil {
		return err
	}
	judge, err := supervisor.Checker(o)
	if err != nil {
		return err
	}
	verdictOn := func(script string) verdict {
		v, toBash, err := judge(script)
		if err != nil {
			return unjudged("cannot parse the script: " + err.Error())
		}
		return verdict{v, toBash}
	}
	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	if c.NArg() == 0 && c.Bool("json") {
		return checkLines(os.Stdin, out, verdictOn)
	}
	var script supervisor.Script
	if c.NArg() == 1 {
		script.Text = new(c.Args().First())
	}
	text, err := script.Read(nil)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return out.Encode(verdictOn(text))
	}
	return printVerdict(os.Stdout, verdictOn(text))
}

type verdict struct {
	guard.Verdict
	HandOver string `json:"handover,omitempty"` // why bash would run it
}

// unjudged is the verdict on input that cannot be understood, and so cannot run.
func unjudged(reason string) verdict {
	return verdict{Verdict: guard.Verdict{Class: guard.Denied, Action: guard.Block, Reason: reason, Commands: []guard.Command{}}}
}

// maxLine holds the largest script that the guard takes, with every byte escaped.
const maxLine = 8 << 20

// checkLines answers every line, a bad one too, so that a caller can pair them.
func checkLines(in io.Reader, out *json.Encoder, verdictOn func(string) verdict) error {
	lines := bufio.NewReaderSize(in, maxLine)
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		var request struct{ Command *string }
		var v verdict
		switch line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); {
		case errors.Is(err, bufio.ErrBufferFull):
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = lines.ReadSlice('\n')
			}
			v = unjudged(fmt.Sprintf("line %d is longer than %d bytes", number, maxLine))
		case len(line) == 0:
		case json.Unmarshal(line, &request) != nil || request.Command == nil:
			v = unjudged(fmt.Sprintf(`line %d is not JSON of the form {"command": "..."}`, number))
		default:
			v = verdictOn(*request.Command)
		}
		if v.Action != "" {
			if err := out.Encode(v); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func printVerdict(w io.Writer, v verdict) error {
	fmt.Fprintf(w, "%s (%s): %s\n", v.Class, v.Action, terminal.Escape(v.Reason))
	if v.HandOver != "" {
		fmt.Fprintf(w, "bash runs it under one grant, because of %s\n", terminal.Escape(v.HandOver))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range v.Commands {
		reason := c.Reason
		if len(c.Destinations) > 0 {
			reason += ": " + strings.Join(c.Destinations, ", ")
		}
		fmt.Fprintf(table, "  %s\t%s\t%s  # %s\n", c.Class, c.Action, terminal.Escape(c.Text), terminal.Escape(reason+" ("+c.Rule+")"))
	}
	return table.Flush()
}
