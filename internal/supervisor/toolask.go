package supervisor

import (
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/inbox"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/terminal"
)

// classesAtLaunch returns what the user has chosen to run unasked in this
// workspace, and asks if there is a terminal and no choice yet. A launch that
// names its own classes gets just those.
func (s *Session) classesAtLaunch() ([]guard.Class, error) {
	if len(s.Allow) > 0 || s.workspace == "" {
		return nil, nil
	}
	in := inbox.In(s.Config.DataDir)
	classes, err := in.Classes(s.workspace)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
	case !term.IsTerminal(0) || !s.terminal.InForeground() || len(s.Config.Approval.Allow) > 0 || s.Config.Approval.Default != "auto":
		return nil, nil
	default:
		if classes, err = question.AskClasses(s.terminal, s.workspace); err == nil {
			err = in.SetClasses(s.workspace, classes)
		}
	}
	if err == nil && (len(classes) > 0 || term.IsTerminal(0)) {
		say(s.remarks, fmt.Sprintf("unasked in this workspace: %s; to choose again, `ua approve --revoke %s`", inbox.Unasked(classes), inbox.LaunchKey(s.workspace).ID()))
	}
	return classes, err
}

// summon calls for the user: with a popup under tmux, which it waits for, and
// elsewhere with the bell and a notification.
func (t *toolRun) summon(command string) {
	t.summoning.Lock()
	defer t.summoning.Unlock()
	const rest = 5 * time.Second
	if t.openPopup() || time.Since(t.summoned) < rest {
		return
	}
	t.summoned = time.Now()
	t.s.terminal.Ring()
	body := html.EscapeString(terminal.Escape(secrets.Shorten(command, 200)))
	t.startOnHost("notify-send", "--app-name=ua", "--", t.plan.Name+" needs an approval: run ua approve", strings.ReplaceAll(body, `\`, `\\`))
}

// openPopup tells whether somebody listens afterwards.
func (t *toolRun) openPopup() bool {
	in := inbox.In(t.s.Config.DataDir)
	self, err := os.Executable()
	if in.Heard() || err != nil || os.Getenv("TMUX") == "" {
		return in.Heard()
	}
	args := []string{"display-popup", "-E", "-w", "90%", "-h", "70%"}
	if pane := os.Getenv("TMUX_PANE"); pane != "" {
		args = append(args, "-t", pane)
	}
	// The popup gets the environment of tmux's server, and not ours.
	ended := t.startOnHost("tmux", append(args, "/usr/bin/env", "HOME="+t.s.Config.Home, "XDG_DATA_HOME="+filepath.Dir(t.s.Config.DataDir),
		"XDG_CONFIG_HOME="+filepath.Dir(t.s.Config.ConfigDir), self, "approve", "--popup")...)
	for patience := time.After(3 * time.Second); !in.Heard(); {
		select {
		case <-ended:
			return false
		case <-patience:
			return false
		case <-time.After(inbox.Tick / 5):
		}
	}
	return true
}

// startOnHost starts a program, unless it is missing or a jail could have made it.
func (t *toolRun) startOnHost(name string, args ...string) (ended chan struct{}) {
	ended = make(chan struct{})
	cmd := exec.Command(name, args...)
	cmd.Dir = "/"
	if t.s.jail().Exposes(cmd.Path) || t.jail.Exposes(cmd.Path) || cmd.Start() != nil {
		close(ended)
		return ended
	}
	go func() {
		_ = cmd.Wait() // the refusal reaches the user by way of the model too
		close(ended)
	}()
	return ended
}
