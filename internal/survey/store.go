package survey

import (
	"encoding/binary"
	"io"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/kernel"
)

// The file has this heading, the cursor, the verdicts and the directories, each
// after their count, with 8-byte numbers and texts that end in NUL. A damaged one is made anew.
const heading = "ua survey 1\n"

type decoder struct {
	rest    string
	damaged bool
}

func (d *decoder) number() uint64 {
	if d.damaged = d.damaged || len(d.rest) < 8; d.damaged {
		return 0
	}
	n := binary.LittleEndian.Uint64([]byte(d.rest[:8]))
	d.rest = d.rest[8:]
	return n
}

func (d *decoder) text() string {
	text, rest, ended := strings.Cut(d.rest, "\x00")
	d.rest, d.damaged = rest, d.damaged || !ended
	return text
}

// mapped returns a file's text, which is never unmapped. Reading that of a large tree would take as long as a jail's start.
func mapped(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	size, _ := f.Seek(0, io.SeekEnd)
	data, _ := unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE|kernel.Populate)
	return unsafe.String(unsafe.SliceData(data), len(data))
}

func (s *Survey) load() bool {
	rest, known := strings.CutPrefix(mapped(s.file), heading)
	d := decoder{rest, !known}
	s.cursor, s.files = int(uint32(d.number())), map[string]verdict{}
	for n := d.number(); n > 0 && !d.damaged; n-- {
		name := d.text()
		s.files[name] = verdict{state(d.number()), d.number(), d.number(), int64(d.number()), int64(d.number()), int64(d.number())}
	}
	for s.dirs = make([]dir, 0, min(d.number(), uint64(len(d.rest)))+nearDirs); d.rest != "" && !d.damaged; {
		s.dirs = append(s.dirs, dir{d.text(), d.number(), int64(d.number()), d.text()})
	}
	return !d.damaged && len(s.dirs) > 0 && s.dirs[0].path == "."
}

// Save leaves the index for the next Survey. Without it that one only has more to do.
func (s *Survey) Save() {
	s.mu.Lock()
	defer s.mu.Unlock()
	data := []byte(heading)
	put := func(numbers ...uint64) {
		for _, n := range numbers {
			data = binary.LittleEndian.AppendUint64(data, n)
		}
	}
	putText := func(text string) { data = append(append(data, text...), 0) }
	if put(uint64(s.cursor)); !s.changed {
		if s.cursor == 0 {
			return
		}
		if f, err := os.OpenFile(s.file, os.O_WRONLY, 0); err == nil {
			_, _ = f.Write(data)
			f.Close()
		}
		return
	}
	put(uint64(len(s.files)))
	for name, v := range s.files {
		putText(name)
		put(uint64(v.state), v.inode, v.parent, uint64(v.born), uint64(v.changed), uint64(v.index))
	}
	put(uint64(len(s.dirs)))
	for _, d := range s.dirs {
		if d.path != "" {
			putText(d.path)
			put(d.inode, uint64(d.stamp))
			putText(d.noted)
		}
	}
	s.changed = datafile.Replace(s.file, data) != nil
}
