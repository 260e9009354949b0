package gitconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// Files is the tree that git will see.
type Files interface {
	Open(path string) (*os.File, error)
	Stat(path string) (resolved string, mode fs.FileMode, exists bool)
}

// These bound the work for one repository.
const (
	maxFiles = 2000
	maxSize  = 1 << 20
)

// Repository is the settings that git could meet from one directory.
type Repository struct {
	// Own are those of the innermost repository, with its .gitmodules.
	Own Config
	// All adds those of the repositories around it and of their submodules.
	// Includes count whatever their conditions.
	All Config

	files    Files
	hooksDir string // of the innermost one, or "" if there is none
}

type reader struct {
	files Files
	home  string
	left  int
	// included are the files that the settings so far have named.
	included []string
}

// Read returns what it could read beside any error.
func Read(files Files, dir, home string) (r Repository, err error) {
	in := &reader{files: files, home: home, left: maxFiles}
	dir, _, _ = files.Stat(dir)
	for found := false; ; dir = filepath.Dir(dir) {
		if gitDir := Locate(files, dir).Own; gitDir != "" {
			own, ownErr := in.gitDir(gitDir)
			modules, modulesErr := in.modules(gitDir + "/modules")
			if r.All, err = slices.Concat(r.All, own, modules), cmp.Or(err, ownErr, modulesErr); !found {
				listed, _ := in.text(filepath.Join(dir, ".gitmodules"))
				declared, _ := Parse(listed)
				declared = slices.DeleteFunc(declared, func(s Setting) bool { return s.Section != "submodule" })
				r.Own, found = slices.Concat(declared, own), true
				r.files, r.hooksDir = files, Locate(files, dir).hooksDir(own, home)
			}
		}
		if dir == "/" {
			return r, err
		}
	}
}

func (in *reader) gitDir(dir string) (c Config, err error) {
	paths := []string{dir + "/config", dir + "/config.worktree"}
	if common, _ := in.text(dir + "/commondir"); common != "" {
		paths = append([]string{fspath.Join(dir, strings.TrimRight(common, "\r\n")) + "/config"}, paths...)
	}
	for _, path := range paths {
		more, failure := in.config(path)
		c, err = append(c, more...), cmp.Or(err, failure)
	}
	return c, err
}

// modules reads the git directories at and below dir, whose names may have slashes.
func (in *reader) modules(dir string) (c Config, err error) {
	if _, _, exists := in.files.Stat(dir + "/HEAD"); exists {
		c, err = in.gitDir(dir)
		dir += "/modules"
	}
	f, openErr := in.files.Open(dir)
	if openErr != nil {
		return c, err
	}
	names, _ := f.Readdirnames(maxFiles)
	f.Close()
	for _, name := range names {
		if in.left--; in.left < 0 {
			return c, wrap(dir, errTooMany)
		}
		more, failure := in.modules(dir + "/" + name)
		c, err = append(c, more...), cmp.Or(err, failure)
	}
	return c, err
}

var errTooMany = errors.New("the repository has too many settings files")

func (in *reader) config(path string) (c Config, err error) {
	text, err := in.text(path)
	var own Config
	if err == nil {
		own, err = Parse(text)
	}
	if err != nil {
		return own, wrap(path, err)
	}
	for _, s := range own {
		if c = append(c, s); (s.Section != "include" && s.Section != "includeif") || s.Name != "path" {
			continue
		}
		name, inHome := strings.CutPrefix(s.Value, "~/")
		if inHome {
			name = in.home + "/" + name
		} else if strings.HasPrefix(name, "~") || strings.HasPrefix(name, "%(") {
			return c, wrap(path, errSyntax)
		}
		name = fspath.Join(path[:strings.LastIndex(path, "/")], name)
		in.included = append(in.included, name)
		more, failure := in.config(name)
		if c = append(c, more...); failure != nil {
			return c, failure
		}
	}
	return c, nil
}

// text returns "" for a file that is not there.
func (in *reader) text(path string) (string, error) {
	resolved, mode, exists := in.files.Stat(path)
	switch in.left--; {
	case in.left < 0:
		return "", errTooMany
	case fspath.WithinAny(resolved, []string{"/proc", "/dev"}) || exists && !mode.IsRegular():
		return "", errors.New("it is no regular file")
	case !exists:
		return "", nil
	}
	f, err := in.files.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxSize))
	if len(text) == maxSize {
		err = errors.New("it is larger than 1 MB")
	}
	return string(text), err
}

func wrap(path string, err error) error { return fmt.Errorf("%s: %w", path, err) }
