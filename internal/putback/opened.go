package putback

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/fspath"
)

// Open lets commands write some protected paths. Beside one in a protected directory they may make nothing.
func (s *Snapshot) Open(paths []string) {
	for _, path := range paths {
		if slices.Contains(s.Exempt, path) {
			continue
		}
		s.Exempt = append(s.Exempt, path)
		holds := func(root string) bool { return fspath.Within(path, root) }
		roots := slices.Concat(s.Absent, s.Guarded, slices.Collect(maps.Keys(s.Listings)))
		slices.Sort(roots)
		i := slices.IndexFunc(roots, holds)
		if i < 0 {
			continue
		} else if s.Listings == nil {
			s.Listings = map[string][]string{}
		}
		for child := path; child != roots[i]; child = filepath.Dir(child) {
			dir := filepath.Dir(child)
			if _, listed := s.Listings[dir]; !listed && slices.Contains(s.Guarded, roots[i]) {
				s.Listings[dir] = list(dir)
			}
			s.Listings[dir] = append(s.Listings[dir], filepath.Base(child))
		}
		s.Absent = slices.DeleteFunc(s.Absent, holds)
	}
}

// NoteOpened tells the snapshots of other supervisors, through a directory that
// they share, that the user lets some paths be written now.
func NoteOpened(dir string, paths []string) {
	for _, path := range paths {
		_ = datafile.Replace(dir+"/opened/"+datafile.Name(path), []byte(path)) // else they put it back, and say so
	}
}

func (s *Snapshot) openedElsewhere() (paths []string) {
	entries, _ := os.ReadDir(s.Shared + "/opened")
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.ModTime().UnixNano() >= s.Since {
			// A note that is still being written has another name.
			if path, _ := os.ReadFile(s.Shared + "/opened/" + e.Name()); datafile.Name(string(path)) == e.Name() {
				paths = append(paths, string(path))
			}
		}
	}
	return paths
}

// Strays returns what lies at a protected path and should not.
func (s *Snapshot) Strays() []string {
	if len(s.strays()) == 0 {
		return nil
	}
	s.Open(s.openedElsewhere())
	return s.strays()
}

func (s *Snapshot) strays() (paths []string) {
	for _, path := range s.Absent {
		if isThere(path) {
			paths = append(paths, firstLink(path))
		}
	}
	for dir, names := range s.Listings {
		if link := firstLink(dir); isLink(link) {
			paths = append(paths, link)
		}
		for _, name := range list(dir) {
			if !slices.Contains(names, name) {
				paths = append(paths, dir+"/"+name)
			}
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return fspath.WithinAny(path, s.Exempt) })
}

// firstLink returns the first link on a path that had none, or else the path.
func firstLink(path string) string {
	found := path
	for ; path != "/"; path = filepath.Dir(path) {
		if isLink(path) {
			found = path
		}
	}
	return found
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
