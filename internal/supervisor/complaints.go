package supervisor

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// complaint is an error that a program has printed.
type complaint struct {
	writes bool
	// names may be the file that it is about, the likeliest first.
	names []string
}

// The C library's words for the errors that a jail gives, and those of programs that have their own.
var (
	writeErrors = []string{"read-only file system", "erofs", "resource busy", "cross-device link"}
	readErrors  = []string{
		"permission denied", "eacces", "no such file", "enoent", "not found", "does not exist", "cannot find", "could not find",
		"can't open", "cannot open", "could not open", "unable to read", "failed to read", "a git repository", "cannot connect", "failed to connect",
		"no rule to make target", "alternate object path", "non-existing path",
	}
)

// missedLibraries are the errors that name no path, and where the program has looked.
var missedLibraries = []struct{ words, variable string }{
	{"No module named", "PYTHONPATH"},
	{"Cannot find module", "NODE_PATH"},
	{"ClassNotFoundException", "CLASSPATH"},
	{"error while loading shared libraries", "LD_LIBRARY_PATH"},
	{"not found in the pkg-config search path", "PKG_CONFIG_PATH"},
}

// concerns tells whether it names a path, or a directory above it.
func (c complaint) concerns(dir, path string) bool {
	return slices.ContainsFunc(c.names, func(name string) bool { return fspath.Within(path, filepath.Clean(fspath.Join(dir, name))) })
}

func complaintsIn(output string) (complaints []complaint) {
	const enough, longest = 40, 2048
	for line := range strings.Lines(output) {
		if rule := strings.Index(line, " (rule "); rule >= 0 { // ua's own line, which may follow an unfinished one
			line = line[:max(0, strings.LastIndex(line[:rule], "ua: "))]
		}
		lower := strings.ToLower(line)
		has := func(words string) bool { return strings.Contains(lower, words) }
		c := complaint{writes: slices.ContainsFunc(writeErrors, has)}
		if len(line) > longest || !c.writes && !slices.ContainsFunc(readErrors, has) {
			continue
		}
		c.names = slices.DeleteFunc(namesIn(strings.TrimSpace(line), c.writes), func(name string) bool { // Python may quote the error itself
			return slices.Contains(writeErrors, strings.ToLower(name))
		})
		if len(complaints) == enough {
			complaints = slices.Delete(complaints, enough/2, enough/2+1)
		}
		complaints = append(complaints, c)
	}
	return complaints
}

// namesIn returns what is in quotes, then what has a slash. Any word can be written to, so for a write only the last before the error is tried.
func namesIn(line string, writes bool) (names []string) {
	const quotes = "'\"`‘’“”"
	isQuote := func(r rune) bool { return strings.ContainsRune(quotes, r) }
	for i, piece := range strings.FieldsFunc(" "+strings.ReplaceAll(line, "n't", "nt"), isQuote) {
		if i%2 == 1 {
			names = append(names, piece)
		}
	}
	pieces := strings.Split(line, ": ")
	words := strings.FieldsFunc(line, func(r rune) bool { return isQuote(r) || strings.ContainsRune(" \t:,;()[]<>=\x1b", r) })
	if len(pieces) > 2 && len(words) > 0 && words[0] == pieces[0] { // who is speaking
		words = words[1:]
	}
	for i, word := range slices.Concat(pieces[1:], words) {
		isPiece := i < len(pieces)-1
		if isPiece && filepath.IsAbs(word) || !isPiece && (strings.Contains(word, "/") || !writes) {
			names = append(names, cmp.Or(strings.TrimRight(word, ".?"), word))
		}
	}
	isException := strings.HasSuffix(pieces[0], "Error") || strings.HasSuffix(pieces[0], "Exception")
	if before := strings.Fields(pieces[max(0, len(pieces)-2)]); writes && len(names) == 0 && len(before) > 0 && (len(pieces) > 2 || !isException) {
		names = before[len(before)-1:]
	}
	return names[:min(len(names), maxArgsSeen)]
}
