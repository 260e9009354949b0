package main

import (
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

func timed(env []string, words ...string) timing {
	started := time.Now()
	out, _, err := output(env, words...)
	t := timing{Out: out, Took: time.Since(started)}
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
		if err := json.NewEncoder(os.Stdout).Encode(timed(os.Environ(), os.Getenv("SHELL"), "-c", script)); err != nil {
			return err
		}
	}
}

// underRun starts a tool under `ua run`, whose calls are the shell's runs.
func underRun(env []string, ua string) (_ shell, stop func() error, err error) {
	self, err := os.Executable()
	if err != nil {
		return shell{}, nil, err
	}
	cmd := exec.Command(ua, "run", "--", self, toolArgument)
	cmd.Env = env
	to, inErr := cmd.StdinPipe()
	from, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return shell{}, nil, err
	}
	timings := json.NewDecoder(from)
	run := func(script string) (t timing) {
		if err := errors.Join(json.NewEncoder(to).Encode(script), timings.Decode(&t)); err != nil {
			t.Error = err.Error()
		}
		return t
	}
	return shell{"ua run", run}, func() error { return errors.Join(to.Close(), cmd.Wait()) }, nil
}
