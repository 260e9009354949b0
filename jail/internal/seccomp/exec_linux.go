package seccomp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Exec is a program that is about to start. A hostile process can change it
// after it was read, so it serves to notice and not to confine.
type Exec struct {
	PID  int
	Path string      // absolute, as the caller sees it
	File os.FileInfo // nil if only the caller can follow Path
	Args []string
	Dir  string
	// Parent is the program that starts it, and PPID the process that forked PID.
	Parent string
	PPID   int
	// Env reads its environment, for as long as it waits.
	Env func() []string
	// MayWait must be called before anything slow, to let the command's other calls be served meanwhile.
	MayWait func()
	// Replace has the process start another file, with the same arguments. If it
	// succeeds the call is over, and that file is announced in its turn.
	Replace func(path string) error
}

func execve(c *call, h Handlers) (int, error) {
	return 0, c.announce(h, unix.AT_FDCWD, 0)
}

func execveat(c *call, h Handlers) (int, error) {
	return 0, c.announce(h, int(int32(c.args[0])), 1)
}

// announce leaves a call that must fail to the kernel, which knows the right error.
// The call has its path in the argument first.
func (c *call) announce(h Handlers, dir, first int) (err error) {
	path, args, env := c.args[first], c.args[first+1], c.args[first+2]
	e := Exec{Env: func() []string { return c.texts(env) }, MayWait: c.stepAside, Replace: func(other string) error { return c.replacePath(first, other) }}
	if e.Path, err = c.pathAt(dir, path); errors.Is(err, unix.EPERM) && h.SharedNetwork && h.Guard.OnHost {
		return err // a tool whose memory is closed could start a real shell unseen
	} else if err != nil || h.Exec == nil {
		return errContinue
	}
	if e.Path == "/proc/self/exe" {
		e.Path, _ = os.Readlink(c.procPath("exe"))
	}
	if e.File, err = c.program(&e.Path); err != nil && !strings.HasPrefix(e.Path, "/proc/") && !errors.Is(err, unix.ELOOP) {
		return errContinue
	}
	if e.PID, e.PPID, _, err = statusOf(int(c.tid)); err != nil {
		return err
	}
	e.Parent, _ = os.Readlink(c.procPath("exe"))
	e.Dir, _ = os.Readlink(c.procPath("cwd"))
	e.Args = c.texts(args)
	if err := c.stillWaiting(); err != nil {
		return err
	}
	if err := h.Exec(e); err != nil {
		return err
	}
	return errContinue
}

// program looks at a file that can be run, and gives one that is named by a descriptor its path.
func (c *call) program(path *string) (os.FileInfo, error) {
	fd, err := c.resolve(*path)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), *path)
	defer file.Close()
	if _, _, byDescriptor := cutDescriptor(*path); byDescriptor {
		*path, _ = os.Readlink(ownDescriptor(fd))
	}
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || info.Mode()&0o111 == 0) {
		return nil, unix.EACCES
	}
	return info, err
}

// maxTexts is the most that the kernel takes as arguments and environment.
const maxTexts = 6 << 20

// texts reads an array of strings. They mostly lie together, so each page is read once.
func (c *call) texts(array uint64) (texts []string) {
	pages := map[uint64][]byte{}
	from := func(address uint64) []byte {
		start := address - address%pageSize
		page, known := pages[start]
		if !known && len(pages) < 4*maxTexts/pageSize {
			page, _ = c.peek(start, pageSize) // what cannot be read ends the list, and fails the call
			pages[start] = page
		}
		return page[min(len(page), int(address-start)):]
	}
	for size := 0; size < maxTexts; array += 8 {
		pointer := from(array)
		if len(pointer) < 8 {
			pointer, _ = c.peek(array, 8)
		}
		if len(pointer) < 8 || binary.NativeEndian.Uint64(pointer) == 0 {
			break
		}
		var text []byte
		for address, ended := binary.NativeEndian.Uint64(pointer), false; !ended && len(text) < maxTexts; {
			var part []byte
			rest := from(address + uint64(len(text)))
			part, _, ended = bytes.Cut(rest, []byte{0})
			text, ended = append(text, part...), ended || len(rest) == 0
		}
		texts, size = append(texts, string(text)), size+len(text)+8
	}
	return texts
}
