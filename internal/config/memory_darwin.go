package config

import "golang.org/x/sys/unix"

func machineMemory() uint64 {
	bytes, _ := unix.SysctlUint64("hw.memsize") // a failure leaves the least
	return bytes
}
