package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"
)

// toolArgument makes this program the agent tool of a `ua run`.
const toolArgument = "-as-tool"

// timing is one script's output, and how long its shell took.
type timing struct {
	Out   string
	Took  time.Duration
	Error string
}

// timed runs a program in a place, or with none as this process is.
func timed(p place, words ...string) timing {
	cmd := exec.Command(words[0], words[1:]...)
	if p != (place{}) {
		cmd.Env, cmd.Err = p.env(), cmp.Or(cmd.Err, os.Chdir(p.workspace)) // a bare call takes its caller's directory for the workspace
	}
	started := time.Now()
	out, err := cmd.CombinedOutput()
	t := timing{Out: string(out), Took: time.Since(started)}
	if err != nil {
		t.Error = err.Error()
	}
	return t
}

// beTool gives each script on its input to its shell, as an agent tool does.
func beTool() error {
	for scripts := json.NewDecoder(os.Stdin); ; {
		var script string
		if err := scripts.Decode(&script); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := json.NewEncoder(os.Stdout).Encode(timed(place{}, os.Getenv("SHELL"), "-c", script)); err != nil {
			return err
		}
	}
}

// underRun starts a tool under `ua run`, whose calls are the shell's runs.
func underRun(p place, ua string) (_ shell, pid int, stop func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return shell{}, 0, nil, err
	}
	cmd := exec.Command(ua, "run", "--", self, toolArgument)
	cmd.Dir, cmd.Env = p.workspace, p.env()
	to, inErr := cmd.StdinPipe()
	from, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return shell{}, 0, nil, err
	}
	timings := json.NewDecoder(from)
	run := func(script string) (t timing) {
		if err := errors.Join(json.NewEncoder(to).Encode(script), timings.Decode(&t)); err != nil {
			t.Error = err.Error()
		}
		return t
	}
	return shell{"ua run", run}, cmd.Process.Pid, func() error { return errors.Join(to.Close(), cmd.Wait()) }, nil
}
