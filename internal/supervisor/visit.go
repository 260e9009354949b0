package supervisor

import (
	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/question"
	"github.com/unixagent/ua/internal/wire"
)

// hello is a thin client's first word to a shared supervisor. Under `ua run` it
// comes from the tool's jail, and nothing in it can widen anything.
type hello struct {
	Wants wish
	Jobs  []string  // for toStop
	MCP   MCPServer // for toFront

	Name     string // that the client was started under
	Text     string
	Origin   wire.Origin
	Login    bool
	File     string
	Misuse   string // what is wrong with its arguments, which a real shell may take
	Terminal bool   // one of its streams is a terminal

	Env    []string
	Dir    string
	Parent int
	Flags  flags
}

type wish uint8

const (
	toCall wish = iota + 1
	toList
	toStop
	toFront
)

// flags are a bare call's own, checked and with absolute paths.
type flags struct {
	Config      string
	Workspace   string
	Allow       []guard.Class
	Read, Write []string
	Host        bool
	NoUndo      bool
	Publish     []config.PublishedPort
	Programs    []string
}

// clientSays is all that a client can say after its hello.
type clientSays struct {
	Op     clientOp
	Setup  wire.Setup
	Text   string
	CanAsk bool
	Piped  bool
	Signal int

	Answer question.Answer
	Edited []string
	Error  string
}

type clientOp uint8

const (
	begin     clientOp = iota + 1 // Setup, Text (if it came from the input), CanAsk, Piped; with the three streams
	signalled                     // Signal
	answered                      // Answer and Edited, or Error
)

// hubSays is all that a shared supervisor says to a client.
type hubSays struct {
	Op       hubOp
	Message  string
	Question question.Question
	Exit     Exit
	Jobs     []Job
}

type hubOp uint8

const (
	welcome   hubOp = iota + 1 // with a pty's master and slave, if the client has a terminal
	stayAway                   // to a bare call: run alone; to a tool's: become the real shell
	asking                     // Question
	withdrawn                  // the question is off
	suspend                    // stop, as for Ctrl-Z
	finished                   // Exit, and a Message to print
	listed                     // Jobs
)
