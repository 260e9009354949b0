package supervisor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/wire"
)

const maxShellrc = 1 << 20

// startUp runs the start-up file, if there is one, and returns the first order.
// Whatever the file does, the user gets a prompt.
func (c *console) startUp() (wire.Order, wire.Request) {
	path := filepath.Join(c.s.Config.ConfigDir, "shellrc")
	prompt := func(problem string) (wire.Order, wire.Request) {
		return wire.Order{Kind: wire.Prompt, Message: remark(path + ": " + problem)}, wire.Request{}
	}
	script, err := readShellrc(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return prompt("not run: " + err.Error())
	} else if strings.TrimSpace(script) == "" {
		return wire.Order{Kind: wire.Prompt}, wire.Request{}
	}
	// A question beforehand would come at every start, about the bodies of its
	// functions. With nothing approved, each command asks when it is reached.
	if _, err := syntax.NewParser().Parse(strings.NewReader(script), ""); err != nil {
		return prompt("not run: cannot parse it: " + err.Error())
	}
	p := c.w.judge(c.w.newRun(script, "shellrc", 0))
	if p.refusal == nil {
		p.refusal = p.run.approve(script, p.run.verdict, "step")
	}
	if p.refusal != nil {
		return prompt(p.refusal.message)
	}
	p.run.register()
	report, _ := p.run.execute()
	switch {
	case report.Op == wire.Done:
		return wire.Order{Kind: wire.Prompt}, report
	case report.Signal == int(unix.SIGHUP):
		return wire.Order{}, report
	}
	if err := c.replace(); err != nil {
		say(c.s.remarks, err.Error())
		return wire.Order{}, wire.Request{Op: wire.Exited, Status: StatusFailed}
	}
	return prompt(fmt.Sprintf("it ended the shell with status %d, so this shell has started without it", report.Status))
}

// readShellrc returns the file's text as the shell needs it, however an editor
// has saved it.
func readShellrc(path string) (string, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxShellrc+1))
	text := string(data)
	switch {
	case err != nil:
		return "", err
	case len(text) > maxShellrc:
		return "", errors.New("it is larger than 1 MB")
	case strings.Contains(text, "\x00"):
		return "", errors.New("it holds NUL bytes; save it as UTF-8")
	case !strings.Contains(text, "\n"):
		return strings.ReplaceAll(text, "\r", "\n"), nil
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}
