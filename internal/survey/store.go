package survey

import (
	"encoding/binary"
	"io"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// The file has this heading, the cursor, and then the verdicts, the directories' records as bytes, their offsets
// and the places of those that are not quiet, each after their count. Numbers have 8 bytes, and texts end in NUL.
// The first version had only the records, after their number. A damaged file is made anew.
const (
	heading      = "ua survey 2\n"
	firstHeading = "ua survey 1\n"
	numberSize   = 8
)

type decoder struct {
	rest    string
	damaged bool
}

func (d *decoder) take(count, size uint64) (taken string) {
	if d.damaged = d.damaged || count > uint64(len(d.rest))/size; !d.damaged {
		taken, d.rest = d.rest[:count*size], d.rest[count*size:]
	}
	return taken
}

func (d *decoder) number() uint64 {
	if taken := d.take(1, numberSize); taken != "" {
		return binary.LittleEndian.Uint64([]byte(taken))
	}
	return 0
}

func (d *decoder) dir() dir { return dir{d.text(), d.number(), int64(d.number()), d.text()} }

func (d *decoder) text() string {
	text, rest, ended := strings.Cut(d.rest, "\x00")
	d.rest, d.damaged = rest, d.damaged || !ended
	return text
}

// mapped returns a file's text, which is never unmapped, and is read only where it is used.
func mapped(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	size, _ := f.Seek(0, io.SeekEnd)
	data, _ := unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	return unsafe.String(unsafe.SliceData(data), len(data))
}

func (s *Survey) load(text string) bool {
	d := decoder{rest: text}
	version := d.take(1, uint64(len(heading)))
	s.cursor, s.files = int(uint32(d.number())), map[string]verdict{}
	for n := d.number(); n > 0 && !d.damaged; n-- {
		name := d.text()
		s.files[name] = verdict{state(d.number()), d.number(), d.number(), int64(d.number()), int64(d.number()), int64(d.number())}
	}
	switch s.dirs = (dirs{held: map[int]dir{}}); version {
	case heading:
		s.dirs = d.dirs()
	case firstHeading:
		for d.number(); d.rest != "" && !d.damaged; s.changed = true {
			s.dirs.add(d.dir())
		}
	}
	return !d.damaged && s.dirs.count > 0 && s.dirs.at(0).path == "."
}

func (d *decoder) dirs() dirs {
	l := dirs{records: d.take(d.number(), 1), offsets: d.take(d.number(), numberSize), held: map[int]dir{}}
	l.count = len(l.offsets) / numberSize
	for n := d.number(); n > 0 && !d.damaged; n-- {
		i := d.number()
		if d.damaged = d.damaged || i >= uint64(l.count); !d.damaged {
			l.held[int(i)] = l.at(int(i))
		}
	}
	return l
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
	section := len(data)
	put(0)
	start := len(data)
	var offsets, unquiet []uint64
	for i := range s.dirs.count {
		d := s.dirs.at(i)
		if d.path == "" {
			continue
		} else if !d.quiet() {
			unquiet = append(unquiet, uint64(len(offsets)))
		}
		offsets = append(offsets, uint64(len(data)-start))
		putText(d.path)
		put(d.inode, uint64(d.stamp))
		putText(d.noted)
	}
	binary.LittleEndian.PutUint64(data[section:], uint64(len(data)-start))
	for _, list := range [][]uint64{offsets, unquiet} {
		put(uint64(len(list)))
		put(list...)
	}
	s.changed = datafile.Replace(s.file, data) != nil
	// A supervisor that lasts then holds few, and none that has gone.
	if len(offsets) != s.dirs.count || len(s.dirs.held) > len(unquiet)+nearDirs {
		s.dirs, s.places = (&decoder{rest: string(data[section:])}).dirs(), nil
	}
}
