package audit

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFirstStartPrunes(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	foreign := func(days time.Duration) string {
		return `{"type": "executed", "ts": "` + time.Now().Add(-days*day).Format(time.RFC3339) + `"}` + "\n"
	}
	var before, want string
	for _, line := range []struct {
		text string
		keep bool
	}{
		{aged(1, "a recent head says nothing about an unknown log"), true},
		{aged(30.1, "just expired"), false},
		{aged(29.9, "nearly expired"), true},
		{"not JSON\n", true},
		{"\n", true},
		{`{"v":1,"ts":"yesterday"}` + "\n", true},
		{`{"type":"undated"}` + "\n", true},
		{foreign(40), false},
		{foreign(2), true},
		{aged(40, long), false},
		{aged(2, long), true},
		{long + "\n", true},
		{aged(40, "torn")[:60] + "\n", false},
		{aged(-400, "from a wrong clock"), true},
		{aged(40, "unended")[:60], true},
	} {
		before += line.text
		if line.keep {
			want += line.text
		}
	}
	path := tempLog(t)
	must(t, os.WriteFile(path, []byte(before), 0o644))
	open(t, Options{Path: path, RetainDays: 30})
	if got := contents(t, path); got != want {
		t.Errorf("log holds\n%s", strings.ReplaceAll(got, long, "…"))
	}
	if mode := stat(t, path).Mode().Perm(); mode != 0o600 {
		t.Errorf("mode is %o", mode)
	}
}

func TestNothingToPrune(t *testing.T) {
	for _, days := range []int{0, -1, 500, math.MaxInt} {
		path, line := tempLog(t), aged(400, "old")
		must(t, os.WriteFile(path, []byte(line), 0o600))
		before := stat(t, path)
		open(t, Options{Path: path, RetainDays: days})
		if contents(t, path) != line || !os.SameFile(before, stat(t, path)) {
			t.Errorf("RetainDays %d rewrote the log", days)
		}
	}
}

func TestWhenAPruneIsDue(t *testing.T) {
	for _, c := range []struct {
		name, head string
		sinceLast  time.Duration
		unfinished bool
		due        bool
	}{
		{"recent head", aged(29, ""), 20 * day, false, false},
		{"head within the slack", aged(30.5, ""), 20 * day, false, false},
		{"head past the slack", aged(31.5, ""), day, false, true},
		{"retention just shortened", aged(60, ""), 0, false, true},
		{"old head behind damage", "damage\n" + aged(60, ""), 0, false, true},
		{"just failed", aged(60, ""), time.Minute, true, false},
		{"failed a while ago", aged(60, ""), 2 * time.Hour, true, true},
		{"failed before the clock went back", aged(60, ""), -9 * day, true, true},
		{"undated head, today", strings.Repeat("?\n", 9000), time.Hour, false, false},
		{"undated head, next day", strings.Repeat("?\n", 9000), 25 * time.Hour, false, true},
		{"head from the future, next day", aged(-400, ""), 25 * time.Hour, false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			path, last := tempLog(t), time.Now().Add(-c.sinceLast)
			must(t, os.WriteFile(path, []byte(c.head+aged(90, "expired")), 0o600))
			must(t, os.WriteFile(path+stampSuffix, nil, 0o600))
			must(t, os.Chtimes(path+stampSuffix, last, last))
			if c.unfinished {
				must(t, os.WriteFile(path+copySuffix, []byte("half a copy"), 0o600))
			}
			open(t, Options{Path: path, RetainDays: 30})
			text := contents(t, path)
			if pruned := !strings.Contains(text, "expired"); pruned != c.due || strings.Contains(text, "half") {
				t.Errorf("pruned = %v, want %v; log begins %.200q", pruned, c.due, text)
			}
		})
	}
}

func TestFailedPruneLosesNothing(t *testing.T) {
	path := tempLog(t)
	must(t, os.WriteFile(path, []byte(aged(40, "old")+aged(1, "recent")), 0o600))
	must(t, os.MkdirAll(path+copySuffix+"/in the way", 0o700))
	write(t, open(t, Options{Path: path, RetainDays: 30}), "new")
	if got := commands(t, path); !slices.Equal(got, []string{"old", "recent", "new"}) {
		t.Errorf("log holds %q", got)
	}
}

func TestWriterOutlivesAPruneThroughALink(t *testing.T) {
	path, link := tempLog(t), tempLog(t)
	must(t, os.WriteFile(path, []byte(aged(40, "old")), 0o600))
	must(t, os.Symlink(path, link))
	early := open(t, Options{Path: path})
	write(t, early, "before")
	write(t, open(t, Options{Path: link, RetainDays: 30}), "pruner")
	write(t, early, "after")
	if got := commands(t, path); !slices.Equal(got, []string{"before", "pruner", "after"}) {
		t.Errorf("log holds %q", got)
	}
}

func BenchmarkPrune1GB(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		path := tempLog(b)
		grow(b, path, 40, 32)
		grow(b, path, 1, 992)
		b.StartTimer()
		open(b, Options{Path: path, RetainDays: 30})
	}
}
