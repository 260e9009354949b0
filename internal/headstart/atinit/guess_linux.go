package atinit

import (
	"cmp"
	"os"
	"slices"
	"syscall"
)

// needsKeeper guesses whether these arguments lead to a jail of the call's own. A wrong guess only costs time.
func needsKeeper(args []string) bool {
	isOption := func(arg string) bool { return len(arg) > 1 && arg[0] == '-' }
	hasScript := func(arg string) bool { return isOption(arg) && arg[1] != '-' && slices.Contains([]byte(arg), 'c') }
	return args[0] == "sh" || isOption(args[0]) && slices.ContainsFunc(args, hasScript) && !mayJoin()
}

// mayJoin tells whether bare calls share a jail in any workspace, by its supervisor's socket.
func mayJoin() bool {
	machine, _ := os.Hostname() // without it there is no such socket
	dir, err := os.Open(cmp.Or(os.Getenv("XDG_DATA_HOME"), os.Getenv("HOME")+"/.local/share") + "/unixagent/jails/" + machine)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return slices.ContainsFunc(names, func(name string) bool { return len(name) > 5 && name[:5] == "bare-" })
}

// filtered tells a process in a jail, which needs no keeper, or in a container, which may allow none.
func filtered() bool {
	mode, _, _ := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_GET_SECCOMP, 0, 0)
	return mode != 0
}
