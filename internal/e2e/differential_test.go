package e2e

import (
	"flag"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/unixagent/ua/internal/shellgen"
	"github.com/unixagent/ua/internal/testenv"
)

var (
	scriptCount = flag.Uint64("scripts", 300, "how many generated scripts to compare with bash")
	firstSeed   = flag.Uint64("seed", 1, "the seed of the first generated script")
)

const maxMismatches = 15

func TestGeneratedScriptsMatchBash(t *testing.T) {
	testenv.Need(t, "bash")
	// Shrinking has a home of its own, so that its hand-overs are not counted.
	m, shrinker := newMachine(t, allowAll), newSerialMachine(t, allowAll)
	var taken, ran, mismatches atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for mismatches.Load() < maxMismatches {
				i := taken.Add(1) - 1
				if i >= *scriptCount {
					return
				}
				ran.Add(1)
				seed := *firstSeed + i
				if c := m.compare(shellgen.Generate(seed)); c.differs() && mismatches.Add(1) <= maxMismatches {
					c = shrinker.shrink(c)
					t.Errorf("seed %d:\n%s%s", seed, c.script, sideBySide(c.ua, c.bash))
				}
			}
		})
	}
	workers.Wait()

	handedOver := uint64(len(m.logged("handover")))
	t.Logf("%d of %d scripts ran: %d differed, %d were handed over", ran.Load(), *scriptCount, mismatches.Load(), handedOver)
	if handedOver*2 > ran.Load() {
		t.Error("more than half of the scripts were handed over, and so did not test the interpreter")
	}
}

type comparison struct {
	script   shellgen.Script
	ua, bash result
}

func (c comparison) differs() bool {
	return c.ua.stdout != c.bash.stdout || c.ua.status != c.bash.status || c.ua.status == unfinished
}

func (m *machine) compare(script shellgen.Script) comparison {
	text := script.String()
	return comparison{script, m.runAfresh(filepath.Join(binDir, "ua"), "sh", "-c", text), m.runAfresh("bash", "-c", text)}
}

// shrink returns the comparison for the smallest script found that still differs.
func (m *machine) shrink(c comparison) comparison {
	if c.ua.status == unfinished {
		return c // each step would wait out the time limit
	}
	c.script.Shrink(func(smaller shellgen.Script) bool {
		tried := m.compare(smaller)
		// Dropping a definition brings errors of its own, which would hide the first difference.
		broken := c.bash.stderr == "" && tried.bash.stderr != "" || strings.Contains(tried.bash.stdout, "command not found")
		if broken || !tried.differs() {
			return false
		}
		c = tried
		return true
	})
	return c
}
