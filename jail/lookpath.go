package jail

import "path/filepath"

// LookPath finds a program on a search path as the jail sees it, or returns "".
func (t Files) LookPath(name, search, dir string) string {
	for _, entry := range filepath.SplitList(search) {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		path := filepath.Join(entry, name)
		if _, err := t.Info(path); err != nil {
			continue // Stat would go on to resolve its directory
		}
		if _, mode, _ := t.Stat(path); mode.IsRegular() && mode&0o111 != 0 {
			return path
		}
	}
	return ""
}
