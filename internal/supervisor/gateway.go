package supervisor

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/agent"
	"github.com/unixagent/ua/llm/gateway"
)

// readyForModel prepares the redactor for text that goes to one.
func (s *Session) readyForModel() {
	s.redactor.AddPrivateFiles(s.Config.Home)
	if s.DLP || s.Config.DLP.Enabled {
		s.redactor.SetPersonal(s.Config.DLP.Personal)
	}
}

func (s *Session) tokenBudget() int {
	if s.TokenBudget != nil {
		return *s.TokenBudget
	}
	return s.Config.LLM.TokenBudget
}

// startGateway returns nil if the run has none.
func (t *toolRun) startGateway() (_ agent.Front, err error) {
	s, c := t.s, t.s.Config
	if !s.DLP && !c.DLP.Enabled && s.tokenBudget() == 0 {
		return nil, nil
	}
	s.readyForModel()
	t.gateway, err = gateway.Start(gateway.Options{
		Redact: s.redactor.Redact, LogBodies: c.DLP.LogBodies, PassAttachments: c.DLP.Attachments == "pass",
		TokenBudget: int64(s.tokenBudget()), Spent: sync.OnceFunc(t.stopForBudget), ConfigFile: c.FileOfLimit("llm.token_budget"),
		Log: func(e audit.Event) error {
			e.Source = t.plan.Name
			return s.record(e)
		},
	})
	return t.gateway.Front, err
}

// stopForBudget gives the tool a moment to show the refusal, and another to end.
func (t *toolRun) stopForBudget() {
	t.spent.Store(true)
	time.AfterFunc(time.Second, func() { _ = t.first.Load().Signal(unix.SIGTERM) }) // it may have ended
	time.AfterFunc(time.Second+stopGrace, func() { _ = t.first.Load().Kill() })
}

// shortestKey tells a key from the word that a local server takes for one.
const shortestKey = 12

// withStandIns takes the keys out of the tool's environment, under whatever names they go.
func (t *toolRun) withStandIns(env []string) []string {
	for i, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if standIn := t.plan.KeyVariables[name]; standIn != "" {
			env[i] = name + "=" + standIn
		} else if standIn = t.plan.StandIns[value]; standIn != "" && len(value) >= shortestKey {
			env[i] = name + "=" + standIn
		}
	}
	return env
}

// closeGateway returns its line of the summary.
func (t *toolRun) closeGateway() string {
	requests, redactions, tokens := t.gateway.Close()
	line := fmt.Sprintf("model requests: %d, redactions: %d, tokens: %d; see `ua usage --session %s`", requests, redactions, tokens, t.s.log.Session())
	if requests == 0 {
		return "no request of " + t.plan.Name + " came to the model gateway; if it asked a model, that went unredacted and uncounted"
	} else if t.spent.Load() {
		return "stopped at the token budget; " + line
	}
	return line
}
