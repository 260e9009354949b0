package jail

// Limit is a kind of resource.
type Limit uint8

// The limits, with their units.
const (
	Memory Limit = iota // MB, for the whole jail
	Tasks               // processes and threads of all commands
	CPU                 // seconds, for each foreground command
	Disk                // MB a second, for the whole jail
	kinds
)

// Limits bound what a jail's commands use. Zero is no bound.
type Limits [kinds]int

// Excess is a limit that a command has met.
type Excess struct {
	Limit  Limit
	Effect Effect
	Share  int // how much of a limit on the whole jail it held, if it is Killed
}

// Effect is what a limit does to a command.
type Effect uint8

// The effects.
const (
	Killed        Effect = iota // with all of its processes, once it has been told
	Struck                      // the kernel killed one of its processes, or refused it one
	PerhapsStruck               // the same, where the kernel keeps no record
	Spent                       // none: a shell has to be told to stop its script
	Unheld                      // it is killed, because the limit could not be put on it
)

// Enforcement is how a limit is held on this machine.
type Enforcement struct {
	Mechanisms []string // none if it is not
	Note       string   // what is lacking, and why
}

const megabyte = 1 << 20
