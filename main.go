// Command ua is a shell that an AI agent can be given without fear: every
// command is classified, approved where it needs to be, run in a kernel jail
// and logged.
package main

import (
	"os"

	"github.com/unixagent/ua/internal/cli"
	_ "github.com/unixagent/ua/internal/headstart/atinit"
	_ "github.com/unixagent/ua/internal/jailed"
)

func main() { os.Exit(cli.Main(os.Args)) }
