// Package companion finds and starts the program that has the libraries which ua is too often started to link.
package companion

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/kernel"
)

// Install is the command that installs ua with its companion.
const Install = "CGO_ENABLED=0 go install -tags urfave_cli_no_docs . ./cmd/..."

// Beside returns its path for ua at self. It is never looked for on PATH.
func Beside(self string) string { return filepath.Join(filepath.Dir(self), "ua-companion") }

// Find fails with the remedy if it is not installed.
func Find() (string, error) {
	self, err := kernel.Executable()
	if err != nil {
		return "", err
	} else if _, err := os.Stat(Beside(self)); err != nil {
		return "", fmt.Errorf("that needs %s, which is missing; in a clone, `%s` installs it beside ua", Beside(self), Install)
	}
	return Beside(self), nil
}

// Background prepares a job that outlives its caller, and finds its settings with Settings.
// An SDK may run a program, so its PATH has nothing of the workspace.
func Background(job string, settings any, workspace string) (*exec.Cmd, error) {
	path, err := Find()
	if err != nil {
		return nil, err
	}
	input, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	search := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		resolved, _ := filepath.EvalSymlinks(dir)
		return !filepath.IsAbs(dir) || workspace != "" && (fspath.Within(dir, workspace) || fspath.Within(resolved, workspace))
	})
	// What ua's own caller has left open must not stay so for as long as the job.
	_ = kernel.CloseInheritedOnExec()
	return &exec.Cmd{
		Path: path, Args: []string{path, job}, Dir: "/",
		Env:         environ.Set(environ.Set(os.Environ(), "PATH", strings.Join(search, ":")), settingsVariable, string(input)),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, nil
}

// settingsVariable is in the place of an argument, which other users could see.
const settingsVariable = "UA_COMPANION_SETTINGS"

// Settings reads what Background was given.
func Settings(into any) error {
	if json.Unmarshal([]byte(os.Getenv(settingsVariable)), into) != nil {
		return errors.New("only ua starts this job")
	}
	return nil
}
