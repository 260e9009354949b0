package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/unixagent/ua/internal/linefile"
)

// maxFaults is how many a Report lists.
const maxFaults = 20

// Report is what Verify has found.
type Report struct {
	Chained   int64 `json:"chained"`
	Unchained int64 `json:"unchained"` // from before the chain
	Torn      int64 `json:"torn"`      // left by killed writers
	// Since is the time of the first chained line, and Head names the last as SEQ:MAC.
	Since  time.Time `json:"since,omitzero"`
	Head   string    `json:"head,omitempty"`
	Faults []Fault   `json:"faults"`
	More   int64     `json:"more_faults,omitempty"`
}

// Fault is a place where the log is not as it was written.
type Fault struct {
	File string `json:"file"`
	Line int64  `json:"line"` // from 1; past the last for what is missing there
	// Kind is edited, added, removed, reordered, head_cut, tail_cut, anchor, unknown_key or unexpected.
	Kind string `json:"kind"`
	Why  string `json:"why"`
}

// Check says what to verify.
type Check struct {
	Path    string
	Earlier []string // files that were moved away from Path, oldest first
	Keys    []Key
	// Expect is a Head from an earlier Report, or from a collector, which must still be in the log.
	Expect string
}

type verifier struct {
	Report
	keys     *keyring
	anchor   anchor
	anchored bool
	expect   struct {
		seq uint64
		mac string
		met bool
	}

	at        Fault // the line
	seq       uint64
	mac       []byte
	link      link  // after the last chained line
	fromStart link  // that with the lines since, or before any the first link with them
	fromPrune link  // the anchor's with them
	loose     Fault // the first of those
	lostKey   string
}

// Verify reads a log once, with memory for one line. Writers can go on meanwhile.
func Verify(c Check) (Report, error) {
	v := &verifier{Report: Report{Faults: []Fault{}}, keys: newKeyring(c.Keys), fromStart: firstLink(), at: Fault{File: c.Path}}
	if _, err := fmt.Sscanf(c.Expect, "%d:%s", &v.expect.seq, &v.expect.mac); c.Expect != "" && (err != nil || len(v.expect.mac) < linkSize) {
		return v.Report, fmt.Errorf("%q does not name a line as SEQ:MAC", c.Expect)
	}
	log, size, text, err := snapshot(c.Path)
	if err != nil {
		return v.Report, err
	}
	defer log.Close()
	a, s, found := parseAnchor(text)
	v.anchor, v.anchored, v.fromPrune = a, found && v.keys.vouchesFor(s), a.PrunedLink
	for _, path := range c.Earlier {
		if err := v.readEarlier(path, log); err != nil {
			return v.Report, err
		}
	}
	v.at = Fault{File: c.Path}
	if err := linefile.Each(log, 0, size, v.take); err != nil {
		return v.Report, err
	}
	v.at.Line++
	switch {
	case !v.anchored && (v.Chained > 0 || len(text) > 0):
		v.fault(v.at, "anchor", "%s%s is missing, changed or under an unknown key, so lines may have been cut from either end", c.Path, AnchorSuffix)
	case max(v.seq, a.Pruned) < a.Seq:
		v.fault(v.at, "tail_cut", "the log ends early: %s cut off, or lost in a power cut", span(max(v.seq, a.Pruned), a.Seq+1))
	}
	if c.Expect != "" && !v.expect.met {
		v.fault(v.at, "unexpected", "the log does not have the expected entry %d: it was cut off, rewritten or pruned", v.expect.seq)
	}
	if v.Chained > 0 {
		v.Head = fmt.Sprintf("%d:%s", v.seq, v.mac)
	}
	return v.Report, nil
}

// snapshot returns a log's size and its anchor at one moment. A log that is missing is empty.
func snapshot(path string) (log *os.File, size int64, anchor []byte, err error) {
	for deadline := time.Now().Add(lockPatience); ; log.Close() {
		if log, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); errors.Is(err, fs.ErrNotExist) {
			anchor, err = readAnchor(path)
			return nil, 0, anchor, err
		} else if err != nil {
			return nil, 0, nil, err
		}
		err = lock(log, deadline)
		held, statErr := log.Stat()
		named, _ := os.Stat(path)
		anchor, readErr := readAnchor(path)
		if unlock(log); cmp.Or(err, statErr, readErr) != nil {
			log.Close()
			return nil, 0, nil, cmp.Or(err, statErr, readErr)
		} else if os.SameFile(held, named) {
			return log, held.Size(), anchor, nil
		}
	}
}

func (v *verifier) readEarlier(path string, log *os.File) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	earlier, _ := f.Stat()
	if current, _ := log.Stat(); os.SameFile(earlier, current) {
		return fmt.Errorf("%s is the log itself, and not an earlier file", path)
	} else if slices.Contains([]string{".gz", ".xz", ".zst", ".bz2"}, filepath.Ext(path)) {
		return fmt.Errorf("%s is compressed: name an unpacked copy", path)
	}
	v.at = Fault{File: path}
	return linefile.Each(f, 0, 1<<62, v.take)
}

func (v *verifier) fault(at Fault, kind, format string, args ...any) {
	if len(v.Faults) == maxFaults {
		v.More++
		return
	}
	at.Kind, at.Why = kind, fmt.Sprintf(format, args...)
	// Lines without a MAC are judged by the next that has one.
	place := slices.IndexFunc(v.Faults, func(f Fault) bool { return f.File == at.File && f.Line > at.Line })
	if place < 0 {
		place = len(v.Faults)
	}
	v.Faults = slices.Insert(v.Faults, place, at)
}

// span names the entries between two.
func span(after, before uint64) string {
	if before-after == 2 {
		return fmt.Sprintf("entry %d was", after+1)
	}
	return fmt.Sprintf("entries %d to %d were", after+1, before-1)
}

func (v *verifier) take(line []byte) error {
	v.at.Line++
	s, chained := unseal(line)
	switch {
	case !chained:
		v.takeLoose(line)
		return nil
	case !v.keys.knows(s):
		if v.lostKey != string(s.key) {
			v.fault(v.at, "unknown_key", "it is under the key %q, which the key source does not have: it is forged, or that key belongs in audit.integrity.old_key_files", s.key)
		}
		v.lostKey = string(s.key)
	case !v.keys.vouchesFor(s):
		if v.fault(v.at, "edited", "it was edited or forged: its MAC is wrong"); v.Chained > 0 && s.seq != v.seq+1 && s.prev == v.link {
			s.seq = v.seq + 1
		}
	case v.Chained == 0:
		v.checkHead(s)
		v.checkGenuine(s, line)
	default:
		v.checkPlace(s)
		v.checkGenuine(s, line)
	}
	if v.Chained++; v.Chained == 1 {
		v.Since, _ = lineTime(line)
	}
	v.fromPrune = v.anchor.PrunedLink
	v.seq, v.mac, v.link, v.fromStart, v.loose = s.seq, append(v.mac[:0], s.mac...), s.link(), s.link(), Fault{}
	return nil
}

func (v *verifier) takeLoose(line []byte) {
	switch {
	case (v.Chained > 0 || !bytes.HasSuffix(line, []byte("}\n"))) && isTorn(line): // which spares parsing a long log from before the chain
		v.Torn++
	case v.Chained == 0 && !bytes.Contains(line[max(0, len(line)-anchorSize):], []byte(`,"mac":"`)):
		v.Unchained++
	default:
		v.fault(v.at, "added", "it has no MAC: it was added, or its end was changed")
		return
	}
	if v.fromStart = v.fromStart.past(line); v.Chained == 0 || v.seq <= v.anchor.Pruned {
		v.fromPrune = v.fromPrune.past(line)
	}
	v.loose = cmp.Or(v.loose, v.at)
}

// checkHead is for the first chained line. One that has expired may still be there, if a prune was killed.
func (v *verifier) checkHead(s sealed) {
	first := cmp.Or(v.loose, v.at)
	switch a := v.anchor; {
	case s.seq == 1 && s.prev != v.fromStart && v.loose.Line == 0:
		v.fault(first, "head_cut", "the lines from before the chain were cut off")
	case s.seq == 1 && s.prev != v.fromStart:
		v.fault(first, "edited", "something before line %d, where the chain begins, was edited, added or removed", v.at.Line)
	case s.seq == 1:
	case s.seq > a.Pruned+1:
		v.fault(first, "head_cut", "the log begins late: %s cut off or moved", span(a.Pruned, s.seq))
	case s.seq <= a.Pruned && v.Unchained > 0, s.seq == a.Pruned+1 && s.prev != v.fromPrune:
		v.fault(first, "added", "what comes before line %d was added or changed", v.at.Line)
	}
}

func (v *verifier) checkPlace(s sealed) {
	switch a := v.anchor; {
	case s.seq > v.seq+1 && v.anchored && s.seq == a.Pruned+1 && s.prev == v.fromPrune: // after a file that was moved away
	case s.seq > v.seq+1:
		v.fault(v.at, "removed", "%s removed or moved from before it", span(v.seq, s.seq))
	case s.seq <= v.seq:
		v.fault(v.at, "reordered", "it is entry %d, and follows entry %d: it was moved or copied here", s.seq, v.seq)
	case s.prev == v.fromStart:
	case v.loose.Line > 0:
		v.fault(v.loose, "added", "this piece of a line was added or changed")
	default:
		v.fault(v.at, "removed", "it does not follow from the line before: one was removed or replaced")
	}
}

func (v *verifier) checkGenuine(s sealed, line []byte) {
	if v.expect.met = v.expect.met || s.seq == v.expect.seq && bytes.HasPrefix(s.mac, []byte(v.expect.mac)); v.anchored && s.seq == v.anchor.Seq && s.link() != v.anchor.Link {
		v.fault(v.at, "anchor", "the anchor is of another chain")
	}
	if !bytes.Contains(line[:min(len(line), 128)], []byte(`"type":"chain"`)) {
		return
	}
	var e Event
	if json.Unmarshal(line, &e) != nil || e.Kind != kindAnchor {
		return
	} else if _, old, found := parseAnchor([]byte(e.Body)); !found || !v.keys.vouchesFor(old) {
		v.fault(v.at, "anchor", "its writer found the anchor missing or changed, so lines may have been cut before it")
	}
}
