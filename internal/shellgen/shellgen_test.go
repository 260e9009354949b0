package shellgen

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

func TestSeedDecidesTheScript(t *testing.T) {
	seen := map[Script]bool{}
	for seed := range uint64(500) {
		script := Generate(seed)
		if script != Generate(seed) {
			t.Fatalf("seed %d gave two scripts", seed)
		}
		if seen[script] {
			t.Fatalf("seed %d repeats an earlier script", seed)
		}
		seen[script] = true
	}
}

func checkSyntax(t *testing.T, seed uint64, script Script) {
	t.Helper()
	out, err := exec.Command("bash", "-O", "extglob", "-n", "-c", script.String()).CombinedOutput()
	if err != nil || len(out) > 0 {
		t.Fatalf("seed %d: %v\n%s\n%s", seed, err, out, script)
	}
}

func TestBashAcceptsTheScripts(t *testing.T) {
	testenv.Need(t, "bash")
	for seed := range uint64(300) {
		checkSyntax(t, seed, Generate(seed))
	}
}

func TestShrinkingKeepsTheSyntax(t *testing.T) {
	testenv.Need(t, "bash")
	for seed := range uint64(20) {
		Generate(seed).Shrink(func(smaller Script) bool {
			checkSyntax(t, seed, smaller)
			return strings.Contains(smaller.String(), "status")
		})
	}
}

func TestShrinkingKeepsOnlyWhatFails(t *testing.T) {
	marked := strings.NewReplacer("<", begin, ">", end).Replace("<a\n><if b; then <c; ><bad; >else <d; >fi\n><e\n>")
	got := Script{marked}.Shrink(func(s Script) bool { return strings.Contains(s.String(), "bad") })
	if want := "if b; then bad; else :; fi\n"; got.String() != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
