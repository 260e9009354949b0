package putback

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// maxFile is the most that is kept of one file. A longer one is known by its ctime.
const maxFile = 1 << 20

// file is a regular one's contents or a link's target.
type file struct {
	Mode    fs.FileMode `json:"mode"`
	Text    []byte      `json:"text,omitempty"`
	Partial bool        `json:"partial,omitempty"`
	Changed int64       `json:"changed"`
	// Held tells that some process may have it open for writing.
	Held bool `json:"-"`
}

func (f file) equals(other file) bool {
	return f.Mode == other.Mode && bytes.Equal(f.Text, other.Text) && f.Partial == other.Partial && (!f.Partial || f.Changed == other.Changed)
}

// hold opens a directory by no link, and returns a path that stays with it. It
// takes back the rights that a command could have removed to keep us out.
func hold(dir string, rights uint32) (path string, release func(), err error) {
	fd, _, _, err := kernel.Enter(unix.AT_FDCWD, dir, rights) // another user's is not the commands' either
	if err != nil {
		return "", nil, err
	}
	path, leave, err := kernel.Reach(fd)
	if err != nil {
		unix.Close(fd)
		return "", nil, err
	}
	return path, func() { leave(); unix.Close(fd) }, nil
}

func list(dir string) (names []string) {
	if held, release, err := hold(dir, 0o500); err == nil {
		defer release()
		entries, _ := os.ReadDir(held)
		for _, e := range entries {
			names = append(names, e.Name())
		}
	}
	return names
}

func read(path string) (f file, exists bool) {
	info, err := os.Lstat(path)
	if err != nil {
		return f, false
	}
	f = file{Mode: info.Mode(), Changed: kernel.Changed(info)}
	switch f.Mode.Type() {
	case fs.ModeSymlink:
		target, _ := os.Readlink(path)
		f.Text = []byte(target)
	case 0:
		fd, err := kernel.Open(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
		if err == nil {
			opened := os.NewFile(uintptr(fd), path)
			defer opened.Close()
			f.Held = errors.Is(kernel.Lease(opened), unix.EAGAIN)
			f.Text, err = io.ReadAll(io.LimitReader(opened, maxFile))
		}
		if f.Partial = err != nil || len(f.Text) == maxFile; f.Partial {
			f.Text = nil
		}
	}
	return f, true
}

// replace takes what is at path into a new directory under store, and leaves
// instead, if that is not nil. It returns where the old one is now.
func replace(path string, instead *file, store string) (kept string, err error) {
	dir, release, err := hold(filepath.Dir(path), 0o700)
	if err != nil {
		return "", err
	}
	defer release()
	// Under this name nothing obeys it, whatever else fails.
	name, aside := filepath.Base(path), ".ua-rejected-"+rand.Text()[:8]
	if err := os.Rename(dir+"/"+name, dir+"/"+aside); err != nil {
		return "", errors.Unwrap(err)
	}
	switch {
	case instead == nil || instead.Partial:
	case instead.Mode.Type() == fs.ModeSymlink:
		err = os.Symlink(string(instead.Text), dir+"/"+name)
	case instead.Mode.IsRegular():
		var f *os.File
		if f, err = os.OpenFile(dir+"/"+name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, err = f.Write(instead.Text)
			err = cmp.Or(err, f.Chmod(instead.Mode.Perm()), f.Close())
		}
	}
	kept = filepath.Join(store, time.Now().Format("20060102-150405")+"-"+strings.ToLower(rand.Text()[:4]), name)
	if os.MkdirAll(filepath.Dir(kept), 0o700) != nil || move(dir, aside, kept) != nil {
		kept = filepath.Join(filepath.Dir(path), aside)
	}
	return kept, err
}

// renew puts a copy in a file's place. A job of the shell's own may still write to the old one.
func renew(path string, f file) {
	dir, release, err := hold(filepath.Dir(path), 0o700)
	if err != nil {
		return
	}
	defer release()
	next := dir + "/.ua-next-" + rand.Text()
	if os.WriteFile(next, f.Text, f.Mode.Perm()) != nil || os.Rename(next, dir+"/"+filepath.Base(path)) != nil {
		_ = os.Remove(next)
	}
}

func move(dir, name, to string) error {
	if err := os.Rename(dir+"/"+name, to); !errors.Is(err, unix.EXDEV) {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Lstat(name)
	switch {
	case err != nil:
	case info.IsDir():
		tree, _ := fs.Sub(root.FS(), name)
		err = os.CopyFS(to, tree)
	case info.Mode().IsRegular() && info.Size() < maxFile:
		var text []byte
		text, err = root.ReadFile(name)
		err = cmp.Or(err, os.WriteFile(to, text, 0o600))
	default:
		err = unix.EXDEV
	}
	if err != nil {
		return err
	}
	return root.RemoveAll(name)
}
