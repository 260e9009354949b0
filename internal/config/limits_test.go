package config

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestAnUntrustedProjectOnlyLowersALimit(t *testing.T) {
	for _, name := range []string{"max_memory_mb", "max_pids", "max_cpu_seconds", "max_disk_mb_per_sec", "command_timeout_secs", "session_timeout_secs"} {
		key := "sandbox." + name
		set := func(n int) string { return fmt.Sprint(key, " = ", n) }
		for _, c := range []struct{ user, project, want int }{{50, 40, 40}, {0, 40, 40}, {50, 60, 50}, {50, 0, 50}} {
			user, workspace := project(t, files{"config.toml": set(c.user)}, set(c.project))
			got, file, warnings := laid(t, user, workspace), user.File, 1
			if c.want == c.project {
				file, warnings = filepath.Join(workspace, ProjectFile), 0
			}
			equal(t, []any{got.Sandbox.Limits, got.FileOfLimit(key), len(got.Warnings)}, []any{mustLoad(t, files{"config.toml": set(c.want)}).Sandbox.Limits, file, warnings})
		}
	}
}
