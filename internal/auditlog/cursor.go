package auditlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/datafile"
)

const cursorVersion = 1

// Cursor is how far a collector has got.
type Cursor struct {
	Version int   `json:"v"`
	Offset  int64 `json:"offset"`
	// End is how the last line that it has taken ends, by which that is found again after a prune.
	End   []byte `json:"end"`
	Error string `json:"error,omitempty"` // of the last attempt
}

// Collectors returns the URLs by their keys' names.
func (s Settings) Collectors() map[string]string {
	urls := map[string]string{}
	for name, url := range map[string]string{"syslog": s.Export.Syslog, "otlp": s.Export.OTLP} {
		if url != "" {
			urls[name] = url
		}
	}
	return urls
}

func (s Settings) cursorPath(name string) string {
	return filepath.Join(s.DataDir, "export", datafile.Name(s.Path+" "+s.Collectors()[name]), "cursor.json")
}

// AtCursor keeps two processes from sending a collector the same lines.
func (s Settings) AtCursor(name string, send func() error) error {
	return datafile.Exclusively(filepath.Dir(s.cursorPath(name)), send)
}

// Flush returns when every collector has all lines, or has failed.
func (s Settings) Flush() error {
	if len(s.Collectors()) == 0 {
		return errors.New("there is no collector: set audit.export.syslog or audit.export.otlp")
	}
	cmd, err := companion.Background("flush", s, s.Workspace)
	if err != nil {
		return err
	}
	cmd.SysProcAttr = nil
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(out)), "ua: "), err.Error()))
	}
	return nil
}

// Cursor is at the start if it is missing or damaged, which only repeats lines.
func (s Settings) Cursor(name string) (c Cursor) {
	if text, _ := os.ReadFile(s.cursorPath(name)); json.Unmarshal(text, &c) != nil || c.Version != cursorVersion {
		return Cursor{}
	}
	return c
}

// SetCursor stores one.
func (s Settings) SetCursor(name string, c Cursor) error {
	c.Version = cursorVersion
	text, _ := json.Marshal(c)
	return datafile.Replace(s.cursorPath(name), text)
}
