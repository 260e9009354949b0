// Package filechange describes what a system call is about to do to a file.
package filechange

// Does is what a system call is about to do at a path.
type Does uint8

// The things that it can do.
const (
	Writes    Does = iota // into a file, which it may make
	Makes                 // something, and fails if the name is taken
	Removes               // a name
	Alters                // a mode or a time
	Names                 // the file anew, and leaves it as it is
	Renames               // Path to To, in the place of what is there
	Exchanges             // Path and To
)

// Touch is a change that is about to be made. Its paths are absolute and pass no link.
type Touch struct {
	Does     Does
	Path, To string
	// MayWait, if set, is called before anything that takes long.
	MayWait func()
}
