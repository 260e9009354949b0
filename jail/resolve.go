package jail

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is the kernel's own limit for one lookup.
const maxLinks = 40

// link is a symbolic link that a lookup passed.
type link struct{ path, target string }

// found is where a lookup led.
type found struct {
	path   string // without links
	links  []link
	exists bool
	dir    bool
}

// resolver follows paths on the host and reports the links on the way, since
// the jail must either copy or distrust them. It remembers what it has seen.
type resolver map[string]node

type node struct {
	exists, dir bool
	target      string // of a link
}

func (r resolver) lstat(path string) node {
	n, ok := r[path]
	if ok {
		return n
	}
	if info, err := os.Lstat(path); err == nil {
		n = node{exists: true, dir: info.IsDir()}
		if info.Mode()&fs.ModeSymlink != 0 {
			n.target, _ = os.Readlink(path)
		}
	}
	r[path] = n
	return n
}

func (r resolver) resolve(path string) found {
	f := found{path: "/", exists: true, dir: true}
	for rest := path; rest != ""; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" {
			continue
		}
		next := strings.TrimSuffix(f.path, "/") + "/" + name
		if name == "." || name == ".." {
			next = filepath.Clean(next)
		}
		n := r.lstat(next)
		switch {
		case !n.exists || len(f.links) == maxLinks:
			return found{path: filepath.Join(next, rest), links: f.links}
		case n.target == "":
			f.path, f.dir = next, n.dir
		default:
			f.links = append(f.links, link{next, n.target})
			if rest = n.target + "/" + rest; filepath.IsAbs(n.target) {
				f.path = "/"
			}
		}
	}
	return f
}
