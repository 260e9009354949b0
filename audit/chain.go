package audit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/unixagent/ua/internal/linefile"
)

// kindAnchor is that of a Chain line whose writer could not check the anchor. Its Body is the anchor, for Verify to judge.
const kindAnchor = "anchor"

// chain links a log's lines. Its methods need the log's lock.
type chain struct {
	path string
	load func() ([]Key, error)
	keys *keyring
}

func newChain(path string, load func() ([]Key, error)) (*chain, error) {
	keys, err := load()
	if err == nil && len(keys) == 0 {
		err = errors.New("the audit log has no key")
	}
	return &chain{path, load, newKeyring(keys)}, err
}

// resume returns where the next line belongs. It goes by the anchor, so that a writer does not cover up a cut.
func (c *chain) resume(log *os.File, size int64) (a anchor, remarks []Event, err error) {
	text, err := readAnchor(c.path)
	if err != nil {
		return a, nil, err
	}
	a, s, found := parseAnchor(text)
	if !found && bytes.HasPrefix(text, []byte(`{"anchor":`)) && !bytes.HasPrefix(text, []byte(anchorStart)) {
		return a, nil, fmt.Errorf("%s%s is from a later version of ua", c.path, AnchorSuffix)
	} else if found && !c.keys.knows(s) {
		if keys, err := c.load(); err == nil && len(keys) > 0 {
			c.keys = newKeyring(keys)
		}
	}
	if !found || a.Size != size {
		err = a.catchUp(log, size)
	}
	switch {
	case err != nil:
	case !found && a.Seq == 0: // the first line vouches for all that was there before the chain
		a.Size, a.Link = size, firstLink()
		if err = linefile.Each(log, 0, size, func(line []byte) error { a.Link = a.Link.past(line); return nil }); err == nil {
			err = c.store(a)
		}
	case !found || !c.keys.vouchesFor(s):
		remarks = []Event{{Type: Chain, Kind: kindAnchor, Body: string(text), Reason: "the anchor was missing, damaged, or under a key that this writer lacks"}}
	}
	return a, remarks, err
}

// catchUp takes in what a killed writer has left. It need not check that: a forged line fails Verify, and so does the gap if it is taken out again.
func (a *anchor) catchUp(log *os.File, size int64) error {
	const maxTorn = 100
	var torn [][]byte
	current := a.Seq == 0
	err := linefile.EachBackward(log, size, func(line []byte, offset int64) bool {
		s, chained := unseal(line)
		if chained && s.seq >= a.Seq {
			if current = true; s.seq > a.Seq {
				a.Seq, a.Link = s.seq, s.link()
			}
		} else if !chained && len(torn) < maxTorn && (a.Seq > 0 || offset >= a.Size) && isTorn(line) {
			torn = append(torn, bytes.Clone(line))
		}
		return !chained
	})
	for _, line := range slices.Backward(torn) {
		if current || a.Seq == a.Pruned {
			a.Link = a.Link.past(line)
		}
	}
	return err
}

func (c *chain) extend(a *anchor, line []byte) []byte {
	a.Seq++
	line, a.Link = c.keys.seal(line, a.Seq, a.Link)
	return line
}

// copyUnexpired is the function of that name for a chain, which can lose only its head. The anchor takes
// note only of a line that is genuine, or an old date could be forged to get later lines pruned.
func (c *chain) copyUnexpired(dst, src *os.File, cutoff, now time.Time) (removed bool, settle func() error, err error) {
	info, err := src.Stat()
	if err != nil {
		return false, nil, err
	}
	var offset, cut int64
	var seq uint64
	var last link
	stays := errors.New("a line has not expired")
	err = linefile.Each(src, 0, info.Size(), func(line []byte) error {
		offset += int64(len(line))
		t, dated := lineTime(line)
		s, chained := unseal(line)
		switch {
		case !chained || !dated || t.After(now.Add(pruneSlack)): // it goes with a later one
		case !t.Before(cutoff) || line[len(line)-1] != '\n':
			return stays
		case c.keys.vouchesFor(s):
			cut, seq, last = offset, s.seq, s.link()
		case !c.keys.knows(s):
			cut = offset
		}
		return nil
	})
	if err != nil && !errors.Is(err, stays) {
		return false, nil, err
	} else if cut == 0 {
		return false, nil, nil
	}
	return true, func() error {
		text, err := readAnchor(c.path)
		a, s, found := parseAnchor(text)
		if err != nil || !found || !c.keys.vouchesFor(s) {
			return errors.Join(err, errors.New("the anchor cannot be checked"))
		} else if a.Size = -1; seq > a.Pruned {
			a.Pruned, a.PrunedLink = seq, last
		}
		if seq > a.Seq {
			a.Seq, a.Link = seq, last
		}
		return c.store(a)
	}, copyRange(dst, src, cut, info.Size())
}
