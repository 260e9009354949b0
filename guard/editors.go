package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/inline"
	"github.com/unixagent/ua/internal/getopt"
)

func (c *call) sed() {
	o := getopt.Parse(getopt.GNU, c.args, "e|expression= f|file= i|I|in-place? l|line-length= sandbox")
	scripts, files := o.Values("e"), o.Operands
	if !o.Has("e", "f") {
		if o.Has("i") && o.Operand(0) == "" { // BSD's sed -i ''
			o.Operands = o.After(1)
		}
		scripts, files = []string{o.Operand(0)}, o.After(1)
	}
	if o.Has("i") {
		for _, file := range files {
			if c.writes(file).place == elsewhere && c.Rule == "file" {
				c.Reason = "edits files in place"
			}
		}
		if len(files) == 0 || strings.Contains(o.Value("i"), "/") {
			c.is(Write, "file", "edits files in place")
		}
	}
	// The sandbox holds only for the scripts that follow it.
	if !o.Has("sandbox") || o.Options[0].Name != "sandbox" {
		c.hasEffects(inline.Sed(strings.Join(scripts, "\n")), o.Values("f"))
	}
}

func (c *call) awk() {
	o := getopt.Parse(getopt.InOrder, c.args, "F|field-separator= v|assign= f|file|E|exec= e|source= W=",
		"i|include= l|load= o|pretty-print? p|profile? d|dump-variables? D|debug?")
	program, files := strings.Join(o.Values("e"), "\n"), o.Operands
	if !o.Has("e", "f") {
		program, files = o.Operand(0), o.After(1)
	}
	if o.From(1) || o.Has("W") && !in("version interactive", o.Value("W")) {
		c.is(Write, "script", "loads code or writes files")
	}
	if slices.Contains(o.Values("i"), "inplace") {
		for _, file := range files {
			c.writes(file)
		}
	}
	c.hasEffects(inline.Awk(program), o.Values("f"))
}

// hasEffects judges a sed or awk program, and the files that hold more of it.
func (c *call) hasEffects(e inline.Effects, programFiles []string) {
	for _, file := range e.Files {
		if hasPrefixIn("/inet/ /inet4/ /inet6/", file) {
			c.connects(unknown)
		} else {
			c.writes(cmp.Or(file, unknown))
		}
	}
	for _, command := range e.Commands {
		c.runsOption("its program", command)
	}
	if e.RunsInput && leadsForeign(c.stdin) {
		c.runsForeign()
	}
	if e.Opaque {
		c.is(Write, "runs-program", "its program runs commands or writes files")
	}
	for _, file := range programFiles {
		if isForeignFile(file) || isStdin(file) && leadsForeign(c.stdin) {
			c.runsForeign()
		}
		c.is(Write, "script", "runs a script")
	}
}
