package config

import (
	"cmp"
	"runtime"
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
	cores := runtime.NumCPU()
	return Limits{
		MemoryMB:   max(int(machineMemory()>>20)/2, 2048),
		Pids:       100 + 500*cores,
		CPUSeconds: 300 * cores,
	}
}

// FileOfLimit returns the file in which a limit has to be raised.
func (c *Config) FileOfLimit(key string) string { return cmp.Or(c.limitFiles[key], c.File) }

// SetsLimits tells whether any limit differs from its default.
func (c *Config) SetsLimits() bool { return c.Sandbox.Limits != defaultLimits() }
