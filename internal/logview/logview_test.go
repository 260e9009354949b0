package logview

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/linefile"
)

const sample = `{"v":1,"ts":"2026-03-14T09:30:00Z","session":"aaaa111122223333","type":"proposed","iteration":1,"source":"qwen3","command":"rm old && go test ./...","commands":["rm old","go test ./..."],"risk_level":"destructive","risk_levels":["destructive","build_test"],"dir":"/src/app/api","workspace":"/src/app"}
{"v":1,"ts":"2026-03-14T09:30:04Z","session":"aaaa111122223333","type":"approved","command":"rm old && go test ./...","risk_level":"destructive","method":"user"}
{"v":1,"ts":"2026-03-14T09:30:04Z","session":"aaaa111122223333","type":"executed","command":"rm old","program":"/bin/rm","exit_code":0,"duration_ms":2}
{"v":1,"ts":"2026-03-14T09:30:06Z","session":"aaaa111122223333","type":"failed","command":"rm old && go test ./...","exit_code":1,"duration_ms":1840}
{"type": "violation", "session": "aaaa111122223333", "ts": "2026-03-14T09:31:00Z", "kind": "syscall", "command": "gdb \"a b\"", "reason": "ptrace"}
{"v":1,"ts":"2026-03-15T10:00:00Z","session":"bbbb111122223333","type":"blocked","command":"reboot","risk_level":"denied","reason":"stops the machine","rule":"power"}
`

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func logWith(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func show(t *testing.T, path string, q Query) (out, notes string) {
	t.Helper()
	var stdout, stderr strings.Builder
	must(t, Show(t.Context(), path, q, &stdout, &stderr))
	return stdout.String(), stderr.String()
}

func TestStory(t *testing.T) {
	const want = `2026-03-14  session aaaa1111  /src/app
10:30:00  proposed  destructive, from qwen3, iteration 1  $ rm old && go test ./...
                    in /src/app/api
                    - destructive                 $ rm old
                    - build_test                  $ go test ./...
10:30:04  approved  destructive, by the user      $ rm old && go test ./...
10:30:04  executed  exit 0, 2ms                   $ rm old
10:30:06  failed    script, exit 1, 1.84s         $ rm old && go test ./...
10:31:00  violation syscall                       $ gdb "a b"
                    why: ptrace

2026-03-15  session bbbb1111
11:00:00  blocked   denied                        $ reboot
                    why: stops the machine
                    rule: power
`
	s := story{zone: time.FixedZone("", 3600)}
	var got []byte
	for line := range bytes.Lines([]byte(sample)) {
		got = append(got, s.tell(parse(line))...)
	}
	if string(got) != want {
		t.Errorf("got\n%s", got)
	}
}

func TestStoryEscapesEveryField(t *testing.T) {
	const bad = "\x1b\u202e\nforged"
	s := story{zone: time.UTC}
	for _, eventType := range []string{audit.Proposed, bad} {
		text := string(s.tell(&audit.Event{
			Session: bad, Type: eventType, Source: bad, Command: bad, Commands: []string{bad, bad}, RiskLevel: bad,
			RiskLevels: []string{bad}, Method: bad, Reason: bad, Rule: bad, Kind: bad, Program: bad, Dir: bad + "/", Workspace: bad,
		}))
		if strings.ContainsAny(text, "\x1b\u202e") || strings.Contains(text, "\nforg") || !strings.Contains(text, "forged") {
			t.Errorf("got %q", text)
		}
	}
}

func TestFilters(t *testing.T) {
	path, lines := logWith(t, sample), slices.Collect(strings.Lines(sample))
	for name, c := range map[string]struct {
		filter Filter
		last   int
		want   []int
	}{
		"none":             {Filter{}, All, []int{0, 1, 2, 3, 4, 5}},
		"types":            {Filter{Types: []string{"violation", "failed"}}, All, []int{3, 4}},
		"session":          {Filter{Session: "aa"}, All, []int{0, 1, 2, 3, 4}},
		"last session":     {Filter{Session: LastSession}, All, []int{5}},
		"class":            {Filter{Classes: []string{"destructive"}}, All, []int{0, 1}},
		"class of a part":  {Filter{Classes: []string{"build_test"}}, All, []int{0}},
		"since":            {Filter{Since: time.Date(2026, 3, 14, 9, 30, 6, 0, time.UTC)}, All, []int{3, 4, 5}},
		"grep, decoded":    {Filter{Grep: regexp.MustCompile(`^gdb "a|machine$`)}, All, []int{4, 5}},
		"grep, not keys":   {Filter{Grep: regexp.MustCompile(`exit_code`)}, All, nil},
		"last":             {Filter{}, 2, []int{4, 5}},
		"last of none":     {Filter{}, 0, nil},
		"last of too many": {Filter{Types: []string{"approved"}}, 9, []int{1}},
		"together":         {Filter{Session: "aa", Grep: regexp.MustCompile(`go test`)}, 2, []int{1, 3}},
	} {
		var want string
		for _, i := range c.want {
			want += lines[i]
		}
		if got, _ := show(t, path, Query{Filter: c.filter, Last: c.last, JSON: true}); got != want {
			t.Errorf("%s: got\n%swant\n%s", name, got, want)
		}
	}
}

func TestDamagedLinesAreReported(t *testing.T) {
	path := logWith(t, "\x1b[2J\nnull\n\n"+sample+sample[:90])
	for _, q := range []Query{{Last: All}, {Last: 9}, {Last: All, Filter: Filter{Since: time.Unix(0, 0)}}} {
		q.JSON = true
		out, notes := show(t, path, q)
		var want string
		for _, offset := range []int{0, 5, 11 + len(sample)} {
			want += fmt.Sprintf("ua: skipped a damaged line at byte %d of %s\n", offset, path)
		}
		if out != sample || notes != want {
			t.Errorf("%+v: got\n%s%s", q, out, notes)
		}
	}
}

func TestNothingToShow(t *testing.T) {
	path := logWith(t, "")
	if _, notes := show(t, path, Query{Last: All, Filter: Filter{Session: LastSession}}); !strings.Contains(notes, "no line") {
		t.Errorf("empty log: %q", notes)
	}
	must(t, os.Remove(path))
	if _, notes := show(t, path, Query{Last: All}); !strings.Contains(notes, "nothing is logged yet") {
		t.Errorf("missing log: %q", notes)
	}
	must(t, syscall.Mkfifo(path, 0o600))
	if err := Show(t.Context(), path, Query{}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("FIFO: %v", err)
	}
}

func TestLinesBothWays(t *testing.T) {
	var want []string
	const chunkSize = 64 << 10
	for _, n := range []int{0, 1, chunkSize - 1, chunkSize, 0, 0, 5 * chunkSize, chunkSize - 2, 7} {
		want = append(want, strings.Repeat("x", n)+"\n")
	}
	for _, want := range [][]string{want, append(want, "unended")} {
		text := strings.Join(want, "")
		var forward, backward []string
		must(t, linefile.Each(strings.NewReader(text), 0, int64(len(text)), func(line []byte) error {
			forward = append(forward, string(line))
			return nil
		}))
		must(t, linefile.EachBackward(strings.NewReader(text), int64(len(text)), func(line []byte, offset int64) bool {
			backward = slices.Insert(backward, 0, text[offset:][:len(line)])
			return true
		}))
		if !slices.Equal(forward, want) || !slices.Equal(backward, want) {
			t.Errorf("%d lines read as %d forward and %d backward", len(want), len(forward), len(backward))
		}
	}
}

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 3, 14, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"1h30m": "03-14 09:30", "7d": "03-07 11:00", "2026-03-02": "03-01 23:00",
		"2026-03-02 09:30": "03-02 08:30", "2026-03-02T09:30:00Z": "03-02 09:30",
	} {
		if got, err := ParseSince(text, now); err != nil || got.UTC().Format("01-02 15:04") != want {
			t.Errorf("ParseSince(%q) = %v, %v; want %s UTC", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "d", "-1h", "-2d", "2026-13-01"} {
		if got, err := ParseSince(text, now); err == nil {
			t.Errorf("ParseSince(%q) = %v", text, got)
		}
	}
}

// The steps are driven one by one, so that each change falls between two polls.
func TestFollowThroughChanges(t *testing.T) {
	line := func(command string, age time.Duration) string {
		return fmt.Sprintf(`{"v":1,"ts":%q,"session":"s","type":"proposed","command":%q}`+"\n", time.Now().Add(-age).Format(time.RFC3339), command)
	}
	torn := line("torn", 0)
	path := logWith(t, line("expired", 1000*time.Hour)+line("earlier", 0)+torn[:20])
	add := func(text string) {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		must(t, err)
		_, err = f.WriteString(text)
		must(t, err)
		must(t, f.Close())
	}
	var out bytes.Buffer
	v := &viewer{Query: Query{JSON: true, Follow: true}, path: path, out: bufio.NewWriter(&out), notes: &out}
	defer func() { v.file.Close() }()
	expect := func(step, want string) {
		t.Helper()
		must(t, v.catchUp())
		if out.String() != want {
			t.Fatalf("%s: got\n%swant\n%s", step, &out, want)
		}
		out.Reset()
	}

	must(t, v.showPresent())
	expect("half a line", "")
	add(torn[20:])
	expect("its other half", torn)

	before, after := line("before", 0), line("after", 0)
	add(before)
	l, err := audit.Open(audit.Options{Path: path, RetainDays: 30})
	must(t, err)
	must(t, l.Close())
	add(after)
	expect("pruned", before+after)

	must(t, os.Truncate(path, 0))
	add(before)
	expect("emptied", before)

	must(t, os.Remove(path))
	expect("removed", "")
	add(after)
	expect("made again", after)
}

func TestFollowWaitsForTheLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data", "audit.jsonl")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r, w := io.Pipe()
	go func() {
		w.CloseWithError(Show(ctx, path, Query{Filter: Filter{Session: LastSession}, Last: All, JSON: true, Follow: true}, w, w))
	}()
	out := bufio.NewReader(r)
	expect := func(want string) {
		t.Helper()
		if line, err := out.ReadString('\n'); !strings.Contains(line, want) {
			t.Fatalf("got %q, %v; want %q", line, err, want)
		}
	}
	expect("waiting for the audit log")

	var sessions [2]*audit.Log
	for i := range sessions {
		var err error
		sessions[i], err = audit.Open(audit.Options{Path: path})
		must(t, err)
		defer sessions[i].Close()
	}
	for i := range 3 {
		must(t, sessions[i%2].Write(audit.Event{Type: audit.Proposed, Command: fmt.Sprint("step", i)}))
	}
	expect("step0")
	expect("step2")
	cancel()
	if rest, err := io.ReadAll(out); len(rest) > 0 || err != nil {
		t.Errorf("ended with %q, %v", rest, err)
	}
}

func BenchmarkShow100MB(b *testing.B) {
	own := strings.Join(slices.Delete(slices.Collect(strings.Lines(sample)), 4, 5), "")
	path := logWith(b, strings.Repeat(own, 100<<20/len(own)))
	for name, q := range map[string]Query{
		"last":    {Last: 20},
		"session": {Last: All, Filter: Filter{Session: "cc"}},
		"grep":    {Last: All, Filter: Filter{Grep: regexp.MustCompile("absent")}},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(b, Show(b.Context(), path, q, io.Discard, io.Discard))
			}
		})
	}
}
