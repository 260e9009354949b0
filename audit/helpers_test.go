package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func tempLog(t testing.TB) string { return filepath.Join(t.TempDir(), "audit.jsonl") }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, o Options) *Log {
	t.Helper()
	l, err := Open(o)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func write(t testing.TB, l *Log, command string) {
	t.Helper()
	must(t, l.Write(Event{Type: Proposed, Command: command}))
}

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func stat(t testing.TB, path string) os.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info
}

// read returns the log's events and the number of its damaged lines.
func read(t testing.TB, path string) (events []Event, damaged int) {
	t.Helper()
	for line := range bytes.Lines([]byte(contents(t, path))) {
		var e Event
		if json.Unmarshal(line, &e) != nil {
			damaged++
			continue
		}
		events = append(events, e)
	}
	return events, damaged
}

func commands(t testing.TB, path string) (list []string) {
	t.Helper()
	events, damaged := read(t, path)
	if damaged > 0 {
		t.Fatalf("%d damaged lines", damaged)
	}
	for _, e := range events {
		list = append(list, e.Command)
	}
	return list
}

// aged returns a line as if it had been written some days ago.
func aged(days float64, command string) string {
	ts := time.Now().Add(-time.Duration(days * float64(day))).UTC().Format(time.RFC3339Nano)
	return fmt.Sprintf(`{"v":1,"ts":%q,"session":"0123456789abcdef","type":"proposed","command":%q}`+"\n", ts, command)
}

const childVariable = "AUDIT_TEST_CHILD"

// child runs the calling test again in a new process, where inChild gives path.
func child(t *testing.T, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childVariable+"="+path)
	cmd.Stdout = new(bytes.Buffer)
	cmd.Stderr = cmd.Stdout
	return cmd
}

func inChild() (path string, ok bool) { return os.LookupEnv(childVariable) }

func wait(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if err := cmd.Wait(); err != nil {
		t.Errorf("child: %v\n%s", err, cmd.Stdout)
	}
}
