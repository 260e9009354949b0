package prompt

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/terminal"
)

// complete is Tab as in bash: it adds what all the choices share, or else lists
// them. The library's own splits words at every space, quoted or not.
func (e *lineEditor) complete() {
	more, choices := completion(string((*e.rl.Line())[:e.rl.Cursor().Pos()]), e.view)
	switch {
	case more != "":
		e.rl.Cursor().InsertAt([]rune(more)...)
	case len(choices) > 1:
		e.rl.Display.AcceptLine()
		fmt.Fprint(os.Stderr, list(choices))
		e.rl.Display.PrintPrimaryPrompt()
	}
}

// completion returns what to insert after line, and the names that would fit.
func completion(line string, v View) (more string, choices []string) {
	w := lastWord(line, v.getenv)
	typed, end := w.text, " "
	switch {
	case w.variable != "":
		var braced bool
		if typed, braced = strings.CutPrefix(w.variable[1:], "{"); braced {
			end = "}"
		} else if w.quote != 0 {
			end = ""
		}
		choices, w.quote = slices.Clone(v.Variables), 0
	case w.text == "~" && strings.HasSuffix(line, "~"):
		return "/", nil
	case w.command == "" && !strings.Contains(w.text, "/"):
		if choices = commands(typed, v); len(choices) > 0 || typed == "" {
			break
		}
		fallthrough
	default:
		slash := strings.LastIndexByte(w.text, '/') + 1
		typed = w.text[slash:]
		choices = files(fspath.Join(v.Dir, w.text[:slash]), typed, w.command)
	}
	choices = slices.DeleteFunc(choices, func(name string) bool { return !strings.HasPrefix(name, typed) })
	slices.Sort(choices)
	if choices = slices.Compact(choices); len(choices) == 0 {
		return "", nil
	}
	more = quoted(sharedStart(choices[0][len(typed):], choices[len(choices)-1][len(typed):]), w.quote)
	if len(choices) == 1 && !strings.HasSuffix(choices[0], "/") {
		more += map[byte]string{'\'': "'", '$': "'", '"': `"`}[w.quote] + end
	}
	return more, choices
}

func sharedStart(a, b string) string {
	for i := range a {
		if _, n := utf8.DecodeRuneInString(a[i:]); !strings.HasPrefix(b[i:], a[i:i+n]) {
			return a[:i]
		}
	}
	return a
}

func commands(prefix string, v View) (names []string) {
	if prefix == "" {
		return nil
	}
	for _, name := range v.Commands {
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	for dir := range strings.SplitSeq(v.Path, ":") {
		names = append(names, files(fspath.Join(v.Dir, dir), prefix, "")...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "/") })
}

// files lists the names in dir that suit a command, or with none the programs.
// A directory's ends in a slash.
func files(dir, prefix, command string) (names []string) {
	entries, _ := os.ReadDir(dir) // what cannot be read offers nothing
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, prefix) || prefix == "" && name[0] == '.' {
			continue
		}
		path, isDir := dir+"/"+name, entry.IsDir()
		if entry.Type() == fs.ModeSymlink {
			info, err := os.Stat(path)
			isDir = err == nil && info.IsDir()
		}
		switch {
		case isDir:
			names = append(names, name+"/")
		case command == "cd" || command == "pushd" || command == "rmdir":
		case command != "" || unix.Access(path, unix.X_OK) == nil:
			names = append(names, name)
		}
	}
	return names
}

// list sets names in columns, as many as fit on the screen.
func list(names []string) string {
	columns, rows := size()
	width := 0
	for i, name := range names {
		names[i] = terminal.Escape(name)
		width = max(width, uniseg.StringWidth(names[i])+2)
	}
	across := max(columns/width, 1)
	shown := min(len(names), across*max(rows-3, 1))
	down := (shown + across - 1) / across
	var b strings.Builder
	for row := range down {
		for i := row; i < shown; i += down {
			if b.WriteString(names[i]); i+down < shown {
				b.WriteString(strings.Repeat(" ", width-uniseg.StringWidth(names[i])))
			}
		}
		b.WriteString("\n")
	}
	if shown < len(names) {
		fmt.Fprintf(&b, "and %d more\n", len(names)-shown)
	}
	return b.String()
}
