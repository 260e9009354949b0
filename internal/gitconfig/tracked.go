package gitconfig

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"iter"
	"slices"
)

// Entry is one path in git's index. Its bytes last until the next one.
type Entry struct {
	Path, Hash []byte
	Submodule  bool

	mode, flags []byte
}

// maxIndex is about five million files.
const maxIndex = 512 << 20

// Tracked yields the entries of a git directory's index, up to any damage.
func (d Dirs) Tracked(files Files) iter.Seq[Entry] {
	hashSize := 20
	if own, _ := (&reader{files: files, left: maxFiles}).config(d.Common + "/config"); own.Get("extensions.objectformat") == "sha256" {
		hashSize = 32
	}
	read := func(name string) (data []byte) {
		if f, err := files.Open(d.Own + "/" + name); err == nil {
			defer f.Close()
			if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && info.Size() < maxIndex {
				data = make([]byte, info.Size())
				_, _ = io.ReadFull(f, data) // zeros end the entries
			}
		}
		return data
	}
	return func(yield func(Entry) bool) {
		// A split index names the file with its other entries in its first extension.
		if rest := eachEntry(read("index"), hashSize, yield); len(rest) >= 8+hashSize && bytes.HasPrefix(rest, []byte("link")) {
			eachEntry(read("sharedindex."+hex.EncodeToString(rest[8:8+hashSize])), hashSize, yield)
		}
	}
}

// IndexGist returns a hash of what is staged in an index, without the times that
// any `git status` renews. It returns "" for one that it cannot read whole.
func IndexGist(index []byte) string {
	for _, hashSize := range []int{sha1.Size, sha256.Size} {
		sum := sha256.New()
		rest := eachEntry(index, hashSize, func(e Entry) bool {
			sum.Write(slices.Concat(e.mode, e.Hash, e.flags, e.Path, []byte{0}))
			return true
		})
		// Past the entries there are extensions, each with its name and size, and a checksum.
		for len(rest) >= 8+hashSize && !bytes.HasPrefix(rest, []byte("link")) {
			rest = rest[min(len(rest), 8+int(binary.BigEndian.Uint32(rest[4:]))):]
		}
		if len(rest) == hashSize {
			return hex.EncodeToString(sum.Sum(nil))
		}
	}
	return ""
}

// eachEntry reads versions 2 to 4, and returns what follows the last entry.
func eachEntry(data []byte, hashSize int, yield func(Entry) bool) (rest []byte) {
	const header, statSize, modeAt, extended, gitlink = 12, 40, 24, 0x40, 0o160000
	if len(data) < header || !bytes.HasPrefix(data, []byte("DIRC")) {
		return nil
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	var path []byte
	for data = data[header:]; count > 0; count-- {
		at := statSize + hashSize + 2
		if len(data) < at+2 {
			return nil
		} else if data[at-2]&extended != 0 {
			at += 2
		}
		flags, dropped := data[statSize+hashSize:at], len(path)
		if version == 4 { // a path shares its beginning with the one before
			dropped = -1
			for more := true; more && at < len(data) && dropped <= len(path); at++ {
				dropped, more = (dropped+1)<<7|int(data[at]&0x7f), data[at]&0x80 != 0
			}
		}
		name, _, ended := bytes.Cut(data[at:], []byte{0})
		size := at + len(name) + 1
		if version != 4 {
			size = (size + 7) &^ 7
		}
		if !ended || dropped < 0 || dropped > len(path) || size > len(data) {
			return nil
		}
		path = append(path[:len(path)-dropped], name...)
		if !yield(Entry{path, data[statSize : statSize+hashSize], binary.BigEndian.Uint32(data[modeAt:]) == gitlink, data[modeAt : modeAt+4], flags}) {
			return nil
		}
		data = data[size:]
	}
	return data
}
