package survey

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/kernel"
)

type state uint8

const (
	hidden  state = iota // also until it is settled
	plain                // its contents are no secret
	tracked              // by git
	forged               // hidden, though a command may have put its name in git's index
	own                  // a command wrote it, and nobody else has since
)

func (s state) hides() bool { return s == hidden || s == forged }

// verdict is what a file with a secret's name was found to be.
type verdict struct {
	state         state
	inode, parent uint64
	born, changed int64
	index         int64 // the ctime of git's index
}

// Authorship tells whether a command may have made a file, or written it, at some time.
type Authorship interface {
	Made(at int64) bool
	Wrote(path string, at int64) bool
	// Busy tells whether any could write since the last time.
	Busy() bool
}

// Secrets returns the files to hide, and those that have such a name and need not be.
func (s *Survey) Secrets(files gitconfig.Files, commands Authorship) (secret, visible []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.findMoved()
	found, tops := map[string]verdict{}, map[string]bool{}
	s.each(func(parent, name string) {
		if name == ".git" {
			tops[parent] = true
		} else if name != "HEAD" {
			if file, v, exists := s.identify(path.Join(parent, name)); exists {
				found[file] = v
			}
		}
	})
	byTop := map[string][]string{}
	for file := range found {
		top := path.Dir(file)
		for top != "." && !tops[top] {
			top = path.Dir(top)
		}
		byTop[top] = append(byTop[top], file)
	}
	for top, names := range byTop {
		s.settle(found, names, files, gitconfig.Around(files, path.Join(s.root, top)), commands)
	}
	s.addLinks(found)
	s.files, s.changed = found, s.changed || !maps.Equal(found, s.files)
	for _, file := range slices.Sorted(maps.Keys(found)) {
		if found[file].state.hides() {
			secret = append(secret, path.Join(s.root, file))
		} else {
			visible = append(visible, path.Join(s.root, file))
		}
	}
	return secret, visible
}

// identify describes a regular file, or the one in the workspace that a link leads to.
func (s *Survey) identify(file string) (_ string, v verdict, exists bool) {
	var parent unix.Stat_t
	var st kernel.Status
	dir, err := s.open(path.Dir(file), kernel.Search)
	if err == nil {
		defer dir.Close()
		st, err = kernel.Stat(int(dir.Fd()), path.Base(file))
		err = errors.Join(unix.Fstat(int(dir.Fd()), &parent), err)
	}
	if err != nil {
		v, exists = s.files[file]
		return file, v, exists && !isGone(err) && !errors.Is(err, unix.EACCES)
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK {
		resolved, _ := filepath.EvalSymlinks(path.Join(s.root, file))
		if target, inside := strings.CutPrefix(resolved, s.root+"/"); inside && target != file && !strings.Contains("/"+target, "/.git/") {
			return s.identify(target)
		}
	}
	return file, verdict{inode: st.Inode, parent: parent.Ino, born: st.Born, changed: st.Changed}, st.Mode&unix.S_IFMT == unix.S_IFREG
}

// earlier returns the verdict on a file under this name or another, or else on what had its name.
func (s *Survey) earlier(file string, now verdict) (_ verdict, known bool) {
	same := func(v verdict) bool { return v.inode == now.inode && v.born == now.born }
	before, known := s.files[file]
	if !same(before) {
		for _, other := range s.files {
			if same(other) {
				return other, true
			}
		}
	}
	return before, known
}

// settle decides on the files of one repository.
func (s *Survey) settle(found map[string]verdict, names []string, files gitconfig.Files, repository gitconfig.Dirs, commands Authorship) {
	var index unix.Stat_t
	if repository.Own != "" {
		_ = unix.Stat(repository.Own+"/index", &index) // there may be none yet
	}
	open := map[string]string{} // by their names in the index
	for _, file := range names {
		v := found[file]
		before, known := s.earlier(file, v)
		untouched := known && before.inode == v.inode && before.changed == v.changed
		switch v.index = index.Ctim.Nano(); {
		case untouched && s.files[file] == before && (before.index == v.index || before.state == plain || before.state == own):
			v.state = before.state
		case !s.holdsSecret(file):
			v.state = plain
		case !known && commands.Made(v.born), known && before.state == own && (untouched || commands.Wrote(path.Join(s.root, file), v.changed)),
			// A build makes its keys anew, and a command goes on with a file that it has just made.
			known && before.state == own && commands.Made(v.changed) && (telltales(path.Base(file)) != nil || before.inode == v.inode && commands.Made(v.born)):
			v.state = own
		case repository.Own != "":
			name, _ := filepath.Rel(repository.Top, path.Join(s.root, file))
			open[name] = file
		}
		found[file] = v
	}
	if len(open) == 0 {
		return
	}
	for e := range repository.Tracked(files) {
		if file, isOpen := open[string(e.Path)]; isOpen {
			v := found[file]
			// A command can put any name in the index, but not contents that it could never read.
			before, known := s.earlier(file, v)
			if v.state = forged; !known || !before.state.hides() || s.hasHash(file, e.Hash) || before.state == hidden && !commands.Busy() {
				v.state = tracked
			}
			found[file] = v
		}
	}
}

// MaxSecret is how much of a file is looked at.
const MaxSecret = 256 << 10

// Read returns the beginning of a secret.
func (s *Survey) Read(file string) ([]byte, error) {
	f, err := s.open(strings.TrimPrefix(file, s.root+"/"), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxSecret))
}

func (s *Survey) holdsSecret(file string) bool {
	words := telltales(path.Base(file))
	if words == nil && MayBeSecret(path.Split(file)) {
		return true
	} else if info, err := os.Lstat(path.Join(s.root, file+".pub")); words == nil && (err != nil || info.IsDir()) {
		return true // a link with a secret's name leads to it
	} else if words == nil {
		words = []string{"PRIVATE KEY"}
	}
	data, err := s.Read(file)
	return err != nil || slices.ContainsFunc(slices.Collect(strings.Lines(string(data))), func(line string) bool {
		return !strings.Contains(line, "${") && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
	})
}

func (s *Survey) hasHash(file string, hash []byte) bool {
	data, err := s.Read(file)
	blob := append(fmt.Appendf(nil, "blob %d\x00", len(data)), data...)
	short, long := sha1.Sum(blob), sha256.Sum256(blob)
	return err == nil && (bytes.Equal(hash, short[:]) || bytes.Equal(hash, long[:]))
}
