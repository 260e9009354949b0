// Command ua-companion holds the jobs whose libraries would slow every start of
// ua. It must be installed beside ua, which starts it when one is needed.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/unixagent/ua/internal/auditlog/keyvendor"
	"github.com/unixagent/ua/internal/auditlog/ship"
	"github.com/unixagent/ua/internal/serve"
)

// jobs are the subcommands.
var jobs = map[string]func(args []string) error{
	"files": serveFiles,
	"keys":  keyvendor.Main,
	"ship":  ship.Main,
	"flush": ship.Flush,
	"serve": serve.Main,
}

const help = `ua-companion does those jobs of ua that need large libraries: ua serve, file
rules, audit keys in a vault, and exporting the log. Only ua starts it; keep the
two in one directory.

Example:
   ua serve
`

func main() {
	if slices.Contains(os.Args, "--help") || slices.Contains(os.Args, "-h") {
		fmt.Print(help)
		return
	}
	if len(os.Args) < 2 || jobs[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "ua-companion: only ua starts this program; keep the two in one directory")
		os.Exit(2)
	}
	if err := jobs[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "ua:", err)
		os.Exit(125)
	}
}
