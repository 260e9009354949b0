package cli

import (
	"errors"
	"fmt"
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

// idleOptions are about start-up files and line editing, which ua does not have.
var idleOptions = []string{"--login", "--noprofile", "--norc", "--noediting"}

var setOptions = []string{"allexport", "errexit", "noexec", "noglob", "nounset", "pipefail", "xtrace"}

func parseInvocation(name string, args []string) (inv invocation, err error) {
	inv.setup.Name = name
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
		case strings.HasPrefix(arg, "--"):
			return inv, fmt.Errorf("%s: invalid option; see `ua sh --help`", arg)
		}
		for _, letter := range arg[1:] {
			switch flag := arg[:1] + string(letter); letter {
			case 'c':
				hasText = true
			case 's':
				fromStdin = true
			case 'i':
				inv.interactive = true
			case 'l':
			case 'a', 'e', 'f', 'n', 'u', 'x':
				inv.setup.Options = append(inv.setup.Options, flag)
			case 'o':
				if len(args) == 0 || !slices.Contains(setOptions, args[0]) {
					return inv, fmt.Errorf("%s needs one of: %s", flag, strings.Join(setOptions, ", "))
				}
				inv.setup.Options, args = append(inv.setup.Options, flag, args[0]), args[1:]
			default:
				return inv, fmt.Errorf("%s: invalid option; see `ua sh --help`", flag)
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
	}
	inv.setup.Params = args
	return inv, nil
}
