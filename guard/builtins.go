package guard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/getopt"
)

// plainBuiltins change nothing that the judge follows.
const plainBuiltins = `: true false test [ exit return break continue wait fg bg disown type times
	umask ulimit shopt unalias getopts help logout caller dirs bind complete compopt
	suspend let export local declare typeset readonly`

// takeNames are the builtins whose arguments may be elements of arrays.
const takeNames = "test [ read unset wait let"

// shellBuiltin judges a builtin, and reports whether the command is one.
func (c *call) shellBuiltin() bool {
	j := c.j
	if in(takeNames, c.argv[0]) {
		for _, arg := range c.args {
			j.subscript(arg)
		}
	}
	switch name := c.argv[0]; name {
	case "cd", "pushd", "popd":
		c.changeDirectory()
	case "pwd":
		c.output = c.dir + "\n"
	case "echo":
		c.echo()
	case "printf":
		c.printf()
	case "read", "mapfile", "readarray":
		o := getopt.Parse(getopt.InOrder, c.args, "a= d= i= n= N= p= u= O= s C= c=")
		for _, name := range slices.Concat(o.Operands, o.Values("a"), []string{"REPLY"}) {
			j.assign(name, derived(c.stdin))
		}
		if c.output = ""; o.Has("C") {
			c.evaluates(o.Value("C"))
		}
	case "unset":
		for _, name := range getopt.Parse(getopt.InOrder, c.args).Operands {
			j.put(name, variable{unknown, true, false})
			j.put(name+functionKey, variable{})
		}
	case "set":
		o := getopt.Parse(getopt.InOrder, c.args, "o=")
		if o.Has("a") || slices.Contains(o.Values("o"), "allexport") {
			j.assign(allExportKey, "")
		}
		if o.Dashes >= 0 && len(o.Operands) <= maxVariables {
			j.params = append([]string{}, o.Operands...)
		} else if len(o.Operands) > 0 {
			j.params = nil
		}
		c.output = ""
	case "shift":
		if n, err := strconv.Atoi(cmp.Or(strings.Join(c.args, ""), "1")); err == nil && n >= 0 && n <= len(j.params) {
			j.params = j.params[n:]
		} else {
			j.params = nil
		}
	case "eval":
		text := strings.Join(withoutDashes(c.args), " ")
		if c.evaluates(text); strings.Contains(text, unknown) {
			j.forget()
		}
	case "trap":
		if o := getopt.Parse(getopt.InOrder, c.args); len(o.Operands) > 1 && o.Operand(0) != "-" && len(o.Options) == 0 && !j.declares(o.Operand(0)) {
			j.isolated(func() {
				j.assign(dirKey, unknown) // it runs later
				j.forget()
				c.evaluates(o.Operand(0))
			})
		}
	case "alias":
		for _, arg := range c.args {
			if _, value, ok := strings.Cut(arg, "="); ok {
				j.isolated(func() { c.evaluates(value) })
			}
		}
	case "source", ".":
		c.source()
	case "command", "builtin":
		if o := getopt.Parse(getopt.InOrder, c.args); o.Has("v", "V") {
			c.which(o.Operands)
		} else if len(o.Operands) > 0 {
			p := c.payload(o.Operands)
			p.inShell, p.noFunction = true, true
			c.output = p.judge()
		}
	case "exec":
		o := getopt.Parse(getopt.InOrder, c.args, "a=")
		c.runs(calledAs(o.Value("a"), o.Operands))
	case "compgen":
		o := getopt.Parse(getopt.InOrder, c.args, "A= C= F= G= P= S= W= X= o=")
		if c.output = unknown; o.Has("C") {
			c.evaluates(o.Value("C"))
		}
		c.j.expandsLater(o.Value("W"))
	case "kill":
		c.kill()
	case "history":
		if o := getopt.Parse(getopt.InOrder, c.args); o.Has("w", "a") {
			c.writes(cmp.Or(o.Operand(0), unknown))
		}
	case "jobs":
		if o := getopt.Parse(getopt.InOrder, c.args); o.Has("x") {
			c.runs(o.Operands)
		} else if c.output = ""; o.Has("p") {
			c.output = ownProcess
		}
	case "hash", "enable", "fc":
		if o := getopt.Parse(getopt.InOrder, c.args); o.Has("p", "f", "s", "e") {
			c.is(Write, "runs-program", "changes what a command's name runs")
		}
	default:
		if !in(plainBuiltins, name) {
			return false
		}
		c.output = ""
	}
	c.is(ReadOnly, "builtin", reasonBuiltin)
	return true
}

// expandsLater judges the substitutions in text that bash will expand, such as a prompt's.
func (j *judge) expandsLater(text string) {
	if strings.ContainsAny(text, "$`") {
		j.isolated(func() { (&call{j: j, stdin: unknown}).evaluates(": <<__end\n" + text + "\n__end") })
	}
}

// subscript judges a substitution in quoted text such as 'a[$(b)]', which bash
// runs when it takes the text as a name or a number.
func (j *judge) subscript(text string) {
	if name, index, ok := strings.Cut(text, "["); ok && hasPrefixIn("$( `", index) && syntax.ValidName(name[strings.LastIndexAny(name, "= ")+1:]) {
		j.expandsLater(text)
	}
}

func withoutDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

func (c *call) changeDirectory() {
	j, o := c.j, getopt.Parse(getopt.InOrder, c.args)
	dir := o.Operand(0)
	switch {
	case c.argv[0] == "popd" || c.argv[0] == "pushd" && dir == "":
		dir = unknown
	case len(o.Operands) == 0:
		dir = j.value("HOME")
	case dir == "-":
		dir = j.value("OLDPWD")
	}
	j.assign("OLDPWD", c.dir)
	j.assign(dirKey, strings.ReplaceAll(clean(absolute(c.dir, dir)), wildcard, unknown))
	j.spend(len(j.dir()))
	c.output = ""
}

func (c *call) echo() {
	args, end, escapes := c.args, "\n", false
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		if escapes = escapes || strings.Contains(args[0], "e"); strings.Contains(args[0], "n") {
			end = ""
		}
	}
	if c.output = strings.Join(args, " ") + end; escapes {
		c.output = unescape(c.output)
	}
}

func (c *call) printf() {
	o := getopt.Parse(getopt.InOrder, c.args, "v=")
	format := o.Operand(0)
	c.output = derived(c.args...)
	// A width could make the text as long as it likes.
	plain := strings.Count(format, "%") == strings.Count(format, "%s")+strings.Count(format, "%b")
	if plain {
		text, used, err := expand.Format(&expand.Config{}, format, append([]string{}, o.After(1)...))
		if err == nil && used >= len(o.After(1)) {
			c.output = text
		}
	}
	if o.Has("v") {
		c.j.subscript(o.Value("v"))
		c.j.assign(o.Value("v"), c.output)
		c.output = ""
	}
}

// which prints a program's path, so that "$(which go) test" is judged as go.
func (c *call) which(names []string) {
	if len(names) == 1 && known(names[0]) && !strings.Contains(names[0], "/") {
		c.output = cmp.Or(c.search(names[0]), names[0]) + "\n"
	}
}

// environmentScripts set a toolchain's variables when they are sourced.
const environmentScripts = `activate nvm.sh conda.sh sdkman-init.sh asdf.sh emsdk_env.sh os-release
	.bashrc .bash_profile .profile profile`

func (c *call) source() {
	args := withoutDashes(c.args)
	if len(args) == 0 {
		return
	}
	file := args[0]
	switch base := file[strings.LastIndexByte(file, '/')+1:]; {
	case isForeignFile(file) || isStdin(file) && isForeign(c.stdin):
		c.runsForeign()
	case (in(environmentScripts, base) || strings.HasSuffix(file, "/.cargo/env")) && c.target(file).place == elsewhere:
		c.is(BuildTest, "environment-script", "sets up a toolchain's environment")
	default:
		// A yes covers the programs in the file, which the user cannot see here.
		c.Program = ""
		c.is(c.j.unknowable(), "script", "runs the commands in a file")
		if isStdin(file) && nameless(c.stdin) != unknown {
			c.evaluates(c.takeStdin())
		}
		c.j.forget()
	}
}

func isStdin(file string) bool { return in("- /dev/stdin /dev/fd/0 /proc/self/fd/0", file) }

// isForeignFile reports whether file is a process substitution of foreign text.
func isForeignFile(file string) bool { return file == "/dev/fd/"+foreign }

// takeStdin returns standard input, which is then used up.
func (c *call) takeStdin() (text string) {
	text, c.stdin = nameless(c.stdin), unknown
	return text
}

// kill asks unless the script signals only itself and its own jobs.
func (c *call) kill() {
	args := c.args
	if len(args) == 0 || in("-l -L -0 --list", args[0]) {
		return
	}
	if in("-s -n --signal", args[0]) {
		args = args[min(2, len(args)):]
	} else if strings.HasPrefix(args[0], "-") {
		args = args[1:]
	}
	for _, process := range withoutDashes(args) {
		if !strings.HasPrefix(strings.TrimPrefix(process, "-"), "%") {
			c.is(Destructive, "kill", "ends processes")
		}
	}
}
