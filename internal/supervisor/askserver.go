package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/inbox"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/serveapi"
)

// serverFailure is a question that a server has not taken, or has lost.
type serverFailure struct{ error }

// forServer returns a question as a server gets it, with the proof that the policy demands.
func (s *Session) forServer(query inbox.Query) serveapi.Question {
	host, _ := os.Hostname() // it is only shown
	q := serveapi.Question{Host: host, Source: query.Source, Session: s.log.Session(), Workspace: s.workspace, Dir: query.Question.Dir, TimeoutSecs: s.Config.Approval.TimeoutSecs}
	for _, item := range query.Question.Items {
		sent := serveapi.Item{Script: item.Script, Class: item.Verdict.Class, Reason: item.Verdict.Reason, Notes: slices.Clone(item.Notes)}
		for _, c := range item.Verdict.Commands {
			if c.Action != guard.Run {
				sent.Commands = append(sent.Commands, serveapi.Command{Command: c.Text, Class: c.Class, Reason: c.Reason, Destinations: slices.Clone(c.Destinations)})
			}
		}
		q.Items = append(q.Items, sent)
	}
	q.Proof = s.Config.Proofs.For(q.Classes()...)
	return q
}

// findAnswer takes a stored one, or else asks on the terminal, or else in `ua approve` or at this user's `ua serve`.
// A server in the config is the only one who is asked, and so is this user's for a proof that only it can check.
func (s *Session) findAnswer(ctx context.Context, in inbox.Inbox, q question.Question, query inbox.Query) (r response) {
	sent := s.forServer(query)
	if s.Config.Approval.Server != "" || sent.Proof > approval.Sum {
		client, err := s.approvalServer(sent.Proof)
		if err != nil {
			return response{err: serverFailure{err}}
		}
		return s.askServer(ctx, client, sent, true)
	}
	if sent.Proof == approval.Sum {
		q.Sum, q.Lasting, q.OffersUndoable = true, false, false
		query.Question.Sum, query.Question.Lasting, query.Question.OffersUndoable = true, false, false
	}
	if scope := in.Use(query); scope == inbox.Once || scope != "" && !q.Sum {
		return response{Answer: question.Yes, method: "stored_" + string(scope)}
	}
	if r = s.askOnTerminal(ctx, q); errors.Is(r.err, errNoTerminal) || errors.Is(r.err, question.ErrBackground) {
		if client, runs := serveapi.Local(s.Config.DataDir); runs && !in.Heard() {
			return s.askServer(ctx, client, sent, false)
		}
		r = s.askElsewhere(ctx, in, query, r.err)
	}
	if q.Sum && r.Answer == question.Yes {
		r.method = "sum"
	}
	return r
}

func (s *Session) approvalServer(proof approval.Proof) (serveapi.Client, error) {
	if s.Config.Approval.Server != "" {
		return serveapi.Configured(s.Config)
	} else if client, runs := serveapi.Local(s.Config.DataDir); runs {
		return client, nil
	}
	return serveapi.Client{}, fmt.Errorf("the policy demands the proof %s, which only a server can check: start `ua serve`, or set approval.server", proof)
}

func (s *Session) askServer(ctx context.Context, client serveapi.Client, q serveapi.Question, tells bool) response {
	scripts := secrets.Shorten(q.Scripts(), maxLogged)
	status, err := client.Ask(ctx, q, func() {
		if tells && s.terminal != nil && s.toolJail == nil {
			say(s.terminal.Output(os.Stderr), "waiting for an answer at "+client.URL)
		}
	})
	switch {
	case errors.Is(err, context.Canceled):
		return response{err: context.Canceled}
	case err != nil:
		return response{err: serverFailure{fmt.Errorf("the approval server %s gave no yes: %w", client.URL, err)}}
	case status.State != serveapi.Approved && status.State != serveapi.Denied:
		return response{}
	}
	r := response{Answer: question.Skip, method: "server", by: cmp.Or(status.Name, status.Approver)}
	if s.record(audit.Event{
		Type: audit.Answered, Source: q.Source, Command: scripts, Dir: q.Dir, Address: client.URL,
		Question: status.ID, Verdict: status.State, Approver: status.Approver, ApproverName: status.Name, Proof: status.Proof.String(),
	}) == nil && status.State == serveapi.Approved {
		r.Answer = question.Yes
	}
	return r
}

// needsProof tells a class that nothing approves in advance.
func (s *Session) needsProof(class guard.Class) bool {
	return s.Config.Proofs.For(class) != approval.NoProof
}
