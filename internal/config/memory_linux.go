package config

import "syscall"

func machineMemory() uint64 {
	var machine syscall.Sysinfo_t
	_ = syscall.Sysinfo(&machine) // a failure leaves the least
	return machine.Totalram * uint64(machine.Unit)
}
