// Package jailed makes ua a jail's keeper or worker, if it was started as one.
// It does so from init, so that neither waits for the packages that only a
// supervisor needs. Go goes by import path among those that are ready, and a test checks the order.
package jailed

import (
	"fmt"
	"os"

	"github.com/unixagent/ua/internal/stack"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/shell"
)

const statusFailed = 125

func init() { //nolint:gochecknoinits // see above
	switch args := jail.Named(os.Args); args[0] {
	case jail.KeeperName:
		become(func() (int, error) { return 0, jail.Keep() })
	case jail.WorkerName:
		become(func() (int, error) {
			cell, conn, err := jail.Enter(args[1:])
			if err != nil {
				return 0, err
			}
			return shell.Serve(cell, conn, nil)
		})
	}
}

// become leaves the goroutine of init, which is tied to its thread.
func become(role func() (status int, err error)) {
	go func() {
		stack.Reserve()
		status, err := role()
		if err != nil {
			fmt.Fprintln(os.Stderr, "ua:", terminal.Escape(err.Error()))
			status = statusFailed
		}
		os.Exit(status)
	}()
	select {}
}
