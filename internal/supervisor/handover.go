package supervisor

import (
	"io"
	"os"
	"strings"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/shell"
)

// bashes are where real bash may be. PATH is no guide: ua itself may be on it under that name.
var bashes = []string{"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"}

// findBash returns "" if no script may be handed over.
func findBash(c *config.Config, files jail.Files) string {
	if !c.Shell.BashFallback {
		return ""
	}
	self, _ := os.Executable()
	for _, path := range bashes {
		if resolved, mode, _ := files.Stat(path); mode.IsRegular() && mode&0o111 != 0 && resolved != self {
			return path
		}
	}
	return ""
}

// judgeWhole judges a script that has not begun, as one for bash if it has a
// gap and bash is at hand.
func judgeWhole(script string, setup wire.Setup, f guard.Facts, files jail.Files, hasBash bool) (v guard.Verdict, toBash string, err error) {
	if v, err = guard.JudgeScript(script, f); v.Action == "" || !hasBash {
		return v, "", err
	}
	read := func(name string) (string, bool) {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = f.Home + "/" + rest
		}
		return readRegular(files, fspath.Join(f.Dir, name))
	}
	if toBash = shell.Gap(setup, script, read); toBash != "" {
		f.Unseen = true
		v, err = guard.JudgeScript(script, f)
	}
	return v, toBash, err
}

func readRegular(files jail.Files, path string) (string, bool) {
	if resolved, mode, exists := files.Stat(path); !exists || !mode.IsRegular() || fspath.Within(resolved, "/proc") {
		return "", false
	}
	f, err := files.Open(path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, wire.MaxScriptRead))
	return string(text), err == nil
}

// judgeHandOver judges the script that a shell is about to give to bash.
func (r *run) judgeHandOver(c *command, request wire.Request) (*command, guard.Verdict, error) {
	f := r.w.s.facts(place{dir: request.Dir, path: request.Path})
	f.Unseen = true
	v, err := guard.JudgeScript(request.Text, f)
	c.text, c.program, c.class, c.toBash = request.Text, r.w.s.bash(), v.Class, secrets.Shorten(request.Why, 200)
	if c.name = "bash"; v.Action == "" {
		return c, v, err
	}
	if c.toBash == "" {
		c.toBash = "a construct that the shell did not name"
	}
	if r.toBash == "" {
		// The question did not say that one grant would cover everything.
		r.mu.Lock()
		r.ledger.Forget()
		r.mu.Unlock()
	}
	return c, v, nil
}
