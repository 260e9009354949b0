package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/jail"
)

// options are ua's own flags, which the shell and the subcommands share.
type options struct {
	config, workspace           string
	allow, read, write, publish []string
	host, explain               bool
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func configFlag() cli.Flag {
	return &cli.StringFlag{Name: "config", Usage: "read `FILE` in place of config.toml"}
}

func workspaceFlag() cli.Flag {
	return &cli.StringFlag{Name: "workspace", Usage: "use `DIR` as the workspace, and not the project around this directory (also UA_WORKSPACE)"}
}

func jailFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "allow", Usage: "approve `CLASSES` in advance, from write, destructive, privileged and network, parted by commas (also UA_ALLOW)"},
		workspaceFlag(),
		&cli.StringSliceFlag{Name: "read", Usage: "show `DIR` in the jail, read-only"},
		&cli.StringSliceFlag{Name: "write", Usage: "show `DIR` in the jail, as writable as the workspace"},
		&cli.StringSliceFlag{Name: "publish", Usage: "make the jail's `PORT` appear on the host's loopback; also HOST:JAIL"},
		switchFlag("host", "show the machine's real mounts and processes, read-only, with secrets hidden"),
		switchFlag("explain", "trace file access, at a cost, and tell of each path that the jail keeps from a command"),
		configFlag(),
	}
}

func modelFlags() []cli.Flag {
	return append(jailFlags(),
		switchFlag("dlp", "keep personal data from the model, as well as secrets"),
		&cli.StringFlag{Name: "token-budget", DefaultText: "none", Usage: "stop after `N` tokens, with status 123"})
}

// resolveForModel is resolve for a command with the modelFlags.
func resolveForModel(c *cli.Context) (supervisor.Options, error) {
	o, err := optionsOf(c).resolve()
	if o.DLP = c.Bool("dlp"); err == nil && c.IsSet("dlp") && !o.DLP && o.Config.DLP.Enabled {
		return o, errors.New("--dlp=false does not outrank dlp.enabled: change that in " + o.Config.File)
	} else if err != nil || !c.IsSet("token-budget") {
		return o, err
	}
	budget, err := strconv.Atoi(c.String("token-budget"))
	if o.TokenBudget = &budget; err != nil || budget < 0 {
		return o, fmt.Errorf("--token-budget: %q is not a number of tokens, such as 2000000", c.String("token-budget"))
	}
	return o, nil
}

func optionsOf(c *cli.Context) options {
	return options{
		config: c.String("config"), workspace: c.String("workspace"), host: c.Bool("host"), explain: c.Bool("explain"),
		allow: c.StringSlice("allow"), read: c.StringSlice("read"), write: c.StringSlice("write"), publish: c.StringSlice("publish"),
	}
}

// take reads one of ua's flags from the front of args, and returns how many
// arguments it used.
func (o *options) take(args []string) (used int, err error) {
	if args[0] == "--host" || args[0] == "--explain" {
		o.host, o.explain = o.host || args[0] == "--host", o.explain || args[0] == "--explain"
		return 1, nil
	}
	name, value, joined := strings.Cut(args[0], "=")
	if !slices.Contains([]string{"--config", "--workspace", "--allow", "--read", "--write", "--publish"}, name) {
		return 0, nil
	}
	if used = 1; !joined {
		if len(args) < 2 {
			return 0, fmt.Errorf("%s needs a value; see `ua sh --help`", name)
		}
		value, used = args[1], 2
	}
	switch name {
	case "--config":
		o.config = value
	case "--workspace":
		o.workspace = value
	case "--allow":
		o.allow = append(o.allow, value)
	case "--read":
		o.read = append(o.read, value)
	case "--write":
		o.write = append(o.write, value)
	case "--publish":
		o.publish = append(o.publish, value)
	}
	return used, nil
}

// leadingOptions counts the arguments that are ua's flags before a subcommand.
func leadingOptions(args []string) (n int) {
	for n < len(args) {
		used, _ := new(options).take(args[n:])
		if used == 0 {
			break
		}
		n += used
	}
	return n
}

// resolve reads the config and lays the flags and the environment over it.
func (o options) resolve() (supervisor.Options, error) {
	resolved := supervisor.Options{Workspace: cmp.Or(o.workspace, os.Getenv("UA_WORKSPACE")), Host: o.host, Explain: o.explain}
	switch value := os.Getenv("UA_UNDO"); value {
	case "", "on", "off":
		resolved.NoUndo = value == "off"
	default:
		return resolved, fmt.Errorf("UA_UNDO is %q: set it to off, or leave it out", value)
	}
	var err error
	if resolved.Config, err = loadOrHandOver(o.config); err != nil {
		return resolved, err
	}
	home := resolved.Config.Home // no shell expands --read=~/x
	resolved.Workspace = config.ExpandHome(resolved.Workspace, home)
	for _, source := range [][2]string{{"--allow", strings.Join(o.allow, ",")}, {"UA_ALLOW", os.Getenv("UA_ALLOW")}} {
		classes, err := config.ParseClasses(source[1])
		if err != nil {
			return resolved, fmt.Errorf("%s: %w", source[0], err)
		}
		resolved.Allow = append(resolved.Allow, classes...)
	}
	for _, text := range o.publish {
		port, err := config.ParsePublished(text)
		if err != nil {
			return resolved, fmt.Errorf("--publish: %w", err)
		}
		resolved.Publish = append(resolved.Publish, port)
	}
	if resolved.Read, err = existing("--read", o.read, home); err != nil {
		return resolved, err
	}
	resolved.Write, err = existing("--write", o.write, home)
	return resolved, err
}

func existing(flag string, names []string, home string) (paths []string, err error) {
	for _, name := range names {
		name = config.ExpandHome(name, home)
		path, err := filepath.Abs(name)
		if err == nil {
			_, err = os.Lstat(name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func loadConfig(c *cli.Context) (*config.Config, error) {
	if err := refuseInJail(c); err != nil {
		return nil, err
	}
	return loadOrHandOver(c.String("config"))
}

// refuseInJail stops a subcommand that needs what a jail hides.
func refuseInJail(c *cli.Context) error {
	conn, err := jail.Dial()
	if err == nil && conn == nil {
		_, conn, err = jail.Attach()
	}
	if err != nil || conn == nil {
		return err
	}
	conn.Close()
	return fmt.Errorf("`ua %s` does not work inside a jail, which hides ua's config, log and keys; run it outside", strings.TrimPrefix(c.Command.HelpName, "ua "))
}

func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			var count uint64
			count, err = strconv.ParseUint(number, 10, 13) // no more than a Duration holds
			age = time.Duration(count) * unit
		}
	}
	if err != nil || age < 0 {
		return 0, fmt.Errorf("--older-than: %q is not an age such as 30d, 2w or 12h", text)
	}
	return age, nil
}

// flagsFirst moves flags before the operands, where the parser wants them, and behind any subcommand.
func flagsFirst(args []string, hasSubcommands bool) []string {
	var flags, operands []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			operands, i = append(operands, args[i+1:]...), len(args)
		case !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case slices.Contains(strings.Fields("for workspace config last n call session older-than keep to name role"), strings.TrimLeft(arg, "-")):
			if i++; i == len(args) {
				return append(operands[:len(operands)-len(afterSubcommand(operands, hasSubcommands))], arg)
			}
			flags = append(flags, arg, args[i])
		default:
			flags = append(flags, arg)
		}
	}
	rest := afterSubcommand(operands, hasSubcommands)
	return slices.Concat(operands[:len(operands)-len(rest)], flags, []string{"--"}, rest)
}

func afterSubcommand(operands []string, hasSubcommands bool) []string {
	if hasSubcommands && len(operands) > 0 {
		return operands[1:]
	}
	return operands
}
