package survey

import (
	"maps"
	"slices"
)

// dir is a directory as it was last listed. Its path is from the root, and is empty once it has gone.
type dir struct {
	path  string
	inode uint64
	stamp int64  // its ctime, or 0 if it is yet to be listed
	noted string // the names of interest in it, each with a slash after it
}

// quiet tells one that needs a look only when its turn comes.
func (d dir) quiet() bool { return d.noted == "" && d.stamp != 0 }

// dirs is a list that is decoded as far as it is used, since a start looks at few of a large tree's.
type dirs struct {
	count   int
	records string
	offsets string      // of each record, as numbers
	held    map[int]dir // all that are not quiet, or not as in their record
}

func (l *dirs) at(i int) dir {
	if d, held := l.held[i]; held {
		return d
	}
	offset := (&decoder{rest: l.offsets[i*numberSize:]}).number()
	return (&decoder{rest: l.records[min(offset, uint64(len(l.records))):]}).dir()
}

func (l *dirs) add(d dir) {
	l.held[l.count] = d
	l.count++
}

// unquiet returns their places, in order.
func (l *dirs) unquiet() []int {
	places := slices.DeleteFunc(slices.Collect(maps.Keys(l.held)), func(i int) bool { return l.held[i].quiet() || l.held[i].path == "" })
	slices.Sort(places)
	return places
}

// unlisted tells whether one has never been listed.
func (l *dirs) unlisted() bool {
	for _, d := range l.held {
		if d.inode == 0 && d.path != "" {
			return true
		}
	}
	return false
}
