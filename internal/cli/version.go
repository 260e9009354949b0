package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// scripts/release.sh sets these. Any other build has what the go command recorded.
var release, commit string

func version() string {
	if release != "" {
		return release
	} else if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}

func revision() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				return s.Value
			}
		}
	}
	return commit
}

func describeBuild() string {
	build := fmt.Sprintf("%s, %s/%s", runtime.Version(), runtime.GOOS, runtime.GOARCH)
	if r := revision(); r != "" {
		build = fmt.Sprintf("commit %.12s, %s", r, build)
	}
	return fmt.Sprintf("%s (%s)", version(), build)
}
