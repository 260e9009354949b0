package guard

// Action is what happens to a command when nothing was allowed in advance.
type Action string

// The actions, mildest first.
const (
	Run   Action = "run"
	Ask   Action = "ask"
	Block Action = "block"
)

// Verdict is the judgement of a script, a command or a redirection. The
// question, the refusal, the audit log and `ua check` all print this value.
type Verdict struct {
	Class    Class     `json:"class"`    // the highest among Commands
	Action   Action    `json:"action"`   // the strictest among Commands
	Reason   string    `json:"reason"`   // of the command that decided
	Commands []Command `json:"commands"` // in source order; never nil
}

// Command is one judged part: a simple command, the payload of a wrapper such
// as sudo or xargs, or a redirection that writes.
type Command struct {
	Text   string `json:"command"`
	Class  Class  `json:"class"`
	Action Action `json:"action"`
	Reason string `json:"reason"`
	// Rule names what decided: a built-in rule, or a policy rule's file and line.
	Rule string `json:"rule"`
	// Program is the program's base name, ">" for a redirection, and empty
	// when the name is known only at run time.
	Program string `json:"program,omitempty"`
	// Targets are the absolute paths that it writes, overwrites or removes,
	// as far as they are known.
	Targets []string `json:"targets,omitempty"`
	// Destinations are the hosts or remotes that a network command names.
	Destinations []string `json:"destinations,omitempty"`
	// Outside tells that it runs on the host.
	Outside bool `json:"outside,omitempty"`
	// ByPolicy tells that a policy rule set Action, so that allowing the
	// class in advance does not answer for it.
	ByPolicy bool  `json:"-"`
	Reach    Reach `json:"-"`
}
