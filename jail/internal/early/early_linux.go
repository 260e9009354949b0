// Package early asks for the supervisor of an agent tool's jail before the rest
// of the program has started up, which takes a quarter of a call's time. The
// supervisor can run the call meanwhile. It imports only syscall, so that Go
// initialises it ahead of every package that needs os.
package early

import "syscall"

// DialOption is a prctl option that no kernel defines: "uatl" in ASCII.
const DialOption = 0x7561746c

// Finished plus an exit status is the answer to a call that has run already. No descriptor is as high.
const Finished = 1 << 31

// Socket leads to the supervisor. It is -1 outside a tool's jail.
var Socket = dial()

func dial() int {
	answer := Request(DialOption)
	if answer >= Finished {
		syscall.Exit(answer - Finished)
	}
	return answer
}

// Request asks a supervisor for a descriptor, which is closed on exec. It
// returns -1 where the kernel rejects the option, and if the supervisor declines.
func Request(option uintptr) int {
	for {
		switch fd, _, errno := syscall.Syscall6(syscall.SYS_PRCTL, option, 0, 0, 0, 0, 0); errno {
		case 0:
			return int(fd)
		case syscall.EINTR:
		default:
			return -1
		}
	}
}
