package builtin

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// wording is how much is said of a name.
type wording int

const (
	asSentence wording = iota // type, command -V
	asKind                    // type -t
	asPath                    // type -p
	asCommand                 // command -v
)

// inquiry is what type or command is asked about each name.
type inquiry struct {
	wording
	all, noFunctions, onlyFiles bool
	absolute                    bool
	search                      string
}

func typeOf(c *Call) error {
	call := *c
	call.Args = slices.Clone(c.Args)
	for i := 1; i < len(call.Args) && strings.HasPrefix(call.Args[i], "-"); i++ {
		switch word := strings.TrimPrefix(call.Args[i][1:], "-"); word {
		case "type", "path", "all":
			call.Args[i] = "-" + word[:1]
		}
	}
	options, names, err := call.options("afptP")
	if err != nil {
		return err
	}
	var q inquiry
	q.search, _ = c.variable("PATH")
	for _, o := range options {
		switch o.letter {
		case 'a':
			q.all = true
		case 'f':
			q.noFunctions = true
		case 't':
			q.wording = asKind
		case 'p', 'P':
			q.wording, q.onlyFiles = asPath, q.onlyFiles || o.letter == 'P'
		}
	}
	found, err := q.answer(c, names)
	if err != nil {
		return err
	}
	return status(found == len(names))
}

// Identify is `command -v`, or `command -V` if verbose, with -p if defaultPath.
func Identify(c *Call, names []string, verbose, defaultPath bool) error {
	q := inquiry{wording: asCommand, search: StandardPath}
	if verbose {
		q.wording, q.absolute = asSentence, true
	}
	if !defaultPath {
		q.search, _ = c.variable("PATH")
	}
	found, err := q.answer(c, names)
	if err != nil {
		return err
	}
	return status(found > 0 || len(names) == 0)
}

// meaning is one thing that a name can run, in each wording.
type meaning [asCommand + 1]string

func (q inquiry) answer(c *Call, names []string) (found int, err error) {
	meanings := make([][]meaning, len(names))
	for i, name := range names {
		meanings[i] = q.meanings(c, name)
		isFunction := slices.ContainsFunc(meanings[i], func(m meaning) bool { return m[asKind] == "function" })
		if isFunction && q.wording == asSentence && !discards(c.Stdout) {
			return 0, Unsupported("printing a function with " + c.Args[0])
		}
	}
	for i, name := range names {
		if len(meanings[i]) > 0 {
			found++
		} else if q.wording == asSentence {
			_ = c.Fail(1, "%s: not found", name)
		}
		for _, m := range meanings[i] {
			if m[q.wording] == "" {
				continue
			}
			if err := c.Print(m[q.wording] + "\n"); err != nil {
				return 0, err
			}
		}
	}
	return found, nil
}

func (q inquiry) meanings(c *Call, name string) (found []meaning) {
	if !q.onlyFiles {
		if text, ok := c.Alias(name); ok {
			found = append(found, meaning{name + " is aliased to `" + text + "'", "alias", "", "alias " + name + "=" + SingleQuoted(text)})
		}
		if isKeyword(name) {
			found = append(found, meaning{name + " is a shell keyword", "keyword", "", name})
		}
		if !q.noFunctions && c.Function(name) != "" {
			found = append(found, meaning{name + " is a function", "function", "", name})
		}
		if IsBuiltin(name) {
			found = append(found, meaning{name + " is a shell builtin", "builtin", "", name})
		}
	}
	if len(found) > 0 && !q.all {
		return found[:1]
	}
	for _, path := range q.files(c.Dir, name) {
		found = append(found, meaning{name + " is " + path, "file", path, path})
	}
	return found
}

func (q inquiry) files(dir, name string) []string {
	if hasSlash := strings.Contains(name, "/"); hasSlash || q.search == "" {
		path := fspath.Join(dir, name)
		if _, executable := inspect(path); !executable || !hasSlash && q.all {
			return nil
		}
		if hasSlash {
			path = name
		}
		return []string{path}
	}
	paths, other := searchPath(dir, q.search, name, q.all)
	if len(paths) == 0 && other != "" && !q.all {
		paths = []string{other}
	}
	if q.absolute && len(paths) > 0 {
		paths[0] = fspath.Join(dir, strings.TrimPrefix(paths[0], "./"))
	}
	return paths
}

// hash only checks that programs exist, since every command searches PATH afresh.
func hash(c *Call) error {
	options, names, err := c.options("dlp:rt")
	if err != nil {
		return err
	}
	forget := false
	for _, o := range options {
		if has("dt", o.letter) && len(names) == 0 {
			return c.Fail(1, "-%c: option requires an argument", o.letter)
		}
		if has("dpt", o.letter) {
			return Unsupported("hash -" + string(o.letter))
		}
		forget = forget || o.letter == 'r'
	}
	if len(names) == 0 && !forget && !discards(c.Stdout) {
		return Unsupported("listing with hash")
	}
	search, _ := c.variable("PATH")
	for _, name := range names {
		if strings.Contains(name, "/") || IsBuiltin(name) || c.Function(name) != "" {
			continue
		}
		if programs, _ := searchPath(c.Dir, search, name, false); len(programs) == 0 {
			err = c.Fail(1, "%s: not found", name)
		}
	}
	return err
}
