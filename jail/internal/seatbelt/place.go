package seatbelt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// dataVolume has a second name for most of the user's files. Rules use the first, and deny this one.
const dataVolume = "/System/Volumes/Data"

// place is a path as the kernel names it, which is all that a rule can match.
type place struct {
	found   string   // the part that exists
	missing string   // the rest
	links   []string // that were passed
}

func (p place) path() string { return filepath.Join(p.found, p.missing) }

func locate(path string) (place, error) {
	const maxLinks = 32
	p := place{found: "/"}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(p.found, name)
		info, err := os.Lstat(next)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, fs.ErrPermission):
			// The rest is taken as it is written.
			if p.missing = filepath.Join(name, rest); !filepath.IsLocal(p.missing) {
				return p, err
			}
			rest = ""
		case err != nil:
			return p, err
		case info.Mode().Type() != fs.ModeSymlink:
			p.found = next
		case len(p.links) == maxLinks:
			return p, syscall.ELOOP
		default:
			target, err := os.Readlink(next)
			if err != nil {
				return p, err
			}
			if p.links, rest = append(p.links, spelling(next)), target+"/"+rest; filepath.IsAbs(target) {
				p.found = "/"
			}
		}
	}
	p.found = spelling(p.found)
	return p, nil
}

func paths(places []place) (all []string) {
	for _, p := range places {
		all = append(all, p.path())
	}
	return all
}

// above returns the directories and links on the way to some places.
func above(places []place) (all []string) {
	for _, p := range places {
		for _, path := range append([]string{filepath.Dir(p.path())}, p.links...) {
			for ; path != "/"; path = filepath.Dir(path) {
				all = append(all, path)
			}
		}
	}
	return all
}
