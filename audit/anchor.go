package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// AnchorSuffix is added to a log's path for the file that holds the two ends of its chain.
const AnchorSuffix = ".anchor"

// anchorSize is one sector, which is overwritten in place and needs no free space.
const anchorSize = 512

// anchorStart holds the format's version, and no line of the log begins so.
const anchorStart = `{"anchor":1,`

// anchor is sealed like a line. The log may be ahead of it, after a kill, but never behind.
type anchor struct {
	Size       int64  `json:"size"`   // of the log when it was stored
	Pruned     uint64 `json:"pruned"` // the last line that has expired
	PrunedLink link   `json:"pruned_link"`
	Seq        uint64 `json:"seq"` // the last line
	Link       link   `json:"prev"`
}

func newAnchor() anchor { return anchor{PrunedLink: firstLink(), Link: firstLink()} }

// readAnchor returns nothing for one that is missing.
func readAnchor(logPath string) ([]byte, error) {
	f, err := os.OpenFile(logPath+AnchorSuffix, os.O_RDONLY|sideFileFlags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	text := make([]byte, anchorSize)
	n, err := f.Read(text)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return bytes.TrimSpace(text[:n]), err
}

// parseAnchor does not check its MAC.
func parseAnchor(text []byte) (a anchor, s sealed, ok bool) {
	a = newAnchor()
	if s, ok = unseal(text); !ok || !bytes.HasPrefix(text, []byte(anchorStart)) || json.Unmarshal(text, &a) != nil {
		return newAnchor(), sealed{}, false
	}
	return a, s, true
}

func (c *chain) store(a anchor) error {
	text, _ := c.keys.seal(fmt.Appendf(nil, anchorStart+`"size":%d,"pruned":%d,"pruned_link":"%s"`, a.Size, a.Pruned, a.PrunedLink[:]), a.Seq, a.Link)
	f, err := os.OpenFile(c.path+AnchorSuffix, os.O_WRONLY|sideFileFlags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if f, err = os.OpenFile(c.path+AnchorSuffix, os.O_WRONLY|os.O_CREATE|sideFileFlags, 0o600); err == nil {
			if log, err := os.Stat(c.path); err == nil {
				_ = copyOwner(f, log) // only root can, and only root has to
			}
		}
	}
	if err != nil {
		return err
	}
	_, err = f.Write(append(text, bytes.Repeat([]byte("\n"), anchorSize-len(text))...))
	return errors.Join(err, f.Close())
}
