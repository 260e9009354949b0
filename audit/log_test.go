package audit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestLineFormat(t *testing.T) {
	path := tempLog(t)
	l := open(t, Options{Path: path})
	must(t, l.Write(Event{Type: Proposed, Version: 9, Session: "forged"}))
	must(t, l.Write(Event{
		Type: Executed, Iteration: 2, Source: "s", Command: "a && b > c", Commands: []string{"a"},
		RiskLevel: "write", RiskLevels: []string{"write"}, Method: "m", Reason: "r", Rule: "u", Kind: "k",
		Program: "p", Dir: "d", Workspace: "w", ExitCode: new(0), DurationMS: new(int64(0)),
	}))
	head := `{"v":1,"ts":"T","session":"` + l.Session() + `","type":`
	want := head + `"proposed"}` + "\n" + head + `"executed","iteration":2,"source":"s","command":"a && b > c",` +
		`"commands":["a"],"risk_level":"write","risk_levels":["write"],"method":"m","reason":"r","rule":"u",` +
		`"kind":"k","program":"p","dir":"d","workspace":"w","exit_code":0,"duration_ms":0}` + "\n"
	text := contents(t, path)
	if got := regexp.MustCompile(`\d{4}-[-\dT:.]+Z`).ReplaceAllString(text, "T"); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	// Cut short, the line can be dated only by the prefix that pruning relies on.
	if ts, ok := lineTime([]byte(text[:50])); !ok || time.Since(ts).Abs() > time.Hour {
		t.Errorf("lineTime = %v, %v", ts, ok)
	}
	if other := open(t, Options{Path: path}); other.Session() == l.Session() {
		t.Error("two sessions share an identifier")
	}
}

func TestLinesAreSafeOnATerminal(t *testing.T) {
	path := tempLog(t)
	const command = "é\n\x1b[2J\x7f\u009b\u202e\U000e0041"
	write(t, open(t, Options{Path: path}), command)
	if got, want := contents(t, path), `é\n\u001b[2J\u007f\u009b\u202e\udb40\udc41`; !strings.Contains(got, want) {
		t.Errorf("%q lacks %q", got, want)
	}
	if got := commands(t, path); !slices.Equal(got, []string{command}) {
		t.Errorf("decoded as %q", got)
	}
}

func TestLogIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b", "audit.jsonl")
	open(t, Options{Path: path})
	if dir, file := stat(t, filepath.Dir(path)).Mode().Perm(), stat(t, path).Mode().Perm(); dir != 0o700 || file != 0o600 {
		t.Errorf("modes are %o and %o", dir, file)
	}
	must(t, os.Chmod(path, 0o664))
	open(t, Options{Path: path})
	if mode := stat(t, path).Mode().Perm(); mode != 0o600 {
		t.Errorf("a loose log was left at %o", mode)
	}
}

func TestOpenRefusesWhatIsNoLog(t *testing.T) {
	dir := t.TempDir()
	fifo, link, file := dir+"/fifo", dir+"/link", dir+"/file"
	must(t, syscall.Mkfifo(fifo, 0o644))
	must(t, os.Symlink(fifo, link))
	must(t, os.WriteFile(file, nil, 0o600))
	for path, want := range map[string]string{
		os.DevNull:      "cannot be switched off",
		fifo:            "cannot be switched off",
		link:            "cannot be switched off",
		dir:             "cannot be switched off",
		file + "/below": "not a directory",
		"":              "no path",
	} {
		_, err := Open(Options{Path: path})
		for _, part := range []string{want, path, "audit.path"} {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("Open(%q) = %v, which lacks %q", path, err, part)
			}
		}
	}
}

func TestWriteAfterClose(t *testing.T) {
	l := open(t, Options{Path: tempLog(t)})
	must(t, l.Close())
	must(t, l.Close())
	if err := l.Write(Event{Type: Proposed}); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("Write = %v", err)
	}
}

func TestWriteFollowsThePath(t *testing.T) {
	for name, disturb := range map[string]func(path string) error{
		"renamed":           func(path string) error { return os.Rename(path, path+".1") },
		"removed":           os.Remove,
		"emptied":           func(path string) error { return os.Truncate(path, 0) },
		"directory removed": func(path string) error { return os.RemoveAll(filepath.Dir(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			path := tempLog(t)
			l := open(t, Options{Path: path})
			write(t, l, "before")
			must(t, disturb(path))
			write(t, l, "after")
			if got := commands(t, path); !slices.Equal(got, []string{"after"}) {
				t.Errorf("log holds %q", got)
			}
		})
	}
}

func TestWriteFailsOnlyWhileThePathIsUnusable(t *testing.T) {
	path := tempLog(t)
	l := open(t, Options{Path: path})
	must(t, os.Remove(path))
	must(t, os.Mkdir(path, 0o700))
	if err := l.Write(Event{Type: Proposed}); !errors.Is(err, errNotRegular) {
		t.Errorf("Write = %v", err)
	}
	must(t, os.Remove(path))
	write(t, l, "again")
}

func TestLineAfterAFragment(t *testing.T) {
	path := tempLog(t)
	l := open(t, Options{Path: path})
	write(t, l, "before")
	_, err := open(t, Options{Path: path}).file.f.WriteString(aged(0, "torn")[:60])
	must(t, err)
	write(t, l, "after")
	if events, damaged := read(t, path); len(events) != 2 || events[1].Command != "after" || damaged != 1 {
		t.Errorf("log holds\n%s", contents(t, path))
	}
}

func TestStuckLockIsAnError(t *testing.T) {
	path := tempLog(t)
	holder, l := open(t, Options{Path: path}), open(t, Options{Path: path})
	must(t, lock(holder.file.f, time.Time{}))
	l.file.patience = 20 * time.Millisecond
	if err := l.Write(Event{Type: Proposed}); !errors.Is(err, errLocked) {
		t.Errorf("Write = %v", err)
	}
}

func BenchmarkOpenAndThreeWrites(b *testing.B) {
	for _, log := range []struct {
		name      string
		megabytes int
	}{{"empty", 0}, {"1GB", 1024}} {
		b.Run(log.name, func(b *testing.B) {
			o := Options{Path: tempLog(b), RetainDays: 30}
			grow(b, o.Path, 1, log.megabytes)
			open(b, o) // the first start scans
			for b.Loop() {
				l, err := Open(o)
				must(b, err)
				for _, eventType := range []string{Proposed, Approved, Executed} {
					must(b, l.Write(Event{Type: eventType, Source: "shell", Command: "cat README.md", RiskLevel: "read_only"}))
				}
				must(b, l.Close())
			}
		})
	}
}

// grow appends about so many megabytes of 250-byte lines, some days old.
func grow(t testing.TB, path string, days float64, megabytes int) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(t, err)
	defer f.Close()
	line := aged(days, strings.Repeat("x", 144))
	block := strings.Repeat(line, 1<<20/len(line))
	for range megabytes {
		_, err := f.WriteString(block)
		must(t, err)
	}
	must(t, f.Sync())
}
