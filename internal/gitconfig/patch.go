package gitconfig

import (
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/getopt"
)

// maxPatches is how much of a command's patches is read.
const maxPatches = 64 << 20

// Patches tells `git apply` and `git am`, which remove all their files before they write any.
func (in Invocation) Patches() bool { return in.Verb == "apply" || in.Verb == "am" }

// Patched returns the absolute paths that their patches may name. One that comes
// on standard input is looked for in the script, and in the files that it names.
func (in Invocation) Patched(files Files, top, script string) (paths []string) {
	o := getopt.Parse(getopt.GNU, in.Args, "p= C= directory= exclude= include= whitespace= cached check|stat|numstat|summary apply")
	if o.Has("cached") || o.Has("check") && !o.Has("apply") {
		return nil
	}
	names, texts := o.Operands, []string(nil)
	if len(names) == 0 || names[0] == "-" {
		head, _, _ := strings.Cut(script, "<<")
		names, texts = strings.FieldsFunc(head, func(r rune) bool { return strings.ContainsRune(" \t\n<|;&'\"", r) }), []string{script}
	}
	left := int64(maxPatches)
	for _, name := range names[:min(len(names), maxFiles)] {
		if f, err := files.Open(fspath.Join(in.Dir, name)); err == nil {
			text, _ := io.ReadAll(io.LimitReader(f, left))
			texts, left = append(texts, string(text)), left-int64(len(text))
			f.Close()
		}
	}
	strip, err := strconv.Atoi(o.Value("p"))
	if err != nil {
		strip = 1
	}
	for _, text := range texts {
		base := in.Dir
		if strings.Contains(text, "diff --git ") {
			base = top
		}
		for line := range strings.Lines(text) {
			if name := nameInHeader(line, strip); name != "" {
				paths = append(paths, filepath.Join(base, o.Value("directory"), name))
			}
		}
	}
	return paths
}

func nameInHeader(line string, strip int) string {
	for _, header := range []string{"--- ", "+++ ", "diff --git ", "rename from ", "rename to ", "copy to "} {
		name, found := strings.CutPrefix(line, header)
		if !found {
			continue
		}
		if name, _, _ = strings.Cut(strings.TrimRight(name, "\r\n"), "\t"); header == "diff --git " {
			name = name[:len(name)/2] // it is there twice, but for a rename
		} else if header[0] == 'r' || header[0] == 'c' {
			strip--
		}
		if plain, err := strconv.Unquote(name); err == nil {
			name = plain
		}
		parts := strings.SplitN(name, "/", max(strip, 0)+1)
		return parts[len(parts)-1]
	}
	return ""
}
