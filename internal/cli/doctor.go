package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/agent"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/jail"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:        "doctor",
		Usage:       "show what this machine enforces, and the lines that set agent tools up",
		UsageText:   "ua doctor [OPTION...]",
		Description: "It builds a real jail, and fails with the remedy if it cannot.\n\nExample:\n   ua doctor",
		Flags: []cli.Flag{
			switchFlag("json", "print the report as JSON"),
			switchFlag("apparmor", "print the AppArmor profile that lets this binary make user namespaces"),
			workspaceFlag(), configFlag(),
		},
		Action: runDoctor,
	}
}

func runDoctor(c *cli.Context) error {
	if c.Bool("apparmor") {
		self, err := os.Executable()
		if err == nil {
			_, err = fmt.Print(jail.AppArmorProfile(self))
		}
		return err
	}
	if err := refuseInJail(c); err != nil {
		return err
	}
	o, err := optionsOf(c).resolve()
	if err != nil {
		return err
	}
	health := supervisor.Examine(o)
	if c.Bool("json") {
		err = json.NewEncoder(os.Stdout).Encode(health)
	} else {
		printHealth(os.Stdout, health)
	}
	if err == nil && health.Problem != "" {
		err = exitStatus(supervisor.StatusFailed)
	}
	return err
}

func printHealth(w io.Writer, h supervisor.Health) {
	row := func(label, value string) { fmt.Fprintf(w, "%-12s%s\n", label, terminal.Escape(cmp.Or(value, "none"))) }
	when := func(on bool, text string) string {
		if on {
			return text
		}
		return ""
	}
	row("mode", h.Mode)
	if h.Problem == "" { // or they were not tried
		row("namespaces", when(h.Namespaces, "user, mount, PID, network, IPC, UTS"))
		row("Landlock", when(h.LandlockABI > 0, fmt.Sprintf("ABI %d", h.LandlockABI)))
		row("seccomp", when(h.Seccomp, "allow list"))
	}
	for _, l := range h.Limits {
		row("limit", describeLimit(l))
	}
	for _, r := range h.FileRules {
		row("file rule", r.String())
	}
	row("workspace", h.Workspace)
	row("config", strings.Join(h.ConfigFiles, ", "))
	row("audit log", h.AuditLog)
	row("its key", h.AuditKey)
	if h.Approval != "" {
		row("approval", "at "+h.Approval)
	}
	if len(h.Dropped) == 0 {
		row("dropped", "")
	}
	for _, d := range h.Dropped {
		row("dropped", d.Name+" ("+d.Kind+")")
	}
	for _, name := range h.Withheld {
		row("withheld", name+" (from read_only commands)")
	}
	for _, notice := range h.Notices {
		row("notice", notice)
	}
	for _, lost := range h.Weaker {
		row("weaker", lost)
	}
	if h.Remedy != "" {
		fmt.Fprintf(w, "\nThe jail is weaker because %s.\n%s\n", h.WeakerFor, h.Remedy)
	}
	if h.Problem != "" {
		fmt.Fprintf(w, "\n%s\n", escapeLines(h.Problem))
	}
	printSetups(w, h.Tools)
}

func describeLimit(l supervisor.Held) string {
	if l.Value == 0 {
		return fmt.Sprintf("%s: off (%s)", l.Name, l.Key)
	}
	how := "NOT ENFORCED"
	if len(l.Mechanisms) > 0 {
		how = "by " + strings.Join(l.Mechanisms, ", ")
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %d %s (%s), %s; %s", l.Name, l.Value, l.Unit, l.Key, how, l.Note), "; ")
}

func printSetups(w io.Writer, setups []agent.Setup) {
	fmt.Fprintln(w, "\nTo start each agent tool under ua for good, add to your shell's start-up file:")
	for _, s := range setups {
		fmt.Fprintln(w, " ", terminal.Escape(s.Run))
	}
	fmt.Fprintln(w, "\nOr make ua only its shell, which leaves its own file tools unguarded:")
	var printed []string
	for _, s := range setups {
		if len(s.Bare) == 0 {
			fmt.Fprintf(w, "  # %s has no setting for its shell, so it needs ua run\n", s.Name)
		}
		for _, line := range s.Bare {
			if !slices.Contains(printed, line) {
				printed = append(printed, line)
				fmt.Fprintln(w, " ", terminal.Escape(line))
			}
		}
	}
}
