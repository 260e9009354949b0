package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/shell"
)

// shellCommand only describes `ua sh`: bash's flags need a parser of their own.
func shellCommand() *cli.Command {
	return &cli.Command{
		Name:      "sh",
		Usage:     "run a script, or an interactive shell, in the jail",
		UsageText: "ua sh [OPTION...] -c SCRIPT [NAME [ARG...]]\nua sh [OPTION...] [FILE [ARG...]]",
		Description: "With no script it is interactive on a terminal, and otherwise reads one from standard input.\n" +
			"It takes bash's own options, such as -e, -u, -x, -o pipefail and -l. A refusal gives status 126.\n\n" +
			"Example:\n   ua sh --allow write -c 'mkdir -p out && make > out/log'",
		Flags: jailFlags(),
	}
}

// statusUsage is bash's status for a bad command line.
const statusUsage = 2

func runShell(name string, args []string, asShell bool) (int, error) {
	inv, err := parseInvocation(name, args)
	call := supervisor.Call{Name: name, Setup: inv.setup, Script: inv.script}
	if err != nil {
		call.Misuse = err.Error()
	}
	if inv.asks == "" {
		if conn, err := jail.Dial(); err != nil {
			return 0, err
		} else if conn != nil {
			return runForTool(conn, call, inv, args)
		}
	}
	switch {
	case err != nil:
		fmt.Fprintln(os.Stderr, "ua:", escapeLines(err.Error()))
		return statusUsage, nil
	case inv.asks == "--help":
		return 0, app().Run([]string{"ua", "sh", "--help"})
	case inv.asks != "" && isBash(name):
		fmt.Printf("GNU bash, version %s (%s)\nThis is ua %s, a jailed shell that stands in for it.\n", shell.BashVersion, shell.Machine(), version())
		return 0, nil
	case inv.asks != "":
		return 0, app().Run([]string{"ua", inv.asks})
	}
	inv.lookAtInput()
	if cell, conn, err := jail.Attach(); err != nil {
		return 0, err
	} else if cell != nil {
		return runNested(cell, conn, inv)
	}
	// Most calls have ended before a collection would pay.
	usual := debug.SetGCPercent(-1)
	time.AfterFunc(50*time.Millisecond, func() { debug.SetGCPercent(usual) })
	o, err := inv.resolve()
	if err != nil {
		return 0, err
	}
	// sshd runs a command with no dash before the name, but with SHELL set to it.
	o.Login = strings.HasPrefix(name, "-") || os.Getenv("SSH_CONNECTION") != "" && filepath.Base(os.Getenv("SHELL")) == name
	o.Bare = asShell && inv.script.Text != nil && !strings.HasPrefix(name, "-")
	if client, err := supervisor.Join(o, call); err != nil {
		return 0, err
	} else if client != nil {
		return runClient(client, inv)
	}
	session, err := supervisor.Open(o)
	if err != nil {
		return 0, err
	}
	exit, err := session.Shell(inv.setup, inv.script)
	if err = cmp.Or(err, session.Close()); err != nil {
		return 0, err
	}
	reraise(exit)
	return exit.Status, nil
}

// lookAtInput decides how a script on standard input is read.
func (inv *invocation) lookAtInput() {
	switch {
	case inv.setup.Origin != wire.FromStdin:
	case term.IsTerminal(0):
		inv.setup.Kind = wire.Interactive
	case inv.interactive || staysOpen(os.Stdin):
		inv.setup.Kind = wire.Streamed
	}
}

// runForTool is a shell in an agent tool's own jail: a call, unless the
// supervisor says that the tool wants a real shell for itself.
func runForTool(conn *wire.Conn, call supervisor.Call, inv invocation, args []string) (int, error) {
	client, err := supervisor.Visit(conn, call)
	if err != nil && err.Error() == call.Misuse {
		fmt.Fprintln(os.Stderr, "ua:", escapeLines(call.Misuse))
		return statusUsage, nil
	} else if err != nil {
		return 0, err
	} else if client == nil {
		real := jail.RealShell(strings.TrimPrefix(filepath.Base(call.Name), "-"))
		return 0, fmt.Errorf("starting %s: %w", real, unix.Exec(real, append([]string{call.Name}, args...), os.Environ()))
	}
	inv.warnOfFlags("under `ua run` a call's own flags have no effect: those of the launch hold")
	inv.lookAtInput()
	return runClient(client, inv)
}

func runClient(client *supervisor.Client, inv invocation) (int, error) {
	exit, err := client.Shell(inv.setup, inv.script)
	if err == nil {
		reraise(exit)
	}
	return exit.Status, err
}

func (inv invocation) warnOfFlags(why string) {
	if inv.host || inv.config != "" || inv.workspace != "" || len(inv.allow)+len(inv.read)+len(inv.write)+len(inv.publish) > 0 {
		fmt.Fprintln(os.Stderr, "ua:", why)
	}
}

// isBash tells whether ua was started under one of bash's names.
func isBash(name string) bool {
	name = strings.TrimPrefix(filepath.Base(name), "-")
	return name == "bash" || name == "sh"
}

// staysOpen tells a caller that sends commands one by one from one that has
// sent a whole script, which can then be judged whole.
func staysOpen(input *os.File) bool {
	const patience = 250 // milliseconds
	if info, err := input.Stat(); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return false
	}
	for {
		n, err := awaitHangUp(input, patience)
		if !errors.Is(err, unix.EINTR) {
			return n == 0
		}
	}
}

// runNested is a shell for a command that already runs in a jail. That jail's
// supervisor judges it, and its flags cannot widen anything.
func runNested(cell *jail.Cell, conn *wire.Conn, inv invocation) (status int, err error) {
	inv.warnOfFlags("inside a jail ua's own flags have no effect: the enclosing jail's settings hold")
	inv.setup.Env, inv.setup.Jailed = os.Environ(), true
	inv.setup.Self, _ = kernel.Executable() // or $BASH is empty
	if inv.setup.Dir, err = os.Getwd(); err != nil {
		return 0, err
	}
	hello := wire.Request{Op: wire.Hello, Kind: inv.setup.Kind, Dir: inv.setup.Dir, Path: os.Getenv("PATH")}
	if inv.setup.Kind == wire.OneScript {
		if hello.Text, err = inv.script.Read(os.Open); err != nil {
			fmt.Fprintln(os.Stderr, "ua:", escapeLines(err.Error()))
			return supervisor.ReadStatus(err), nil
		}
	}
	if err := conn.Send(hello); err != nil {
		return 0, err
	}
	return shell.Serve(cell, conn, &inv.setup)
}

// reraise ends ua by the signal that ended its shell, because a calling shell
// leaves its loop only if its child died of the Ctrl-C. It returns for the
// signals that Go does not die of quietly.
func reraise(exit supervisor.Exit) {
	switch exit.Signal {
	case unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGKILL:
	default:
		return
	}
	if signal.Ignored(exit.Signal) {
		return
	}
	target := os.Getpid()
	if exit.Typed {
		target = 0
	}
	signal.Reset(exit.Signal)
	if unix.Kill(target, exit.Signal) == nil {
		time.Sleep(time.Second) // another thread takes the signal
	}
}
