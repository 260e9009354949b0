package audit

import "time"

// The values of Event.Type. Readers must expect others, from later versions.
const (
	Proposed          = "proposed"           // a script, before it is judged runnable
	Approved          = "approved"           // it may run; Method says on whose word
	Denied            = "denied"             // refused by the user, or for want of one
	Blocked           = "blocked"            // refused by the deny list or a policy
	Executed          = "executed"           // a program or script ended with status 0
	Failed            = "failed"             // a program or script ended with another status
	Spawned           = "spawned"            // a command has started a program, from Parent
	Signal            = "signal"             // a rule has audited or redirected one
	File              = "file"               // a rule has audited an operation on a Path
	HandOver          = "handover"           // a script goes to bash, for the Reason given
	Wrapper           = "wrapper"            // a script that an agent tool runs for itself, which may only read
	Violation         = "violation"          // a forbidden system call, socket, connection or signal
	Connection        = "connection"         // a connection out of the jail has ended or failed, or one into it
	Credential        = "credential"         // a command was given one of some Kind, or not; see Verdict
	Bypassed          = "bypassed"           // an agent tool ran something without ua
	Stopped           = "stopped"            // a job was ended, by `ua jobs stop` or with its run
	Restored          = "restored"           // the user has changed the workspace from undo's store; Kind says how
	LLMRequest        = "llm_request"        // a request goes to a model through the gateway
	LLMResponse       = "llm_response"       // a model has replied, at a cost in tokens
	MCPCall           = "mcp_call"           // a Tool of an MCP Server is called
	MCPResult         = "mcp_result"         // it has answered; Verdict says how
	MCPPin            = "mcp_pin"            // a Tool's definition is new or has changed; Verdict says what came of it
	Answered          = "answered"           // an Approver has decided on a question at a server; Verdict says how
	Administered      = "administered"       // a server's keys, enrolments or proofs were changed
	Weaker            = "weaker"             // the session's jail lacks something, for the Reason given
	Chain             = "chain"              // the log's key or anchor has changed; Kind says how
	SecretFiltered    = "secret_filtered"    // a secret of some Kind was removed
	InjectionDetected = "injection_detected" // output held a prompt injection marker
)

// Types lists the values of Event.Type that this version writes.
func Types() []string {
	return []string{
		Proposed, Approved, Denied, Blocked, Executed, Failed, Spawned, Signal, File, HandOver, Wrapper, Violation, Connection, Credential,
		Bypassed, Stopped, Restored, LLMRequest, LLMResponse, MCPCall, MCPResult, MCPPin, Answered, Administered, Weaker, Chain,
		SecretFiltered, InjectionDetected,
	}
}

// formatVersion changes only when a field changes its meaning.
const formatVersion = 1

// An Event is one line of the log. Log.Write fills Version, Time and Session.
type Event struct {
	// Version and Time come first, so that a prune dates a line by its first bytes.
	Version int       `json:"v"`
	Time    time.Time `json:"ts"`
	Session string    `json:"session"`
	Type    string    `json:"type"`

	Iteration  int      `json:"iteration,omitempty"`
	Source     string   `json:"source,omitempty"`
	Command    string   `json:"command,omitempty"`
	Commands   []string `json:"commands,omitempty"`
	RiskLevel  string   `json:"risk_level,omitempty"`
	RiskLevels []string `json:"risk_levels,omitempty"`
	Method     string   `json:"method,omitempty"`
	Reason     string   `json:"reason,omitempty"`
	Rule       string   `json:"rule,omitempty"`
	Remedy     string   `json:"remedy,omitempty"`
	Kind       string   `json:"kind,omitempty"`
	Program    string   `json:"program,omitempty"`
	Path       string   `json:"path,omitempty"`
	Dir        string   `json:"dir,omitempty"`
	Workspace  string   `json:"workspace,omitempty"`
	ExitCode   *int     `json:"exit_code,omitempty"`
	DurationMS *int64   `json:"duration_ms,omitempty"`

	Parent string `json:"parent,omitempty"`
	PID    int    `json:"pid,omitempty"`
	PPID   int    `json:"ppid,omitempty"`
	Signal string `json:"signal,omitempty"`
	Target string `json:"target,omitempty"`

	Host          string `json:"host,omitempty"`
	Port          int    `json:"port,omitempty"`
	Address       string `json:"address,omitempty"`
	Verdict       string `json:"verdict,omitempty"`
	BytesSent     *int64 `json:"bytes_sent,omitempty"`
	BytesReceived *int64 `json:"bytes_received,omitempty"`

	Model        string `json:"model,omitempty"`
	Status       int    `json:"status,omitempty"`
	InputTokens  int64  `json:"input_tokens,omitempty"` // with the cached ones
	CachedTokens int64  `json:"cached_tokens,omitempty"`
	OutputTokens int64  `json:"output_tokens,omitempty"`
	Estimated    bool   `json:"estimated,omitempty"`
	Redactions   int    `json:"redactions,omitempty"`
	Field        string `json:"field,omitempty"`
	Server       string `json:"server,omitempty"`
	Tool         string `json:"tool,omitempty"`
	SHA256       string `json:"sha256,omitempty"`
	Body         string `json:"body,omitempty"`

	Question     string `json:"question,omitempty"`
	Approver     string `json:"approver,omitempty"`
	ApproverName string `json:"approver_name,omitempty"`
	AskedBy      string `json:"asked_by,omitempty"`
	Proof        string `json:"proof,omitempty"`
}
