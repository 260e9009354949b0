package guard

import "io/fs"

// Facts is all that the classifier may know beside the text.
type Facts struct {
	Workspace string   // absolute, links resolved; empty if there is none
	Home      string   // absolute
	Dir       string   // the directory that the script or command starts in
	Scratch   []string // directories that every grant may write
	Added     []string // directories shown beside the workspace, links resolved; under Scratch too they are not scratch
	Functions []string // shell functions that earlier scripts defined
	Rules     []Rule   // the user's policy; the first match wins
	Floor     []Rule   // the system's policy, which Rules cannot lower
	Project   []Rule   // the workspace's policy, which is a floor too

	// Unseen tells that the script's commands will not be judged again as they
	// run, so that whatever cannot be known of them counts as destructive.
	Unseen bool

	// LookPath finds a bare name on PATH and returns its absolute path
	// without resolving links, or "" if there is none.
	LookPath func(name string) string
	// Stat follows the links in an absolute path. It returns the path that it
	// leads to, whether or not a file is there, and the file's mode if one is.
	Stat func(path string) (resolved string, mode fs.FileMode, exists bool)
}

// Rule is one [[command]] entry of a policy file.
type Rule struct {
	Program string   // a base name, a full path or a glob
	Args    []string // words or globs that must all be among the arguments
	Action  Action   // with neither this nor Class, the built-in verdict stands
	Class   *Class
	Outside bool   // the command runs on the host, after a question
	Source  string // file and line, for messages
}
