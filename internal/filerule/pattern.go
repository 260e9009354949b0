package filerule

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/unixagent/ua/internal/fspath"
)

// Pattern covers the paths that it matches, and all that is below them.
type Pattern struct {
	Base string // literal and absolute
	Glob string // from there on; empty for Base itself
}

// Check tells what is wrong with the text of a pattern.
func Check(text string) error {
	var wild bool
	for name := range strings.SplitSeq(text, "/") {
		_, plain := literal(name)
		switch wild = wild || !plain; {
		case !doublestar.ValidatePattern(name):
			return fmt.Errorf("%q is not a glob: a [ or { must close before the next /, and a \\ makes it literal", text)
		case wild && name == "..":
			return fmt.Errorf("%q has .. after a wildcard", text)
		case name != "**" && strings.Contains(name, "**"):
			return fmt.Errorf("%q has ** inside a name, where it would not cross directories: write **/ before the name", text)
		}
	}
	return nil
}

// NewPattern starts a checked text at dir, which is taken literally.
func NewPattern(dir, text string) Pattern {
	p := Pattern{Base: dir}
	for name := range strings.SplitSeq(text, "/") {
		if plain, ok := literal(name); ok && p.Glob == "" {
			p.Base = path.Join(p.Base, plain)
		} else {
			p.Glob = path.Join(p.Glob, name)
		}
	}
	for path.Base(p.Glob) == "**" {
		p.Glob = strings.TrimSuffix(strings.TrimSuffix(p.Glob, "**"), "/")
	}
	return p
}

// literal returns a name without its escapes, if it has no wildcard.
func literal(name string) (_ string, ok bool) {
	var plain []byte
	for i := 0; i < len(name); i++ {
		if name[i] == '\\' && i+1 < len(name) {
			i++
		} else if strings.IndexByte("*?[{", name[i]) >= 0 {
			return "", false
		}
		plain = append(plain, name[i])
	}
	return string(plain), true
}

func (p Pattern) String() string { return path.Join(p.Base, p.Glob) }

// Covers tells whether a path, or a directory above it, matches.
func (p Pattern) Covers(path string) bool {
	if !fspath.Within(path, p.Base) || p.Glob == "" {
		return fspath.Within(path, p.Base)
	}
	for rest := p.below(path); rest != ""; rest = parent(rest) {
		if doublestar.MatchUnvalidated(p.Glob, rest) {
			return true
		}
	}
	return false
}

// Touches tells whether the pattern may cover a directory or something in it.
func (p Pattern) Touches(dir string) bool {
	if !fspath.Within(dir, p.Base) {
		return fspath.Within(p.Base, dir)
	}
	for glob := p.Glob; glob != ""; glob = parent(glob) {
		if doublestar.MatchUnvalidated(glob, p.below(dir)) {
			return true
		}
	}
	return dir == p.Base || p.Covers(dir)
}

// passes tells a path that the pattern names as a directory on its way, other than by a **.
func (p Pattern) passes(dir string) bool {
	if fspath.Within(p.Base, dir) || !fspath.Within(dir, p.Base) {
		return fspath.Within(p.Base, dir)
	}
	for glob := parent(p.Glob); glob != ""; glob = parent(glob) {
		if path.Base(glob) != "**" && doublestar.MatchUnvalidated(glob, p.below(dir)) {
			return true
		}
	}
	return false
}

func (p Pattern) below(path string) string { return strings.TrimPrefix(path[len(p.Base):], "/") }

func parent(relative string) string { return relative[:max(0, strings.LastIndexByte(relative, '/'))] }
