package logview

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/unixagent/ua/audit"
	"github.com/unixagent/ua/internal/terminal"
)

const (
	shortSession = 8  // characters of a session's identifier that are shown
	factsWidth   = 38 // the column between time and command
	indent       = "                    "
)

// A story words events for people. It remembers the heading that it printed
// last, so as not to repeat what that says.
type story struct {
	zone *time.Location

	begun                        bool
	session, date, workspace, in string
}

// tell returns the lines for one event. The command comes last on its line, so
// that its text cannot pass for one of the facts.
func (s *story) tell(e *audit.Event) []byte {
	var text []byte
	add := func(format string, args ...any) {
		line := strings.TrimRight(fmt.Sprintf(format, args...), " ")
		text = append(append(text, terminal.Escape(line)...), '\n')
	}

	date, clock := "undated", "--:--:--"
	if !e.Time.IsZero() {
		t := e.Time.In(s.zone)
		date, clock = t.Format(time.DateOnly), t.Format(time.TimeOnly)
	}
	if !s.begun || e.Session != s.session || date != s.date || e.Workspace != "" && e.Workspace != s.workspace {
		if s.begun {
			add("")
		}
		s.begun, s.session, s.date, s.workspace, s.in = true, e.Session, date, e.Workspace, e.Workspace
		add("%s  session %.*s  %s", date, shortSession, e.Session, e.Workspace)
	}

	command := e.Command
	if command == "" && len(e.Commands) == 1 {
		command = e.Commands[0]
	} else if command == "" && len(e.Commands) == 0 {
		command = e.Program
	}
	if command != "" {
		command = "$ " + command
	}
	add("%s  %-*s  %s", clock, factsWidth, fmt.Sprintf("%-9s %s", e.Type, strings.Join(facts(e), ", ")), command)

	if e.Dir != "" && e.Dir != s.in {
		s.in = e.Dir
		add(indent+"in %s", e.Dir)
	}
	if len(e.Commands) > 1 && (e.Type == audit.Proposed || e.Command == "") {
		for i, part := range e.Commands {
			class := ""
			if i < len(e.RiskLevels) {
				class = e.RiskLevels[i]
			}
			add(indent+"- %-*s    $ %s", factsWidth-14, class, part)
		}
	}
	if e.Field != "" {
		add(indent+"field: %s", e.Field)
	}
	if e.Type == audit.MCPCall && e.Body != "" {
		add(indent+"with: %.200s", e.Body)
	}
	if e.Reason != "" {
		add(indent+"why: %s", e.Reason)
	}
	if e.Rule != "" {
		add(indent+"rule: %s", e.Rule)
	}
	return text
}

func facts(e *audit.Event) []string {
	var list []string
	add := func(present bool, fact string) {
		if present {
			list = append(list, fact)
		}
	}
	if e.ExitCode != nil {
		add(e.Program == "", "script")
		list = append(list, fmt.Sprintf("exit %d", *e.ExitCode))
	} else {
		add(e.RiskLevel != "" && e.Type != audit.Spawned, e.RiskLevel)
	}
	if e.DurationMS != nil {
		list = append(list, (time.Duration(*e.DurationMS) * time.Millisecond).String())
	}
	add(e.Kind != "" && (e.Kind != "network" || e.Host == ""), e.Kind)
	add(e.Host != "" && e.Port == 0, "on "+e.Host)
	add(e.Host != "" && e.Port != 0, net.JoinHostPort(e.Host, strconv.Itoa(e.Port)))
	add(e.Parent != "", "by "+filepath.Base(e.Parent))
	add(e.Target != "", "to "+e.Target)
	add(e.Verdict != "", e.Verdict)
	if e.BytesSent != nil && e.BytesReceived != nil {
		list = append(list, fmt.Sprintf("%d bytes sent, %d received", *e.BytesSent, *e.BytesReceived))
	}
	add(e.Approver != "", "by "+cmp.Or(e.ApproverName, e.Approver))
	add(e.Proof != "" && e.Proof != "none", "with "+e.Proof)
	add(e.Model != "", e.Model)
	add(e.Status != 0, fmt.Sprint("status ", e.Status))
	add(e.Redactions > 0, fmt.Sprint(e.Redactions, " redacted"))
	add(e.InputTokens+e.OutputTokens > 0, fmt.Sprintf("%d tokens in, %d out", e.InputTokens, e.OutputTokens))
	add(e.Method != "", methodWords(e.Method))
	if e.Type == audit.Proposed {
		add(e.Source != "", "from "+e.Source)
		add(e.Iteration != 0, fmt.Sprintf("iteration %d", e.Iteration))
	}
	return list
}

func methodWords(method string) string {
	switch method {
	case "auto":
		return "unasked"
	case "allow":
		return "in advance"
	case "user":
		return "by the user"
	case "always":
		return "always, in this shell"
	case "stored_once":
		return "by the user, for one retry"
	case "stored_run":
		return "by the user, for this run"
	case "stored_always":
		return "by the user, for this workspace"
	case "edited":
		return "edited by the user"
	case "step":
		return "step by step"
	case "server":
		return "at the server"
	case "no_server":
		return "no answer from the server"
	case "sum":
		return "by the user, with a sum"
	case "mcp_server":
		return "as an MCP server"
	case "inherited":
		return "with its caller"
	case "timeout":
		return "no answer"
	case "no_terminal":
		return "nobody to ask"
	case "quit":
		return "the user quit"
	}
	return method
}
