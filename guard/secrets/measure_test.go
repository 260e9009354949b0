package secrets

import (
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

var showHits = flag.Bool("hits", false, "print what is redacted in the standard library")

// eachStdlibFile visits the Go files under GOROOT/src/dir, test data apart.
func eachStdlibFile(t testing.TB, dir string, visit func(path, text string)) {
	t.Helper()
	testenv.Need(t, "go")
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	src := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
	err = fs.WalkDir(src, dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.Name() == "testdata":
			return fs.SkipDir
		case d.IsDir() || !strings.HasSuffix(path, ".go"):
			return nil
		}
		data, err := fs.ReadFile(src, path)
		visit(path, string(data))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Every redaction counts as false here, although the tests of crypto and net
// hold private keys and URLs with passwords.
func TestFalsePositivesInStdlib(t *testing.T) {
	if testing.Short() {
		t.Skip("reads the whole standard library")
	}
	var r Redactor
	var lines, hits, hitsInTests, linesHit int
	byKind := map[string]int{}
	eachStdlibFile(t, ".", func(path, text string) {
		lines += strings.Count(text, "\n")
		for _, s := range r.find(nil, text, 0, 0) {
			hits++
			linesHit += 1 + strings.Count(text[s.start:s.end], "\n")
			byKind[s.kind]++
			if strings.HasSuffix(path, "_test.go") {
				hitsInTests++
			}
			if *showHits {
				t.Logf("%s %s %q %q", s.kind, path, text[max(0, s.start-24):s.start], text[s.start:min(s.end, s.start+70)])
			}
		}
	})
	t.Logf("%d redactions (%d in tests) cover %d of %d lines: %v", hits, hitsInTests, linesHit, lines, byKind)
	if lines < 1_000_000 || hits*10_000 >= lines {
		t.Error("want a million lines or more, and under 1 redaction in 10,000")
	}
}

func TestRecallOfRandomStrings(t *testing.T) {
	const samples = 5000
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name, alphabet  string
		length, percent int
	}{
		{"base62", base62, 32, 93},
		{"base62", base62, 40, 96},
		{"base62", base62, 64, 99},
		{"base64", base62 + "+/", 40, 94},
		{"base64", base62 + "+/", 64, 97},
		{"base64url", base62 + "-_", 43, 95},
	} {
		found := 0
		for range samples {
			if _, kinds := new(Redactor).Redact(randomString(rng, c.alphabet, c.length)); len(kinds) > 0 {
				found++
			}
		}
		t.Logf("%s, %d characters: %.1f%%", c.name, c.length, 100*float64(found)/samples)
		if found*100 < c.percent*samples {
			t.Errorf("want at least %d%%", c.percent)
		}
	}
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func BenchmarkRedact(b *testing.B) {
	var source strings.Builder
	eachStdlibFile(b, "net", func(_, text string) { source.WriteString(text) })
	rng := rand.New(rand.NewPCG(1, 2))
	taught := new(Redactor)
	for range 100 {
		taught.Add("test", randomString(rng, base62, 40))
	}
	for _, c := range []struct {
		name string
		r    *Redactor
		text string
	}{
		{"source", new(Redactor), source.String()},
		{"source_100_known", taught, source.String()},
		{"command", taught, "git log --oneline | head -3 && go test ./..."},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(c.text)))
			start := cpuSeconds(b)
			for b.Loop() {
				c.r.Redact(c.text)
			}
			// This figure holds on a busy machine too.
			b.ReportMetric(float64(b.N*len(c.text))/1e6/(cpuSeconds(b)-start), "MB/cpu-s")
		})
	}
}

// A piece repeated makes a detector that rescans show up as a collapse in speed.
func BenchmarkRepeatedPieces(b *testing.B) {
	for i, piece := range append(pieces(), "token=", "a-----BEGIN CERTIFICATE-----\n", "[REDACTED:secret]", "a://b:c@") {
		text := strings.Repeat(piece, 1<<20/len(piece))
		b.Run(strconv.Itoa(i), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				new(Redactor).Redact(text)
			}
		})
	}
}

func BenchmarkFilterEnv(b *testing.B) {
	environ := append(ordinaryEnv(), "GITHUB_TOKEN="+fake("ghp"+"_", 36), "DB_PASSWORD="+fake("", 16))
	for b.Loop() {
		FilterEnv(environ, EnvRules{})
	}
}

func BenchmarkNewRedactor(b *testing.B) {
	key := fake("", 40)
	for b.Loop() {
		new(Redactor).Add("api_key", key)
	}
}

// The tests of mail and certificates are full of addresses, so here they count as test data.
func TestFalsePositivesWithPersonalData(t *testing.T) {
	if testing.Short() {
		t.Skip("reads the whole standard library")
	}
	r := withPersonal()
	var lines, hits [2]int
	byKind := [2]map[string]int{{}, {}}
	eachStdlibFile(t, ".", func(path, text string) {
		isTest := strings.Count(path, "_test.go")
		lines[isTest] += strings.Count(text, "\n")
		for _, s := range r.find(nil, text, 0, 0) {
			hits[isTest]++
			if byKind[isTest][s.kind]++; *showHits {
				t.Logf("%s %s %q %q", s.kind, path, text[max(0, s.start-24):s.start], text[s.start:min(s.end, s.start+70)])
			}
		}
	})
	t.Logf("code: %d redactions in %d lines: %v; tests: %d in %d: %v", hits[0], lines[0], byKind[0], hits[1], lines[1], byKind[1])
	if lines[0] < 1_000_000 || hits[0]*10_000 >= lines[0] {
		t.Error("want a million lines or more, and under 1 redaction in 10,000")
	}
}
