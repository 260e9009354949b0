package wire

// Request is everything that a worker can say to its supervisor, which treats
// every field as hostile. An Op uses only the fields named beside it.
type Request struct {
	Op  Op
	ID  uint64 // chosen by the worker; pairs a request with its Reply and its later reports
	Run uint64 // the Order that started the script

	Kind      ShellKind
	Text      string
	Why       string
	Typed     string
	Path      string
	Args      []string
	Env       []string
	Dir       string
	Truncate  bool
	Status    int
	Signal    int
	Functions []string
	Jobs      bool
	Vacant    bool
	Spares    bool
	Command   uint64 // the ID of the request that permitted it
	Process   int
	Alone     bool
}

// Op is the kind of a Request.
type Op uint8

// The first eight are answered by a Reply.
const (
	MayRun      Op = iota + 1 // Path (empty for a builtin or a missing program), Args, Env (what the script changed), Dir, Text (the name that it gets)
	MayWrite                  // a redirection: Path, Truncate, Dir
	MayRead                   // a redirection, if the Setup wants to know: Path, Dir
	MayEval                   // text that turned up while running: Text, Dir, Path (the PATH), Functions
	MayHandOver               // a whole script, to bash: Text (with the functions that it may call), Why, Dir, Path (the PATH)
	Suspended                 // the foreground job was stopped
	MaySignal                 // the shell's own kill: Args, Dir, Signal, and Process, or for the shell and its jobs Why (the target) and Text (its name); gives an errno as Status, and the Signal to send
	RunOutside                // Command, Alone (it may have the terminal), with its three streams; gives its Status

	Hello       // a nested shell's first word: Kind, Text (its script), Dir, Path (the PATH)
	Listening   // the seccomp listener of the command with this ID, as a descriptor; Jobs (it belongs to one)
	Missed      // the shell itself could not have a file: Path, Dir, Text (what wanted it)
	Remarked    // a Remark has been printed
	StopOutside // Command, Signal
	Finished    // the command with this ID ended: Status
	Line        // a command from the prompt or the stream: Typed, and Text, which has its aliases expanded
	Done        // the script ended: Status, Signal, Dir, Path (the PATH), Functions
	Exited      // the shell ended: Status, Signal, Jobs (some were still running), Vacant (no process is left), Spares (what is left may stay)
)

// Order is everything that a supervisor says to a worker.
type Order struct {
	Kind OrderKind
	ID   uint64
	// Message is printed on the shell's standard error first, whatever the Kind.
	Message string

	Setup Setup

	History []string // oldest first

	Script  string
	Bash    string   // where it is, if scripts may be handed to it
	Ruled   []string // builtins that need a MayRun, because a policy rule names them
	Wrap    Wrap
	Stepped bool // builtins need a MayRun too
	// AllSignals has the supervisor judge every signal of a script's kill, or of a command.
	AllSignals bool
	Remark     string

	Signal int
	Status int

	// A Reply permits what was asked, unless one of these two is set. The
	// descriptors of any grant above the read-only one come with it.
	Refused bool // the script ends
	Skipped bool // the command fails and the script goes on
	// Withhold names variables that the command must not get.
	Withhold []string
	Outfit   Outfit
	Journal  bool   // the supervisor wants to know of the command's changes to files
	Screened bool   // and of every file that it opens
	Path     string // if set, the redirection's file, to be opened through no link
	Errno    int    // with which the redirection fails
	Outside  bool   // the supervisor runs it, on a RunOutside
}

// Outfit is what one command gets beside its grant.
type Outfit struct {
	Env   []string // to set; of two with one name the later counts
	Alone bool     // Env is all of its environment
	Args  []string // to put among its own
	At    int      // before this one
}

// Wrap is what is left to do of the wrapper that an agent tool put around a script.
type Wrap struct {
	Prelude  string // definitions, to run first
	NoInput  bool
	DirFile  string // gets the directory in which the script has succeeded
	JobsFile string // gets the process ids of its jobs
}

// OrderKind is the kind of an Order.
type OrderKind uint8

// The orders.
const (
	Start     OrderKind = iota + 1 // Setup; once, first
	Run                            // ID, Script, Bash, Ruled, Stepped, AllSignals, Wrap; answered by Done or Exited
	Prompt                         // Status (of the last line), History (the first time); answered by Line or Exited
	Quit                           // Status; answered by Exited
	Signal                         // Signal: ua itself received it
	Interrupt                      // stop the running script and keep the shell
	Remark                         // Remark, for the standard error of the command with this ID; Refused, if its script ends; answered by Remarked
	Reply                          // ID and the fields of a Reply
)

// Setup is a shell's starting state.
type Setup struct {
	Kind    ShellKind
	Name    string   // $0
	Self    string   // the path of ua
	Params  []string // $1 and on
	Options []string // as for the set builtin
	Env     []string
	Dir     string
	Origin  Origin // of a OneScript's text
	Jailed  bool   // for the prompt
	Login   bool
	// Shared tells that the jail outlives the shell, and so may its jobs. The
	// shell's streams then come with the order.
	Shared  bool
	Umask   int      // if Shared
	Granted []string // directories that only a grant can write
	// TellReads is for a jail that cannot hide secrets, whose readers must be known.
	TellReads bool
}

// ShellKind tells how a shell gets its scripts.
type ShellKind uint8

// The kinds of shell.
const (
	OneScript   ShellKind = iota // runs one script and exits
	Interactive                  // reads lines from its terminal
	Driven                       // runs a model's commands, and outlives their exit
	Streamed                     // reads commands from a pipe that stays open, as if Interactive but with no prompt
)

// Origin is where a script came from.
type Origin uint8

// The origins.
const (
	FromArgument Origin = iota
	FromFile            // the one that Name names
	FromStdin
)

// MaxScriptRead is past the size at which the guard refuses a script.
const MaxScriptRead = 2 << 20
