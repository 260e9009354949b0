package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var keyA, keyB = Key("a key that is long enough for a test"), Key("another key that is long enough too")

func keyed(path string, keys ...Key) Options {
	return Options{Path: path, Keys: func() ([]Key, error) { return keys, nil }}
}

func chained(t testing.TB, path string, n int) {
	l := open(t, keyed(path, keyA))
	for i := range n {
		write(t, l, fmt.Sprint("command ", i))
	}
}

// verdict is the first fault as KIND@LINE, or "ok".
func verdict(t testing.TB, c Check) string {
	t.Helper()
	if c.Keys == nil {
		c.Keys = []Key{keyA}
	}
	report, err := Verify(c)
	if must(t, err); len(report.Faults) == 0 {
		return "ok"
	}
	return fmt.Sprint(report.Faults[0].Kind, "@", report.Faults[0].Line)
}

func expect(t testing.TB, what, path, want string) {
	t.Helper()
	if got := verdict(t, Check{Path: path}); got != want {
		t.Errorf("%s: got %s, want %s", what, got, want)
	}
}

func edit(t testing.TB, path string, change func(lines []string) []string) {
	must(t, os.WriteFile(path, []byte(strings.Join(change(slices.Collect(strings.Lines(contents(t, path)))), "")), 0o600))
}

func TestVerifyNamesTheFirstBadLine(t *testing.T) {
	other := tempLog(t)
	chained(t, other, 6)
	foreign := slices.Collect(strings.Lines(contents(t, other)))
	insert := func(at int, line string) func([]string) []string {
		return func(l []string) []string { return slices.Insert(l, at, line) }
	}
	for name, c := range map[string]struct {
		change     func(lines []string) []string
		now, later string // before and after another write
	}{
		"nothing":           {func(l []string) []string { return l }, "ok", "ok"},
		"edited":            {func(l []string) []string { l[2] = strings.Replace(l[2], "command 2", "command 7", 1); return l }, "edited@3", ""},
		"removed":           {func(l []string) []string { return slices.Delete(l, 2, 3) }, "removed@3", ""},
		"swapped":           {func(l []string) []string { l[2], l[3] = l[3], l[2]; return l }, "removed@3", ""},
		"copied":            {func(l []string) []string { return slices.Insert(l, 3, l[1]) }, "reordered@4", ""},
		"from another log":  {func(l []string) []string { l[2] = foreign[2]; return l }, "removed@3", ""},
		"added":             {insert(2, aged(0, "x")), "added@3", ""},
		"added first":       {insert(0, aged(0, "x")), "edited@1", ""},
		"added last":        {insert(6, aged(0, "x")), "added@7", ""},
		"added unended":     {insert(6, strings.TrimSpace(aged(0, "x"))), "added@7", ""},
		"added piece":       {insert(2, "{\"v\":1\n"), "added@3", ""},
		"blank":             {insert(2, "\n"), "added@3", ""},
		"saved with CRLF":   {func(l []string) []string { return []string{strings.ReplaceAll(strings.Join(l, ""), "\n", "\r\n")} }, "added@1", ""},
		"head cut":          {func(l []string) []string { return l[2:] }, "head_cut@1", ""},
		"tail cut":          {func(l []string) []string { return l[:4] }, "tail_cut@5", "removed@5"},
		"cut within a line": {func(l []string) []string { l[5] = l[5][:40]; return l }, "tail_cut@7", "removed@7"},
		"emptied":           {func([]string) []string { return nil }, "tail_cut@1", "head_cut@1"},
		"another chain":     {func([]string) []string { return foreign }, "anchor@6", "removed@7"},
	} {
		path := tempLog(t)
		chained(t, path, 6)
		edit(t, path, c.change)
		expect(t, name, path, c.now)
		if chained(t, path, 1); c.later == "" {
			c.later = c.now
		}
		expect(t, name+", and then a write", path, c.later)
	}
}

func TestEveryByteCounts(t *testing.T) {
	path := tempLog(t)
	must(t, os.WriteFile(path, []byte(aged(1, "old")), 0o600))
	chained(t, path, 2)
	for _, file := range []string{path, path + AnchorSuffix} {
		text := contents(t, file)
		for i := range len(strings.TrimSpace(text)) {
			must(t, os.WriteFile(file, []byte(text[:i]+string(text[i]^1)+text[i+1:]), 0o600))
			if verdict(t, Check{Path: path}) == "ok" {
				t.Errorf("byte %d of %s changed unnoticed", i, file)
			}
		}
		must(t, os.WriteFile(file, []byte(text), 0o600))
	}
}

func TestACutCannotBeHiddenThroughTheAnchor(t *testing.T) {
	for name, replace := range map[string]func(path string, lines []string) error{
		"removed": func(path string, _ []string) error { return os.Remove(path + AnchorSuffix) },
		"a line":  func(path string, l []string) error { return os.WriteFile(path+AnchorSuffix, []byte(l[2]), 0o600) },
		"forged": func(path string, l []string) error {
			a := newAnchor()
			s, _ := unseal([]byte(l[2]))
			a.Seq, a.Link = s.seq, s.link()
			return (&chain{path: path, keys: newKeyring([]Key{keyB})}).store(a)
		},
	} {
		path := tempLog(t)
		chained(t, path, 6)
		edit(t, path, func(l []string) []string { must(t, replace(path, l)); return l[:3] })
		expect(t, name, path, "anchor@4")
		chained(t, path, 1)
		expect(t, name+", and then a write", path, "anchor@4")
	}
}

func TestARollbackShowsAgainstAHeadThatWasKept(t *testing.T) {
	path := tempLog(t)
	chained(t, path, 2)
	log, anchor := contents(t, path), contents(t, path+AnchorSuffix)
	chained(t, path, 2)
	report, err := Verify(Check{Path: path, Keys: []Key{keyA}})
	must(t, err)
	before := verdict(t, Check{Path: path, Expect: report.Head})
	must(t, os.WriteFile(path, []byte(log), 0o600))
	must(t, os.WriteFile(path+AnchorSuffix, []byte(anchor), 0o600))
	if after := verdict(t, Check{Path: path, Expect: report.Head}); before != "ok" || after != "unexpected@3" {
		t.Errorf("got %s, then %s", before, after)
	}
}

func TestAKillAtAnyByteLeavesAWholeChain(t *testing.T) {
	for _, earlier := range []int{0, 2} {
		path := tempLog(t)
		must(t, os.WriteFile(path, []byte(aged(1, "old")+`{"v":1,"torn`), 0o600))
		chained(t, path, earlier)
		l := open(t, keyed(path, keyA))
		size := stat(t, path).Size()
		_, _, err := l.chain.resume(l.file.f, size)
		must(t, err)
		anchor := contents(t, path+AnchorSuffix)
		must(t, l.append([]Event{{Type: Proposed, Command: "é {}"}, {Type: Approved}}))
		whole := contents(t, path)
		for end := int(size); end <= len(whole); end++ {
			must(t, os.WriteFile(path, []byte(whole[:end]), 0o600))
			must(t, os.WriteFile(path+AnchorSuffix, []byte(anchor), 0o600))
			expect(t, fmt.Sprint("killed at ", end), path, "ok")
			next := open(t, keyed(path, keyA))
			write(t, next, "next")
			must(t, next.Close())
			expect(t, fmt.Sprint("a write after a kill at ", end), path, "ok")
		}
	}
}

func TestTheChainHoldsUnderParallelWritersAndKills(t *testing.T) {
	if path, ok := inChild(); ok {
		l := open(t, keyed(path, keyA))
		for range 2000 {
			write(t, l, strings.Repeat("x", rand.N(20_000)))
		}
		return
	}
	path := tempLog(t)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 8 {
				cmd := child(t, path)
				if cmd.Start() == nil {
					time.Sleep(rand.N(60 * time.Millisecond))
					_, _ = cmd.Process.Kill(), cmd.Wait()
				}
				expect(t, "meanwhile", path, "ok")
			}
		})
	}
	writers.Wait()
	chained(t, path, 1)
	if report, _ := Verify(Check{Path: path, Keys: []Key{keyA}}); len(report.Faults) > 0 || report.Chained < 2 {
		t.Errorf("got %+v", report)
	}
}

// pruneAt prunes as if it were later by the retention, less a moment.
func pruneAt(t *testing.T, path string, cutoff time.Time, keys ...Key) {
	l := open(t, keyed(path, keys...))
	must(t, prune(&l.file, l.chain, cutoff, time.Now()))
}

func TestPruningKeepsTheChain(t *testing.T) {
	path := tempLog(t)
	must(t, os.WriteFile(path, []byte(aged(1, "old")), 0o600))
	chained(t, path, 3)
	cutoff := time.Now()
	edit(t, path, func(l []string) []string { return append(l, `{"v":1,"torn`) })
	chained(t, path, 3)
	unpruned := contents(t, path)
	pruneAt(t, path, cutoff, keyA)
	pruned := contents(t, path)
	if strings.Count(pruned, "\n") != 4 {
		t.Fatalf("left: %s", pruned)
	}
	expect(t, "pruned", path, "ok")
	edit(t, path, func(l []string) []string { return l[2:] })
	expect(t, "and cut", path, "head_cut@1")
	must(t, os.WriteFile(path, []byte(unpruned), 0o600))
	expect(t, "killed before the rename", path, "ok")
	pruneAt(t, path, time.Now(), keyA)
	expect(t, "all expired", path, "ok")
	chained(t, path, 1)
	if expect(t, "and then a write", path, "ok"); !strings.Contains(contents(t, path), `"seq":7,`) {
		t.Errorf("left: %s", contents(t, path))
	}
}

func TestAForgedDateGetsNothingPrunedUnnoticed(t *testing.T) {
	for key, want := range map[string]string{keyA.ID(): "edited@1", keyB.ID(): "head_cut@1"} {
		path, year := tempLog(t), fmt.Sprintf(`"ts":"%d`, time.Now().UTC().Year())
		chained(t, path, 3)
		edit(t, path, func(l []string) []string {
			l[0] = strings.NewReplacer(year, `"ts":"1999`, keyA.ID(), key).Replace(l[0])
			return l
		})
		pruneAt(t, path, time.Now().Add(-day), keyA)
		expect(t, key, path, want)
	}
}

func TestKeysRotateUnderRunningWriters(t *testing.T) {
	path, ring := tempLog(t), []Key{keyA}
	follows, stuck := open(t, Options{Path: path, Keys: func() ([]Key, error) { return ring, nil }}), open(t, keyed(path, keyA))
	write(t, follows, "before")
	ring = []Key{keyB, keyA}
	for _, l := range []*Log{open(t, keyed(path, ring...)), follows, stuck, follows} {
		write(t, l, "after")
	}
	got := fmt.Sprint(verdict(t, Check{Path: path, Keys: ring}), " ", verdict(t, Check{Path: path, Keys: ring[:1]}), " ", strings.Count(contents(t, path), `,"key":"`+keyB.ID()))
	if got != "ok unknown_key@1 3" {
		t.Errorf("got %s", got)
	}
}

func TestALogThatWasMovedAwayIsVerifiedWithTheNext(t *testing.T) {
	path := tempLog(t)
	chained(t, path, 2)
	must(t, os.Rename(path, path+".1"))
	chained(t, path, 2)
	if expect(t, "alone", path, "head_cut@1"); verdict(t, Check{Path: path, Earlier: []string{path + ".1"}}) != "ok" {
		t.Error("the two do not verify")
	}
	cutoff := time.Now()
	chained(t, path, 2)
	pruneAt(t, path, cutoff, keyA)
	if got := verdict(t, Check{Path: path, Earlier: []string{path + ".1"}}); got != "ok" {
		t.Errorf("with expired lines between them: %s", got)
	}
	edit(t, path, func(l []string) []string { return l[1:] })
	if got := verdict(t, Check{Path: path, Earlier: []string{path + ".1"}}); got != "removed@1" {
		t.Errorf("and one more gone: %s", got)
	}
}

func TestAStoredChainStaysReadable(t *testing.T) {
	path := tempLog(t)
	for _, suffix := range []string{"", AnchorSuffix} {
		must(t, os.WriteFile(path+suffix, []byte(contents(t, "testdata/v1.jsonl"+suffix)), 0o600))
	}
	chained(t, path, 1)
	if report, _ := Verify(Check{Path: path, Keys: []Key{keyA}}); len(report.Faults) > 0 || report.Chained != 3 || report.Unchained != 1 {
		t.Errorf("got %+v", report)
	}
}

// BenchmarkMillionLines compares with an empty log, and with sha256sum.
func BenchmarkMillionLines(b *testing.B) {
	long, empty := open(b, keyed(tempLog(b), keyA)), open(b, keyed(tempLog(b), keyA))
	e := Event{Type: Executed, Source: "shell", Command: "go test ./...", RiskLevel: "build_test", Program: "/usr/local/go/bin/go", Dir: "/home/me/app"}
	for range 1000 {
		must(b, long.append(slices.Repeat([]Event{e}, 1000)))
	}
	timed := func(do func()) time.Duration {
		started := time.Now()
		do()
		return time.Since(started)
	}
	b.Run("verify", func(b *testing.B) {
		var ours, theirs time.Duration
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for b.Loop() {
			ours += timed(func() { expect(b, "the log", long.file.path, "ok") })
			theirs += timed(func() { must(b, exec.Command("sha256sum", long.file.path).Run()) })
		}
		runtime.ReadMemStats(&after)
		b.ReportMetric(float64(ours)/float64(theirs), "times-sha256sum")
		b.ReportMetric(ours.Seconds()/float64(b.N), "s")
		b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/1e6/float64(b.N), "MB-allocated")
	})
	b.Run("append", func(b *testing.B) {
		var spent [2]time.Duration
		for b.Loop() {
			for i, l := range []*Log{long, empty} {
				spent[i] += timed(func() { must(b, l.Write(e)) })
			}
		}
		b.ReportMetric(float64(spent[0])/float64(spent[1]), "times-empty")
		b.ReportMetric(float64(spent[0].Microseconds())/float64(b.N), "µs")
	})
}
