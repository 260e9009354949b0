package filerule

// Protocol is the argument that the file server is started with. It changes
// with the messages below, since ua and its companion can be installed apart.
const Protocol = "1"

// Setup is the first message to the server. It comes with the FUSE device and the directory to serve.
type Setup struct {
	Dir    string
	Policy Policy
}

// Query is from the server, which waits for a Reply with its ID. The first has
// no ID, and tells that it serves, or else the Error.
type Query struct {
	ID uint64
	// Thread is the caller, as the jail numbers it. The supervisor is 0.
	Thread int
	Ruling Ruling
	// Moves is a directory that is about to be renamed. There is no Ruling then.
	Moves string
	Error string
}

// Reply answers a Query. No reply lifts a Deny.
type Reply struct {
	ID      uint64
	Proceed bool
}
