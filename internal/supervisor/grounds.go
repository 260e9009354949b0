package supervisor

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/allowance"
	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/internal/gitconfig"
	"github.com/unixagent/ua/internal/putback"
	"github.com/unixagent/ua/internal/survey"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/jail"
)

// grounds is what a supervisor knows of its workspace. All of it can change while the jail runs.
type grounds struct {
	host    jail.Files
	dir     string // in ua's data, for the survey and the journals
	store   allowance.Store
	allowed atomic.Pointer[allowance.List]

	mu      sync.Mutex
	survey  *survey.Survey // nil if there is nothing to look after
	fresh   bool           // it was refreshed for the script that comes next
	whole   bool           // that refresh got through
	secret  []string
	visible []string
	learnt  map[string]string // the secrets' texts, as the redactor knows them

	undo  *undo.Store
	edits atomic.Pointer[undo.Recorder] // an agent tool's own
	// unrecorded is the last script of which the store knows that it has no journal.
	unrecorded atomic.Pointer[run]

	watches  []*watch
	journal  *putback.Journal
	gitlinks map[string]gitlinks // by work tree
	tooMany  sync.Once           // repositories
	userGit  func() gitconfig.Config
}

// openGrounds runs while the keeper starts.
func (s *Session) openGrounds() (err error) {
	g := &s.grounds
	g.dir, g.store = s.surveyDir(), allowance.StoreOf(s.Config.DataDir, s.owner())
	g.undo = UndoStore(s.Config, s.workspace)
	g.learnt, g.gitlinks, g.userGit = map[string]string{}, map[string]gitlinks{}, sync.OnceValue(s.userGitConfig)
	list, err := g.store.Load()
	if g.allowed.Store(&list); err != nil || s.workspace == "" || s.mode() == jail.Off {
		return err
	}
	if g.host, err = jail.HostFiles(); err != nil {
		return err
	}
	for _, journal := range putback.Journals(g.dir) {
		inherit(journal, false)
	}
	home, _, _ := g.host.Stat(s.Config.Home)
	if g.survey, err = survey.Open(s.workspace, surveyFile(g.dir), s.workspace == home); err != nil {
		return err
	}
	s.resurvey(startBudget)
	g.fresh = true
	return nil
}

func (s *Session) surveyDir() string {
	return filepath.Join(s.Config.DataDir, "surveys", datafile.Name(s.workspace))
}

func surveyFile(dir string) string { return filepath.Join(dir, "index") }

func (s *Session) allowances() allowance.List { return *s.grounds.allowed.Load() }

func (s *Session) allowedPaths() jail.Allowed { return pathsOf(s.allowances()) }

func pathsOf(l allowance.List) jail.Allowed {
	return jail.Allowed{Read: l.Of(allowance.Read), Write: l.Of(allowance.Write)}
}

func (s *Session) allowedClasses() (classes []guard.Class) {
	for _, name := range s.allowances().Of(allowance.Class) {
		if class := guard.Denied; class.UnmarshalText([]byte(name)) == nil && class != guard.Denied {
			classes = append(classes, class)
		}
	}
	return classes
}

// jails returns the commands' and, under `ua run`, the tool's.
func (s *Session) jails() []*jail.Jail {
	if s.toolJail != nil {
		return []*jail.Jail{s.jail(), s.toolJail}
	}
	return []*jail.Jail{s.jail()}
}

// followAllowances applies what `ua allow` has changed. The caller holds the grounds.
func (s *Session) followAllowances() error {
	g := &s.grounds
	list, err := g.store.Load()
	before := s.allowances()
	if err != nil || slices.Equal(list, before) {
		return err
	}
	if now, old := pathsOf(list), pathsOf(before); !slices.Equal(now.Read, old.Read) || !slices.Equal(now.Write, old.Write) {
		for _, j := range s.jails() {
			later, err := j.Reshape(now)
			if revoked := slices.ContainsFunc(before, func(a allowance.Allowance) bool { return !slices.Contains(list, a) }); err != nil && revoked {
				return err
			} else if err != nil {
				say(s.remarks, "what was allowed counts only from ua's next start: "+err.Error())
			}
			if len(later) > 0 && j != s.toolJail { // a tool has the screen
				say(s.remarks, "the jail shows "+join(later)+" only from ua's next start, once all calls and jobs have ended (`ua jobs stop --all`)")
			}
		}
	}
	g.allowed.Store(&list)
	return s.hideSecrets(s.jails()...)
}

// beforeScript catches up with what the host has done.
func (s *Session) beforeScript() error {
	g := &s.grounds
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.survey == nil {
		return s.followAllowances()
	}
	s.tellUntold()
	s.recoverUndo()
	s.foretellRejections()
	if !g.fresh {
		s.resurvey(scriptBudget)
	}
	g.fresh = false
	return cmp.Or(s.followAllowances(), s.hideSecrets(s.jails()...))
}

// beforeCommand does so as far as it costs next to nothing.
func (s *Session) beforeCommand(dir string, args []string) error {
	g := &s.grounds
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := cmp.Or(s.followAllowances(), s.jail().HideAgain()); err != nil || g.survey == nil || !s.lookForSecrets(dir, args) {
		return err
	}
	return s.hideSecrets(s.jails()...)
}

// forTool catches up between calls, since a tool's own reads come unannounced.
// Commands are left alone: a long build may be using a key that it has just made.
func (s *Session) forTool() {
	g := &s.grounds
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.survey != nil {
		s.resurvey(scriptBudget)
	}
	_, _, _, _ = s.followAllowances(), s.hideSecrets(s.toolJail), s.toolJail.HideAgain(), s.jail().HideAgain() // the next call reports a failure
}
