package jail

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// A Windows program runs outside every jail. Starting one takes a socket in
// interopDir or a vsock, and the seccomp filter refuses both anyway.
const interopDir = "/run/WSL"

// wsl is what WSL2 has of Windows.
type wsl struct {
	drives []string // parents first
	hidden []string
}

// findWSL returns nil anywhere else. Tests replace it.
var findWSL = probeWSL

func isWSLRelease(release string) bool {
	release = strings.ToLower(release)
	return strings.Contains(release, "microsoft") || strings.Contains(release, "wsl")
}

func parseWSL(mountinfo string) *wsl {
	w := &wsl{hidden: []string{interopDir, "/init", "/mnt/wslg"}} // the last has a second mount of our root
	unescape := strings.NewReplacer("\\040", " ", "\\011", "\t", "\\012", "\n", "\\134", "\\")
	for line := range strings.Lines(mountinfo) {
		mount, filesystem, _ := strings.Cut(line, " - ")
		kind, options, _ := strings.Cut(filesystem, " ")
		fields := strings.Fields(mount)
		forGPU := strings.HasPrefix(options, "drivers ")
		if len(fields) > 4 && fields[4] != "/" && !forGPU && slices.Contains([]string{"9p", "drvfs", "virtiofs"}, kind) {
			w.drives = append(w.drives, unescape.Replace(fields[4]))
		}
	}
	slices.Sort(w.drives)
	return w
}

func (w *wsl) onDrive(path string) bool { return w != nil && fspath.WithinAny(path, w.drives) }

// hideWindows empties each drive that a shown directory holds. What the user has named there stays.
func (p *planner) hideWindows() {
	if p.wsl == nil {
		return
	}
	for _, drive := range p.wsl.drives {
		if p.shows(drive) && p.base(drive).Path != drive && p.resolve(drive).dir {
			p.add(entry{Kind: memory, Path: drive, Writer: never})
		} else if p.shows(drive) && p.base(drive).Path != drive {
			p.hide(drive)
		}
	}
	for _, path := range p.wsl.hidden {
		p.hide(path)
	}
}
