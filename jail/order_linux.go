package jail

import (
	"errors"
	"syscall"
)

// order is everything that a supervisor asks of its keeper.
type order struct {
	Op      op
	Layers  Layers
	Entries []entry
	Self    string
	Access  Access
	Signal  int
	Worker  int
	Tag     uint64
	Freeze  bool
	Socket  socketKind
	Paths   []string

	Tool        Command
	Protections []entry
}

type op uint8

const (
	opBegin     op = iota + 1 // Layers, Self, the worker's streams and socket; has no answer
	opBuild                   // Layers, Entries, Self; gives the root, the input and a diagnostic socket
	opGrant                   // Access, Entries (the protections); gives a ruleset and a mount namespace
	opSignal                  // Signal, for the worker's process group
	opSignalAll               // Signal, for every process in the jail
	opWait                    // gives the worker's Status once it has ended
	opMask                    // Entries, to hide or show again in every view
	opProbe                   // Tool, and its output; gives its pidfd
	opCut                     // Entries, Access, Protections, Paths; builds a tree only to give mounts of it
	opGraft                   // Entries, Paths, and those mounts
	opSocket                  // Socket; gives one in the jail's network
	opLastID                  // gives the process id that was given out last, as Worker
	opForget                  // what the overlays have looked up
	opServe                   // Paths (the workspace), and a socket for opSignalAll; gives the FUSE device, the directory under it, and /proc

	opShare      // as opBuild, with no worker; gives the root and a diagnostic socket
	opSeat       // the socket of one more worker; gives its number as Worker, its Tag, and the namespace that this stands for
	opSignalSeat // Signal, for all that has the Tag; Freeze, to stop the others meanwhile
	opSeatStatus // Worker; gives its Status, if a signal has ended it

	opHoldTool  // as opBuild, with a Tool and its Protections; gives the root, the input and the tool's listener
	opStartTool // a socket, for a Status whenever the tool stops or ends
)

type answer struct {
	Error               string
	Blocked, MaskedProc bool // the error is errNoNamespaces, errMaskedProc
	Status              syscall.WaitStatus
	Worker              int
	Tag                 uint64
}

func (a *answer) fail(err error) {
	a.Error, a.Blocked, a.MaskedProc = err.Error(), errors.Is(err, errNoNamespaces), errors.Is(err, errMaskedProc)
}

// failure is the error that fail was given.
func (a answer) failure() error { return keeperError{a} }

type keeperError struct{ answer answer }

func (e keeperError) Error() string { return e.answer.Error }

func (e keeperError) Is(cause error) bool {
	return cause == errNoNamespaces && e.answer.Blocked || cause == errMaskedProc && e.answer.MaskedProc
}
