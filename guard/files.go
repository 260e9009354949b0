package guard

import (
	"cmp"
	"path"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

func (c *call) remove() {
	options := "r|R|recursive"
	switch c.name {
	case "shred":
		options = "n|iterations= s|size= random-source="
	case "truncate":
		options = "s|size= r|reference="
	}
	o := getopt.Parse(getopt.GNU, c.args, options)
	if in("shred truncate", c.name) {
		c.is(Destructive, "remove", "discards the contents of files")
		for _, file := range o.Operands {
			c.writes(file)
		}
		return
	}
	c.is(Destructive, "remove", "removes files")
	recursive := o.Has("r") || c.name == "rimraf"
	for _, file := range o.Operands {
		if recursive {
			c.sweeps(file, "removes", false)
		}
		c.affects(file)
	}
}

func (c *call) changeMode() {
	c.is(Destructive, "permissions", "changes permissions or owners")
	o := getopt.Parse(getopt.GNU, c.args, "R|recursive reference= from=")
	files, recursive := o.After(1), o.Has("R")
	// In "chmod -w FILE" the mode looks like an option.
	if o.Has("reference") || in("chmod chattr", c.name) && o.Has("r", "w", "x", "X", "s", "t", "i", "a") {
		files = o.Operands
	}
	for _, file := range files {
		if recursive {
			c.sweeps(file, "changes the permissions of", true)
		}
		c.affects(file)
	}
}

func (c *call) create() {
	options := ""
	switch c.name {
	case "touch":
		options = "d|date= r|reference= t= time="
	case "mkdir", "mkfifo":
		options = "m|mode="
	case "tee":
		c.output = c.stdin
	}
	for _, file := range getopt.Parse(getopt.GNU, c.args, options).Operands {
		c.writes(file)
	}
}

// copy judges cp, mv, ln and install.
func (c *call) copy() {
	options := "t|target-directory= T|no-target-directory S|suffix= s|symbolic l|link"
	if c.name == "install" {
		options += " m|mode= o|owner= g|group= d|directory strip-program="
	}
	o := getopt.Parse(getopt.GNU, c.args, options)
	sources, destination := o.Operands, o.Value("t")
	switch last := len(sources) - 1; {
	case c.name == "install" && o.Has("d"):
		for _, dir := range sources {
			c.writes(dir)
		}
		return
	case o.Has("t"):
	case last > 0:
		sources, destination = sources[:last], sources[last]
	case c.name == "ln":
		destination = "."
	default:
		c.is(Write, "file", "writes files")
		return
	}
	if o.Has("strip-program") {
		c.runsOption("--strip-program", o.Value("strip-program"))
	}
	t := c.target(destination)
	intoDir := !o.Has("T") && (o.Has("t") || t.mode.IsDir() || len(sources) > 1 || destination == "." || strings.HasSuffix(destination, "/"))
	if !intoDir || t.place == device {
		c.writes(destination)
	}
	// A hard link lets the file be written under its other name.
	hard := o.Has("l") || in("ln link", c.name) && !o.Has("s")
	for _, source := range sources {
		if !c.j.spend(len(destination)) {
			return
		}
		if o.Has("parents") {
			c.writes(destination + "/" + source)
		} else if intoDir && path.Base(source) == "." {
			c.writesUnder(destination)
		} else if intoDir {
			c.writes(destination + "/" + path.Base(source))
		}
		if c.name == "mv" {
			c.writes(source)
		} else if hard && c.target(source).place != scratch {
			c.is(Write, "file", "makes a hard link")
		}
	}
}

func (c *call) mktemp() {
	o := getopt.Parse(getopt.GNU, c.args, "p= tmpdir? suffix= u|dry-run")
	dir := cmp.Or(o.Value("p"), o.Value("tmpdir"))
	if dir == "" && (len(o.Operands) == 0 || o.Has("t", "tmpdir")) {
		if dir, _ = lookup(c.env, "TMPDIR"); dir == "" && len(c.j.Scratch) > 0 {
			dir = c.j.Scratch[0]
		} else if dir == "" {
			return
		}
	}
	file := absolute(absolute(c.dir, dir), cmp.Or(o.Operand(0), "tmp.")) + unknown
	if c.output = file + "\n"; !o.Has("u") {
		c.writes(file)
	}
}

func (c *call) dd() {
	for _, arg := range c.args {
		if file, ok := strings.CutPrefix(arg, "if="); ok && !isStdin(file) {
			c.output = contents(file)
		} else if file, ok := strings.CutPrefix(arg, "of="); ok {
			// Bash expands a tilde after the "=" of any word that looks like an assignment.
			if strings.HasPrefix(file, "~/") {
				file = c.j.value("HOME") + file[1:]
			}
			if t := c.writes(file); t.place == elsewhere && t.exists {
				c.is(Destructive, "overwrite", "overwrites an existing file")
			}
		}
	}
}

// filterToFile judges the filters whose second operand is their output.
func (c *call) filterToFile() {
	var o getopt.Parsed
	switch c.name {
	case "uniq":
		o = getopt.Parse(getopt.GNU, c.args, "f|skip-fields= s|skip-chars= w|check-chars=")
	case "xxd":
		o = getopt.Parse(getopt.OneDash, c.args, "c|cols= g|groupsize= l|len= o= s|seek= n|name= r|revert|rp")
		if o.Has("r") {
			c.output = foreign
		}
	case "ddrescue":
		o = getopt.Parse(getopt.GNU, c.args, "b= c= i= o= r= s=")
		c.is(Write, "file", "writes files")
	case "pdftotext":
		if o = getopt.Parse(getopt.OneDash, c.args, "f= l= r= enc="); len(o.Operands) == 1 {
			c.writes(strings.TrimSuffix(o.Operand(0), ".pdf") + ".txt")
		}
	case "split":
		o = getopt.Parse(getopt.GNU, c.args, "a|suffix-length= b|bytes= C|line-bytes= l|lines= n|number= t|separator= filter= additional-suffix=")
		if c.writes(cmp.Or(o.Operand(1), "x") + unknown); o.Has("filter") {
			c.runsOption("--filter", o.Value("filter"))
		}
		return
	case "csplit":
		o = getopt.Parse(getopt.GNU, c.args, "f|prefix= b|suffix-format= n|digits=")
		c.writes(cmp.Or(o.Value("f"), "xx") + unknown)
		return
	}
	if file := o.Operand(1); file != "" && file != "-" {
		c.writes(file)
	}
}

// pathName follows the programs that compute one path from another.
func (c *call) pathName() {
	c.output = derived(c.args...)
	if len(c.args) != 1 || c.args[0] == "" || c.args[0][0] == '-' || !known(c.args[0]) {
		return
	}
	switch name := c.args[0]; c.name {
	case "basename":
		c.output = path.Base(name) + "\n"
	case "dirname":
		if dir, _ := path.Split(strings.TrimRight(name, "/")); dir != "" || name[0] == '/' {
			c.output = cmp.Or(strings.TrimRight(dir, "/"), "/") + "\n"
		} else {
			c.output = ".\n"
		}
	default:
		c.output = c.target(name).resolved + "\n"
	}
}
