package putback

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/unixagent/ua/internal/datafile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Another supervisor may read a note at any moment, so the file that it has opened must never be written to.
func TestANoteIsNeverRewrittenUnderAReader(t *testing.T) {
	shared, allowed := t.TempDir(), "/ws/CLAUDE.md"
	NoteOpened(shared, []string{allowed})
	note := shared + "/opened/" + datafile.Name(allowed)
	reader := must(os.Open(note))
	defer reader.Close()

	NoteOpened(shared, []string{allowed})
	if os.SameFile(must(reader.Stat()), must(os.Stat(note))) {
		t.Error("the note was written in place, or not again")
	}
	if old, next := must(io.ReadAll(reader)), must(os.ReadFile(note)); string(old) != allowed || string(next) != allowed {
		t.Errorf("the notes hold %q and %q", old, next)
	}
}

func TestOnlyAWholeNoteOpensAPath(t *testing.T) {
	shared, workspace := t.TempDir(), must(filepath.EvalSymlinks(t.TempDir()))
	allowed, planted := workspace+"/CLAUDE.md", workspace+"/.envrc"
	NoteOpened(shared, []string{allowed})
	for path, text := range map[string]string{allowed: "", planted: "", shared + "/opened/next-half": workspace} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := Snapshot{Absent: []string{allowed, planted}, Shared: shared}
	if strays := s.Strays(); !slices.Equal(strays, []string{planted}) {
		t.Errorf("the strays are %q", strays)
	}
}
