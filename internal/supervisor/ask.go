package supervisor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/internal/inbox"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/wire"
)

var errNoTerminal = errors.New("no terminal")

// asker lets one question be open at a time, and a signal withdraw it.
type asker struct {
	// remote asks on the terminal of a thin client, if that has one.
	remote func(context.Context, question.Question) response
	// summon calls for the user when nobody listens. It is given the command.
	summon func(command string)
	agent  int // the process for whose life an approval can last; 0 for the parent

	turn    sync.Mutex
	granted []inbox.Key // through the inbox, so far

	floor sync.Mutex  // see takeFloor
	files []inbox.Key // granted, for file rules; the floor guards it

	mu       sync.Mutex
	withdraw context.CancelFunc
}

type response struct {
	question.Answer
	edited []string
	err    error  // nobody could be asked
	method string // for the log, unless the answer was a key press
	by     string // who has answered at a server
	id     string // under which the user can still approve it
}

// terms are what an approval is bound to, beside its question and the shell's environment.
type terms struct {
	open   []approval.Part
	within string   // the script, for a question in mid-run
	env    []string // what that has changed
	// credential is what the question offers. A lasting yes is to that, whatever the command.
	credential string
}

// ask finds the answer to a question. The caller holds the turn.
func (w *worker) ask(ctx context.Context, q question.Question, t terms) (r response) {
	s := w.s
	q.Timeout = time.Duration(s.Config.Approval.TimeoutSecs) * time.Second
	q.OffersUndoable = s.offersUndoable(t.open)
	query, in := w.query(q, t), inbox.In(s.Config.DataDir)
	ctx, yield := s.asker.takeFloor(ctx)
	defer yield()
	if q.Remote = t.credential != ""; q.Remote {
		q.Lasting = true
	}
	r = s.findAnswer(ctx, in, q, query)
	if q.OffersUndoable {
		s.settleOffer(&r)
	}
	if q.Remote && (r.Answer == question.ThisRun || r.Answer == question.Always) {
		if err := in.Keep(query, r.Answer); err != nil {
			say(s.remarks, "the answer counts only once: "+err.Error())
		}
		r.Answer = question.Yes
	}
	if r.Answer == question.Yes && w.setup.Kind == wire.OneScript {
		s.asker.granted = append(s.asker.granted, query.Key)
	}
	return r
}

func (s *Session) askOnTerminal(ctx context.Context, q question.Question) (r response) {
	if s.asker.remote != nil {
		return s.asker.remote(ctx, q)
	} else if s.terminal == nil {
		return response{err: errNoTerminal}
	}
	// The relay holds back what the jail writes to its pty. What goes down a
	// pipe could reach the terminal through the program at the other end.
	if s.pipedOut {
		defer s.jail().Freeze()()
	}
	r.Answer, r.edited, r.err = question.Ask(ctx, s.terminal, q)
	return r
}

// askElsewhere fails with cause if nobody listens, or if the inbox cannot be written.
func (s *Session) askElsewhere(ctx context.Context, in inbox.Inbox, q inbox.Query, cause error) response {
	reply, err := in.Ask(ctx, q, func() {
		if s.asker.summon != nil {
			s.asker.summon(q.Command)
		}
	})
	switch {
	case errors.Is(err, inbox.ErrUnheard):
		return response{err: cause, id: q.Key.ID()}
	case errors.Is(err, context.Canceled):
		return response{err: err}
	case err != nil || reply.Answer == question.Edit && len(reply.Edited) != len(q.Question.Items):
		return response{err: cause}
	case reply.Answer == question.Silence:
		return response{id: q.Key.ID()}
	case reply.Answer == question.ThisRun || reply.Answer == question.Always: // the inbox keeps those
		reply.Answer = question.Yes
	}
	return response{Answer: reply.Answer, edited: reply.Edited}
}

// query is a question as the inbox takes it.
func (w *worker) query(q question.Question, t terms) inbox.Query {
	s := w.s
	var scripts []string
	for _, item := range q.Items {
		scripts = append(scripts, item.Script)
	}
	bound := []any{s.workspace, q.Dir, scripts, t.within, w.setup.Params, w.setup.Options, w.lastingEnviron(t.env, strings.Join(scripts, " ")+" "+t.within)}
	q.Lasting = true
	for _, p := range t.open {
		bound = append(bound, p.Text, p.Class.String(), p.Protected, p.Targets, p.Destinations)
		q.Lasting = q.Lasting && p.Class != guard.Privileged && !p.ByPolicy && len(p.Protected) == 0
	}
	command, _ := s.redactor.Redact(strings.Join(scripts, "\n"))
	var subject inbox.Key
	if t.credential != "" {
		bound, subject = append(bound, t.credential), inbox.KeyOf(s.workspace, t.credential)
	}
	agent := cmp.Or(s.asker.agent, os.Getppid())
	if w.setup.Kind != wire.OneScript && !s.served {
		agent = os.Getpid()
	}
	return inbox.Query{
		Subject: subject, About: t.credential,
		Key: inbox.KeyOf(bound...), Source: w.source, Workspace: s.workspace, Run: inbox.RunOf(agent),
		Question: q, Command: command, Earlier: s.asker.granted,
	}
}

// passing are the variables that differ from one call, run or window to the
// next, and that tell a program nothing about what to do. One that a script names counts anyway.
var passing = strings.Fields(`_ PWD OLDPWD SHLVL COLUMNS LINES TERM TERM_* COLORTERM WINDOWID TMUX TMUX_PANE STY WINDOW GPG_TTY
	SSH_CLIENT SSH_CONNECTION SSH_TTY XDG_SESSION_* INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID TRACEPARENT
	KITTY_* WEZTERM_* ALACRITTY_* KONSOLE_* GNOME_TERMINAL_* ZELLIJ* WT_SESSION VSCODE_IPC_* VSCODE_GIT_IPC_HANDLE STARSHIP_SESSION_KEY
	CLAUDE_* CODEX_* GEMINI_CLI* OPENCODE_PID PI_SESSION*`)

// lastingEnviron returns the environment as far as an approval is bound to it.
func (w *worker) lastingEnviron(changed []string, script string) (env []string) {
	for _, variable := range slices.Concat(slices.Sorted(slices.Values(w.setup.Env)), []string{"PATH=" + w.place.path}, slices.Sorted(slices.Values(changed))) {
		name, value, _ := strings.Cut(variable, "=")
		if name == "PATH" { // tools add directories of one run, which the jail does not show
			variable = strings.Join(slices.DeleteFunc(filepath.SplitList(value), func(dir string) bool {
				_, _, exists := w.s.jail().Files().Stat(dir)
				return filepath.IsAbs(dir) && !exists
			}), ":")
		}
		if !matchesAny(passing, name) || matchesAny([]string{"*_HOME", "*_PROJECT_DIR", "*_CONFIG_DIR"}, name) || strings.Contains(script, "$"+name) || strings.Contains(script, "${"+name) {
			env = append(env, variable)
		}
	}
	return env
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok })
}

// cancel withdraws the open question, if there is one.
func (a *asker) cancel() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.withdraw != nil {
		a.withdraw()
	}
}
