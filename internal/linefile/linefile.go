// Package linefile reads the lines of a large file, with memory for one at a time.
package linefile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const chunkSize = 64 << 10

// Each visits the lines between two offsets. A line keeps its newline, and
// is valid only during the visit.
func Each(r io.ReaderAt, from, to int64, visit func(line []byte) error) error {
	lines := bufio.NewReaderSize(io.NewSectionReader(r, from, to-from), chunkSize)
	var line []byte
	for {
		part, err := lines.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(line) == 0:
			return nil
		}
		if err := visit(line); err != nil {
			return err
		}
		line = line[:0]
	}
}

// EachBackward visits the lines before end, last first, while visit
// returns true.
func EachBackward(r io.ReaderAt, end int64, visit func(line []byte, offset int64) bool) error {
	var unvisited []byte
	for start := end; start > 0; {
		n := min(start, int64(max(chunkSize, len(unvisited)))) // doubles over a long line
		start -= n
		chunk := make([]byte, n, n+int64(len(unvisited)))
		if _, err := r.ReadAt(chunk, start); err != nil {
			return err
		}
		unvisited = append(chunk, unvisited...)
		for len(unvisited) > 0 {
			i := bytes.LastIndexByte(unvisited[:len(unvisited)-1], '\n') + 1
			if i == 0 && start > 0 { // the line begins in an earlier chunk
				break
			}
			if !visit(unvisited[i:], start+int64(i)) {
				return nil
			}
			unvisited = unvisited[:i]
		}
	}
	return nil
}
