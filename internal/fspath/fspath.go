// Package fspath compares clean absolute paths by their components.
package fspath

import (
	"slices"
	"strings"
)

// Within reports whether path is dir or lies under it. Nothing is within "".
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// Join makes path absolute against dir. Unlike filepath.Join it keeps "..",
// which only the kernel can resolve when a link precedes it.
func Join(dir, path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}
