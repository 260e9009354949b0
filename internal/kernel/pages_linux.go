package kernel

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// UnmapReadPages lets go of the pages of read-only files that this process has touched, most of them
// only to start up. Those that it needs again come back from the page cache.
func UnmapReadPages() {
	maps, _ := os.ReadFile("/proc/self/smaps") // without it they stay
	var start, end uintptr
	var rights string
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			rights = ""
			if len(fields) > 5 && strings.HasPrefix(fields[5], "/") {
				_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &rights) // or it is passed over
			}
		// A loader may have written to a mapping before it made it read-only.
		case fields[0] == "Anonymous:" && fields[1] != "0":
			rights = ""
		case fields[0] == "Swap:" && fields[1] == "0" && (rights == "r--p" || rights == "r-xp"):
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
