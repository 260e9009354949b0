package seccomp

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// pathCalls say where a call has its paths: the argument with the directory, or
// -1, and the one with the name. Those that take flags write only with some.
var pathCalls = []struct {
	names  []string
	paths  [][2]int
	writes bool
	flags  int
}{
	{[]string{"open"}, [][2]int{{-1, 0}}, false, 1},
	{[]string{"openat"}, [][2]int{{0, 1}}, false, 2},
	{[]string{"stat", "lstat", "access", "chdir"}, [][2]int{{-1, 0}}, false, 0},
	{[]string{"newfstatat", "statx", "faccessat", "faccessat2", "openat2"}, [][2]int{{0, 1}}, false, 0},
	{[]string{"creat", "truncate", "mkdir", "rmdir", "unlink", "mknod", "chmod"}, [][2]int{{-1, 0}}, true, 0},
	{[]string{"mkdirat", "unlinkat", "mknodat", "fchmodat", "utimensat"}, [][2]int{{0, 1}}, true, 0},
	{[]string{"rename"}, [][2]int{{-1, 0}, {-1, 1}}, true, 0},
	{[]string{"renameat", "renameat2"}, [][2]int{{0, 1}, {2, 3}}, true, 0},
	{[]string{"link", "symlink"}, [][2]int{{-1, 1}}, true, 0},
	{[]string{"linkat"}, [][2]int{{2, 3}}, true, 0},
	{[]string{"symlinkat"}, [][2]int{{1, 2}}, true, 0},
}

// Touch is a path that a system call names.
type Touch struct {
	Path   string
	Writes bool
	// Makes tells a call that fails anyway if the path exists.
	Makes bool
}

// trace tells of a call's paths.
func (c *call) trace(name string, tell func(Touch)) {
	for _, known := range pathCalls {
		if !slices.Contains(known.names, name) {
			continue
		}
		t := Touch{Writes: known.writes || known.flags > 0 && c.args[known.flags]&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != 0, Makes: strings.HasPrefix(name, "mk")}
		for _, at := range known.paths {
			dir := unix.AT_FDCWD
			if at[0] >= 0 {
				dir = int(int32(c.args[at[0]]))
			}
			var err error
			if t.Path, err = c.pathAt(dir, c.args[at[1]]); err == nil {
				tell(t)
			}
		}
	}
}
