// Package undo records what calls change in a workspace, and takes it back.
//
// The journal holds states and no operations: for each path, how it was before a
// call first touched it and how the call left it. So it need not know whether a
// system call has succeeded, and any step can be made again after a kill.
//
// The package trusts its store, which no jail shows, and nothing in the
// workspace: there it follows no link, and writes into no file that exists.
package undo

import (
	"net/url"

	"golang.org/x/sys/unix"
)

// Name is a path of any bytes, which a JSON string could not hold.
type Name string

// MarshalText escapes it as a URL's path.
func (n Name) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(n)}).EscapedPath()), nil
}

// UnmarshalText is the reverse of MarshalText.
func (n *Name) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = Name(name)
	return err
}

// State is what lies at a path. The zero value is nothing.
type State struct {
	Mode    uint32 `json:"mode,omitzero"` // with the type, as in stat
	UID     uint32 `json:"uid,omitzero"`
	GID     uint32 `json:"gid,omitzero"`
	Links   uint32 `json:"links,omitzero"`
	Size    int64  `json:"size,omitzero"`
	Time    int64  `json:"mtime,omitzero"`
	Changed int64  `json:"ctime,omitzero"`
	identity
	Target Name `json:"target,omitzero"` // of a link

	// A file's contents are found by one of these, or else Lost says why not.

	Hash string `json:"sha256,omitzero"`
	Held int    `json:"held,omitzero"` // in the entry's own directory, until it is hashed
	At   Name   `json:"at,omitzero"`   // still in the workspace, since only its name or mode has changed
	Lost string `json:"lost,omitzero"`

	// Gist is a hash of what counts in git's index, which `git status` rewrites.
	Gist string `json:"gist,omitzero"`
}

// identity tells a file from a later one with its inode's number.
type identity struct {
	Inode uint64 `json:"inode,omitzero"`
	Born  int64  `json:"born,omitzero"`
}

func (s State) kind() uint32 { return s.Mode & unix.S_IFMT }
func (s State) perm() uint32 { return s.Mode &^ unix.S_IFMT }

// Exists tells whether anything is there.
func (s State) Exists() bool { return s.Mode != 0 }

// IsDir tells a directory.
func (s State) IsDir() bool { return s.kind() == unix.S_IFDIR }

// IsFile tells a regular file.
func (s State) IsFile() bool { return s.kind() == unix.S_IFREG }

// restorable is false for sockets and devices, which are left alone.
func (s State) restorable() bool {
	return s.kind() != unix.S_IFSOCK && s.kind() != unix.S_IFCHR && s.kind() != unix.S_IFBLK
}

// looksLike compares without reading any file.
func (s State) looksLike(other State) bool {
	return s.Mode == other.Mode && s.Target == other.Target && s.Size == other.Size && s.Time == other.Time
}

// Change is one path's, from Before to After.
type Change struct {
	Path   Name  `json:"path"`
	Before State `json:"before,omitzero"`
	After  State `json:"after,omitzero"`
	// Mark counts the automatic checkpoints that its call had passed. A path has a
	// change for each stretch in which it was touched, and all have the last After.
	Mark int `json:"mark,omitzero"`
}

// Differs is false if only a file's time has changed, or nothing since its call's start.
func (c Change) Differs() bool {
	a, b := c.Before, c.After
	switch {
	case a.Mode != b.Mode || a.Target != b.Target || a.Size != b.Size:
		return true
	case !a.IsFile():
		return false
	case a.At == c.Path && b.At == c.Path:
		return false
	}
	return a.Hash == "" || a.Hash != b.Hash
}

// since returns each path's first change from a mark on.
func since(mark int, changes []Change) (first []Change) {
	seen := make(map[Name]bool, len(changes))
	for _, c := range changes {
		if c.Mark >= mark && !seen[c.Path] {
			seen[c.Path], first = true, append(first, c)
		}
	}
	return first
}
