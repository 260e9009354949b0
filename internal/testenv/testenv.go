// Package testenv lets a test say what it needs from the machine. What is
// missing skips the test for a developer and fails it in CI.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Skip ends a test that cannot run because something is missing.
func Skip(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("missing in CI: %s", missing)
	}
	t.Skipf("missing: %s", missing)
}

// Need ends the test unless every program is on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			Skip(t, name)
		}
	}
}
