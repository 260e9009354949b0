package config

import (
	"cmp"
	"runtime"
	"syscall"
)

// Limits are the limits of the [sandbox] table. Zero switches one off.
type Limits struct {
	MemoryMB     int
	Pids         int
	CPUSeconds   int
	DiskMBPerSec int
	CommandSecs  int
	SessionSecs  int
}

func defaultLimits() Limits {
	var machine syscall.Sysinfo_t
	_ = syscall.Sysinfo(&machine) // a failure leaves the least
	cores := runtime.NumCPU()
	return Limits{
		MemoryMB:   max(int(machine.Totalram*uint64(machine.Unit)>>20)/2, 2048),
		Pids:       100 + 500*cores,
		CPUSeconds: 300 * cores,
	}
}

// FileOfLimit returns the file in which a limit has to be raised.
func (c *Config) FileOfLimit(key string) string { return cmp.Or(c.limitFiles[key], c.File) }

// SetsLimits tells whether any limit differs from its default.
func (c *Config) SetsLimits() bool { return c.Sandbox.Limits != defaultLimits() }
