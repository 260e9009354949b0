// Package supervisor is the part of ua that stays outside the jail. It judges
// what a worker asks, puts the questions, hands out grants and writes the log.
// It trusts the config and its own flags. It treats every field that a worker
// sends as hostile, and sees the jail's files only through the jail's root.
package supervisor

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/auditlog"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/environ"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// StatusRefused and StatusFailed are ua's own exit statuses.
const (
	StatusFailed  = 125
	StatusRefused = 126
)

// Options are what the user started ua with.
type Options struct {
	Config      *config.Config
	Workspace   string // as named by the user, or empty
	Allow       []guard.Class
	Read        []string
	Write       []string
	Host        bool
	Explain     bool // trace the paths that commands name
	NoUndo      bool
	Publish     []config.PublishedPort
	DLP         bool // whatever the config says
	TokenBudget *int // likewise, if it is set
	// Bare marks a `ua -c` from an agent tool, which passes files through /tmp
	// and whose own directory decides the workspace.
	Bare bool
	// Login marks a user's login shell, which has to start in their home.
	Login bool

	programs []string // to show beside the usual ones
	server   *server  // if the session is an MCP server's
	within   *Session // a `ua run`, whose log and redactor it shares
}

// common is what all calls under one supervisor share.
type common struct {
	redactor *secrets.Redactor
	log      *audit.Log
	current  atomic.Pointer[jail.Jail] // replaced when a model's shell is restarted
	tally    *tally                    // nil unless a summary is wanted
	changed  *changed                  // likewise
	network  network
	grounds  grounds
	limited  limited
	toolJail *jail.Jail // under `ua run`

	weaker   sync.Once
	findBash sync.Once
	bashPath string
}

// Session is one call of ua: its settings, a terminal if there is one, and a
// log and a jail, which may be shared.
type Session struct {
	Options
	*common
	dir         string
	workspace   string
	env         []string // for the jail
	trusted     *trusted
	unpublished []string // notices
	// served tells that the call is a thin client's, in a shared jail.
	served bool
	guest  *guest // if served
	reader bool   // its one script only reads

	terminal *terminal.Terminal
	relay    *terminal.Relay

	// remarks is where the shell's own messages go, so that ours fall in line.
	remarks io.Writer
	// pipedOut tells that output may reach the terminal by way of another program.
	pipedOut bool
	// diverted are the pipes to other terminals, which copying serves.
	diverted []*os.File
	copying  sync.WaitGroup
	asker    asker
	heard    overheard
	// drainErrors ends the copying of a lone shell's standard error.
	drainErrors func()

	mu      sync.Mutex
	workers map[*worker]bool
	logErr  error
	judged  bool // a script was proposed, and the tally has not counted it yet
}

// Open prepares a session. Nothing runs unless its log can be written.
func Open(o Options) (*Session, error) {
	if o.Bare {
		o.programs = callersBinary()
	}
	s, err := open(o, os.Environ(), locate)
	if err == nil {
		s.terminal = terminal.Open()
	}
	return s, err
}

func open(o Options, env []string, locate func(Options) (dir, workspace string, err error)) (_ *Session, err error) {
	s := &Session{Options: o, common: &common{}, workers: map[*worker]bool{}}
	// First, so that the keeper starts up while the rest is prepared.
	if err = s.startJail(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.jail().Close()
		}
	}()
	if s.dir, s.workspace, err = locate(o); err != nil {
		return nil, err
	}
	if s.Config, err = o.Config.ForProject(s.workspace); err != nil {
		return nil, err
	}
	if s.mode() != modeOf(o.Config) { // the project asks for more
		s.jail().Close()
		if err = s.startJail(); err != nil {
			return nil, err
		}
	}
	if s.redactor = new(secrets.Redactor); s.within != nil {
		s.redactor, s.log, s.tally, s.changed = s.within.redactor, s.within.log, s.within.tally, s.within.changed
	}
	s.env, _ = s.redactor.FilterEnv(env, s.Config.Env)
	s.trust(env)
	if err = s.openGrounds(); err != nil {
		return nil, err
	}
	if s.log == nil {
		s.log, err = s.logSettings().Open(s.redactor.Redact)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Session) logSettings() auditlog.Settings {
	settings := auditlog.Of(s.Config)
	settings.Workspace = s.workspace
	return settings
}

func (s *Session) startJail() error {
	j, err := jail.Start(s.mode())
	if err == nil {
		s.current.Store(j)
	}
	return err
}

func (s *Session) jail() *jail.Jail { return s.current.Load() }

func (s *Session) bash() string {
	s.findBash.Do(func() { s.bashPath = findBash(s.Config, s.jail().Files()) })
	return s.bashPath
}

func (s *Session) mode() jail.Mode { return modeOf(s.Config) }

func modeOf(c *config.Config) jail.Mode {
	if !c.Sandbox.Enabled {
		return jail.Off
	} else if !c.Sandbox.AllowWeaker && c.Sandbox.Mode != string(jail.Off) {
		return jail.Whole
	}
	return jail.Mode(c.Sandbox.Mode)
}

// Close ends everything in the jail and gives the terminal back.
func (s *Session) Close() error {
	s.closeJail()
	s.closeGrounds()
	s.network.close()
	if s.closeStreams(); s.within != nil {
		return s.logFailure()
	}
	s.changed.summarise(os.Stderr, s)
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.logErr, s.log.Close())
}

func (s *Session) closeJail() {
	s.jail().Close()
	s.closeWorkers()
}

func (s *Session) closeWorkers() {
	s.mu.Lock()
	workers := s.workers
	s.workers = map[*worker]bool{}
	s.mu.Unlock()
	for w := range workers {
		w.close()
	}
}

// record writes to the log. After one failure nothing more may run.
func (s *Session) record(e audit.Event) error {
	err := s.log.Write(e)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.count(s, e)
	s.logErr = cmp.Or(s.logErr, err)
	return s.logErr
}

func (s *Session) logFailure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logErr
}

// startShell builds the jail and starts a shell in it.
func (s *Session) startShell(setup wire.Setup, streams [3]*os.File, source string) (*worker, error) {
	if s.jail().Layers().Seatbelt() {
		s.lookAhead()
	}
	conn, err := s.jail().Build(s.spec(), streams)
	if err != nil {
		return nil, err
	}
	s.jail().JudgeFiles(s.strayJudge())
	if s.remarks = streams[2]; !s.jail().Layers().Namespaces {
		s.redactor.AddPrivateFiles(s.Config.Home) // nothing hides them, and their text could reach the log
	}
	// A lone bare call only reads, and must leave the ports to a jail that has a server.
	if !s.Bare && source != "doctor" {
		s.network.publishing.Do(func() { s.unpublished = s.publish() })
	}
	return s.startWorker(conn, setup, source)
}

// startWorker tells a worker that waits on conn what shell to be.
func (s *Session) startWorker(conn *wire.Conn, setup wire.Setup, source string, streams ...*os.File) (*worker, error) {
	setup.Env, setup.Dir = s.jail().Environ(s.env), s.dir
	if agent := environ.Get(s.trusted.user.Env, "SSH_AUTH_SOCK"); slices.Contains(s.expand(s.Config.Sandbox.UnixSockets), agent) {
		setup.Env = environ.Set(setup.Env, "SSH_AUTH_SOCK", agent)
	}
	w := s.newWorker(conn, source, nil)
	w.place = place{dir: s.dir, path: environ.Get(setup.Env, "PATH")}
	w.setup, setup.Jailed = setup, s.mode() != jail.Off
	setup.Self, _ = kernel.Executable() // the jail has found it
	setup.Granted = s.jail().Granted()
	setup.TellReads = s.jail().Layers().OnHost() || setup.Kind != wire.OneScript && !s.jail().Layers().Namespaces
	go w.listen()
	return w, conn.Send(wire.Order{Kind: wire.Start, Setup: setup}, streams...)
}

// say prints one of ua's own lines.
func say(w io.Writer, text string) { fmt.Fprintln(w, remark(text)) }

func remark(text string) string { return "ua: " + terminal.Escape(text) }
