// Package tcptable reads the kernel's list of TCP sockets.
package tcptable

import (
	"os"
	"strconv"
	"strings"
)

// Listeners returns the ports that are listened on in the network of the
// process with a directory in /proc, each with its sockets' inodes.
func Listeners(process string) map[uint16][]string {
	const local, state, inode, listening = 1, 3, 9, "0A"
	ports := map[uint16][]string{}
	for _, table := range []string{"/net/tcp", "/net/tcp6"} {
		text, _ := os.ReadFile(process + table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > inode && fields[state] == listening {
				_, digits, _ := strings.Cut(fields[local], ":")
				port, _ := strconv.ParseUint(digits, 16, 16)
				ports[uint16(port)] = append(ports[uint16(port)], fields[inode])
			}
		}
	}
	return ports
}
