package supervisor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/approval"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/question"
)

// refusal says what was refused, by which rule, and how the user can allow it.
type refusal struct {
	status  int
	message string
	why     string // the same, for a caller that names the script itself
	quits   bool   // the user wants no more questions
	skips   bool   // only this command is left out
}

// errQuit is the answer to a question that does not otherwise refuse its command.
var errQuit = errors.New("the user quit")

func failure(err error) *refusal {
	if errors.Is(err, errQuit) {
		return &refusal{status: StatusRefused, message: "nothing more runs: " + err.Error(), quits: true}
	}
	return &refusal{status: StatusFailed, message: "nothing more runs: " + err.Error()}
}

// block refuses what no answer could approve.
func (r *run) block(text string, v guard.Verdict) *refusal {
	for _, c := range v.Commands {
		var why string
		switch {
		case c.Action == guard.Block:
			why = explainBlock(c)
		case r.w.exceedsCaller(c.Class):
			c.Rule = "nested-shell"
			c.Reason = fmt.Sprintf("it is %s, and this shell was started by a %s command", c.Class, r.w.caller.class)
			why = fmt.Sprintf("%s (rule %s). Run it directly instead.", c.Reason, c.Rule)
		default:
			continue
		}
		e := r.verdictEvent(audit.Blocked, text, v)
		e.Rule, e.Reason, e.Remedy = c.Rule, c.Reason, remedyIn(why)
		_ = r.w.s.record(e) // nothing runs either way
		return r.refuse("blocked", c.Text, why)
	}
	return nil
}

func explainBlock(c guard.Command) string {
	remedy := "To allow it, change that rule."
	if c.Class == guard.Denied && !strings.Contains(c.Rule, ":") { // a policy's rule is a file and a line
		remedy = "No setting allows it; if you mean it, run it yourself outside ua."
	} else if strings.HasSuffix(c.Reason, "does not list") {
		remedy = "To allow it, add a [[command]] rule for " + c.Program + " to that file."
	}
	return fmt.Sprintf("%s (rule %s). %s", c.Reason, c.Rule, remedy)
}

// exceedsCaller tells whether a class needs what a nested shell's grant lacks.
func (w *worker) exceedsCaller(class guard.Class) bool {
	if w.caller == nil || class == w.caller.class {
		return false
	}
	return w.caller.class == guard.ReadOnly || class == guard.Network
}

// deny refuses what was not approved.
func (r *run) deny(text string, v guard.Verdict, open []approval.Part, answer response) *refusal {
	method, why := r.w.s.whyNot(answer)
	e := r.verdictEvent(audit.Denied, text, v)
	e.Method, e.Reason = method, why
	part, explanation := text, "its batch was refused: "+why+"."
	if len(open) > 0 {
		p := slices.MaxFunc(open, func(a, b approval.Part) int { return int(a.Class) - int(b.Class) })
		e.Rule, e.Reason, e.Remedy = p.Rule, p.Reason+"; "+why, r.remedy(open, answer.id)
		part, explanation = p.Text, fmt.Sprintf("it is %s (%s; rule %s), and %s. %s", p.Class, p.Reason, p.Rule, why, e.Remedy)
	}
	_ = r.w.s.record(e) // nothing runs either way
	no := r.refuse("refused", part, explanation)
	no.quits = answer.Answer == question.Quit || method == "interrupted"
	return no
}

// whyNot returns the log's method and the reason for an answer that is no yes.
func (s *Session) whyNot(answer response) (method, why string) {
	switch {
	case errors.Is(answer.err, context.Canceled):
		method, why = "interrupted", "the question was interrupted"
	case errors.Is(answer.err, errNoTerminal):
		method, why = "no_terminal", "there is no terminal to ask on"
	case errors.As(answer.err, new(serverFailure)):
		method, why = "no_server", answer.err.Error()
	case answer.method == "server":
		method, why = "server", answer.by+" said no"
	case answer.err != nil:
		method, why = "no_terminal", "ua cannot ask: "+answer.err.Error()
	case answer.Answer == question.Silence:
		method, why = "timeout", fmt.Sprintf("nobody answered in %d seconds", s.Config.Approval.TimeoutSecs)
	case answer.Answer == question.Quit:
		method, why = "quit", "the user quit"
	default:
		method, why = "user", "the user said no"
	}
	return method, why
}

// remedy says what would let the open parts run.
func (r *run) remedy(open []approval.Part, id string) (remedy string) {
	if id != "" {
		remedy = fmt.Sprintf("Ask the user to run `ua approve %s` in a terminal, and then retry this exact command. ", id)
	}
	var classes []string
	for _, p := range open {
		switch {
		case len(p.Protected) > 0:
			return remedy + fmt.Sprintf("%s is protected: it takes a yes to a question that names it, or `%s`.", p.Protected[0], join([]string{"ua", "allow", "write", p.Protected[0]}))
		case r.w.s.needsProof(p.Class):
			return remedy + fmt.Sprintf("The policy's [proof] table demands %s for each yes to a %s command, so nothing allows it in advance.", r.w.s.Config.Proofs.For(p.Class), p.Class)
		case p.Outside && !p.ByPolicy: // a part of the command that has the rule
		case p.ByPolicy:
			return remedy + fmt.Sprintf("The rule at %s asks every time: answer on a terminal, or change the rule.", p.Rule)
		case !slices.Contains(classes, p.Class.String()):
			classes = append(classes, p.Class.String())
		}
	}
	list := strings.Join(classes, ",")
	return remedy + fmt.Sprintf("The user can allow it with `ua allow class %s`, --allow %s, UA_ALLOW=%s, or approval.allow in %s.", strings.Join(classes, "` and `ua allow class "), list, list, r.w.s.Config.File)
}

func (r *run) refuse(verb, part, why string) *refusal {
	no := &refusal{status: StatusRefused}
	no.message, _ = r.w.s.redactor.Redact(verb + " " + quote(part) + ": " + why)
	if strings.TrimSpace(part) != strings.TrimSpace(r.script) {
		why = "for " + quote(part) + ", " + why
	}
	no.why, _ = r.w.s.redactor.Redact(why)
	return no
}

// quote sets off a command within a message.
func quote(text string) string { return "`" + secrets.Shorten(strings.TrimSpace(text), 160) + "`" }
