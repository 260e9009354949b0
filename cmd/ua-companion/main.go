// Command ua-companion holds the jobs whose libraries would slow every start of
// ua. It must be installed beside ua, which starts it when one is needed.
package main

import (
	"fmt"
	"os"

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

func main() {
	if len(os.Args) < 2 || jobs[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "ua-companion: only ua starts this program; keep the two in one directory")
		os.Exit(2)
	}
	if err := jobs[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "ua:", err)
		os.Exit(125)
	}
}
