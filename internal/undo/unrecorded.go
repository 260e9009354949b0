package undo

import (
	"os"
	"time"

	"github.com/unixagent/ua/internal/datafile"
)

const unrecordedName = "unrecorded"

// NoteUnrecorded remembers why a command that can write is about to run without the journal.
func (s *Store) NoteUnrecorded(why string) {
	if datafile.Update(s.file(unrecordedName), []byte(why)) == nil { // a full disk must not stop the command
		_ = os.Chtimes(s.file(unrecordedName), time.Time{}, time.Now())
	}
}

// Unrecorded returns the last such note, unless a call of its age would be gone.
func (s *Store) Unrecorded() (at time.Time, why string) {
	info, err := os.Stat(s.file(unrecordedName))
	if err != nil || time.Since(info.ModTime()) > s.Age {
		return time.Time{}, ""
	}
	text, _ := os.ReadFile(s.file(unrecordedName))
	return info.ModTime(), string(text)
}
