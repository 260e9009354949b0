package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// dial serves a ua that was started in the tool's jail.
func (t *toolRun) dial(c jail.Caller) (*os.File, error) {
	conn, peer, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	hi, ahead := t.foresee(c)
	go func() {
		defer conn.Close()
		if ahead != nil || receive(conn, &hi) == nil && hi.Wants == toCall {
			t.serve(conn, c.PID, hi, ahead)
		} else if hi.Wants == toFront {
			t.frontMCP(conn, hi)
		}
	}()
	// A client that is spared its start-up cannot pass signals on meanwhile, which a trap would notice.
	if ahead != nil && !strings.Contains(hi.Text, "trap") {
		const shortCall = 15 * time.Millisecond
		select {
		case status := <-ahead.exited:
			peer.Close()
			return nil, jail.Finished(status)
		case <-time.After(shortCall):
		}
	}
	return peer, nil
}

// beginning is a call's start, as taken from its client before that could send it.
type beginning struct {
	start   clientSays
	streams []*os.File
	exited  chan int // has the status, if the client need do no more than exit with it
}

// foresee reads a plain `-c SCRIPT` with no terminal from a client that is
// still starting up. For anything else it returns nil, and the client must speak.
func (t *toolRun) foresee(c jail.Caller) (hi hello, _ *beginning) {
	args := procList(c.PID, "cmdline")
	if len(args) != 3 || !jail.IsShell(filepath.Base(args[0])) || args[1] != "-c" && args[1] != "-lc" || strings.IndexAny(args[2], "-+") == 0 {
		return hello{}, nil
	}
	hi = hello{Wants: toCall, Name: args[0], Text: args[2], Login: args[1] == "-lc", Env: procList(c.PID, "environ")}
	b := &beginning{exited: make(chan int, 1), start: clientSays{Op: begin, Setup: wire.Setup{Name: args[0], Login: hi.Login, Umask: c.Umask}}}
	var err error
	if hi.Dir, err = kernel.DirOf(c.PID); err != nil || strings.HasSuffix(hi.Dir, " (deleted)") {
		return hello{}, nil
	}
	if spelled := environ.Get(hi.Env, "PWD"); spelled != hi.Dir && filepath.IsAbs(spelled) {
		if resolved, _, _ := t.jail.Files().Stat(spelled); resolved == hi.Dir {
			hi.Dir = spelled
		}
	}
	for fd := range 3 {
		stream, err := c.Take(fd)
		if b.streams = append(b.streams, stream); err != nil || term.IsTerminal(int(stream.Fd())) {
			wire.CloseAll(b.streams)
			return hello{}, nil
		}
	}
	return hi, b
}

// procList reads a process's arguments or environment.
func procList(pid int, name string) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	if len(text) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

func (t *toolRun) serve(conn *wire.Conn, pid int, hi hello, ahead *beginning) {
	helper, err := t.isHelper(pid, hi), errors.Join(t.jail.HideAgain(), t.s.jail().HideAgain())
	if hi.Misuse != "" {
		err = errors.New(hi.Misuse)
	}
	if ahead != nil && (helper || err != nil) {
		wire.CloseAll(ahead.streams)
	}
	switch {
	case helper:
		t.sendAway(conn, pid)
	case err != nil:
		turnAway(conn, err)
	default:
		t.shells.Add(1)
		s := t.hub.session(t.s.Options, hi.Dir, t.callEnviron(hi.Env))
		s.asker.agent, s.asker.summon = os.Getpid(), t.summon
		t.hub.serve(&guest{s: s, conn: conn, ahead: ahead}, hi, t.plan.Name, nil)
	}
}

// callEnviron takes the tool's keys, and what was set for it, out of a call's environment.
func (t *toolRun) callEnviron(env []string) []string {
	env = slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return matchesAny(slices.Concat(t.plan.Keys, t.s.Config.Run.KeepEnv), name) && !matchesAny(t.s.Config.Env.Allow, name)
	})
	search := slices.DeleteFunc(filepath.SplitList(environ.Get(env, "PATH")), func(dir string) bool { return dir == filepath.Dir(t.shell) })
	for _, variable := range t.plan.Env {
		name, _, _ := strings.Cut(variable, "=")
		if i := slices.Index(env, variable); i >= 0 {
			env = slices.Delete(env, i, i+1)
			if own := environ.Get(t.s.env, name); own != "" {
				env = append(env, name+"="+own)
			}
		}
	}
	if len(search) == 0 {
		return env
	}
	return environ.Set(env, "PATH", strings.Join(search, ":"))
}
