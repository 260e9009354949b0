package builtin

import (
	"cmp"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
)

// StandardPath is what `command -p` searches.
const StandardPath = "/bin:/usr/bin"

// FindProgram searches a PATH as bash does, and returns an absolute path or "".
// A file that cannot be executed counts only when no other has the name. A name
// with a slash is not searched for, and need not exist.
func FindProgram(dir, search, name string) string {
	if strings.Contains(name, "/") {
		return fspath.Join(dir, name)
	}
	programs, other := searchPath(dir, search, name, false)
	if programs = append(programs, other); programs[0] == "" {
		return ""
	}
	return fspath.Join(dir, strings.TrimPrefix(programs[0], "./"))
}

// searchPath returns the first program of that name or all of them, and the first
// file that cannot be executed. They are spelled as the search path has them.
func searchPath(dir, search, name string, all bool) (programs []string, other string) {
	if search == ":" { // one entry, to bash
		search = ""
	}
	for entry := range strings.SplitSeq(search, ":") {
		path := fspath.Join(cmp.Or(entry, "."), name)
		if exists, executable := inspect(fspath.Join(dir, path)); executable {
			if programs = append(programs, path); !all {
				break
			}
		} else if exists && other == "" {
			other = path
		}
	}
	return programs, other
}

// inspect does not count a directory as existing.
func inspect(path string) (exists, executable bool) {
	info, err := os.Stat(path)
	exists = err == nil && !info.IsDir()
	return exists, exists && unix.Access(path, unix.X_OK) == nil
}
