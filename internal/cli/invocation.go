package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/wire"
)

// invocation is a shell's command line: ua's flags and bash's.
type invocation struct {
	options
	setup       wire.Setup
	script      supervisor.Script
	interactive bool
	asks        string // --help or --version
}

// idleOptions are about bash's start-up files and line editing.
var idleOptions = []string{"--noprofile", "--norc", "--noediting"}

// setOptions are the letters that bash passes on to set. The shell hands a
// script to bash for those that it does not have.
const setOptions = "abefhkmnptuvxBCEHPT"

func parseInvocation(name string, args []string) (inv invocation, err error) {
	inv.setup.Name, inv.setup.Login = name, strings.HasPrefix(name, "-")
	var hasText, fromStdin bool
	for len(args) > 0 && len(args[0]) > 1 && strings.ContainsAny(args[0][:1], "-+") && args[0] != "--" {
		used, err := inv.take(args)
		if err != nil {
			return inv, err
		}
		arg := args[0]
		args = args[max(used, 1):]
		switch {
		case used > 0 || slices.Contains(idleOptions, arg):
			continue
		case arg == "--help" || arg == "--version":
			inv.asks = arg
			return inv, nil
		case arg == "--login":
			arg = "-l"
		case arg == "--posix" || arg == "--verbose":
			arg, args = "-o", append([]string{arg[2:]}, args...)
		case (arg == "--rcfile" || arg == "--init-file") && len(args) > 0:
			fmt.Fprintf(os.Stderr, "ua: %s has no effect: the start-up file is shellrc, beside the config\n", arg)
			args = args[1:]
			continue
		case strings.HasPrefix(arg, "--"):
			return inv, fmt.Errorf("%s: invalid option; see `ua sh --help`", arg)
		}
		for _, letter := range arg[1:] {
			switch flag := arg[:1] + string(letter); {
			case letter == 'c':
				hasText = true
			case letter == 's':
				fromStdin = true
			case letter == 'i':
				inv.interactive = true
			case letter == 'l':
				inv.setup.Login = true
			case strings.ContainsRune(setOptions, letter):
				inv.setup.Options = append(inv.setup.Options, flag)
			case letter != 'o' && letter != 'O':
				return inv, fmt.Errorf("%s: invalid option; see `ua sh --help`", flag)
			case len(args) == 0 || strings.Trim(args[0], "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
				return inv, fmt.Errorf("%s needs the name of an option", flag)
			default:
				inv.setup.Options, args = append(inv.setup.Options, flag, args[0]), args[1:]
			}
		}
	}
	if len(args) > 0 && (args[0] == "--" || args[0] == "-") {
		args = args[1:]
	}
	switch {
	case hasText && len(args) == 0:
		return inv, errors.New("-c: option requires an argument")
	case hasText:
		if inv.script.Text, args = &args[0], args[1:]; len(args) > 0 {
			inv.setup.Name, args = args[0], args[1:]
		}
	case len(args) > 0 && !fromStdin:
		inv.script.File, inv.setup.Name, args = args[0], args[0], args[1:]
		inv.setup.Origin = wire.FromFile
	default:
		inv.setup.Origin = wire.FromStdin
	}
	inv.setup.Params = args
	return inv, nil
}
