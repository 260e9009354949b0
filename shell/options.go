package shell

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/shell/internal/builtin"
	"github.com/unixagent/ua/shell/internal/dialect"
)

// options returns those of `set` and of `shopt` that are on.
func (v variables) options() []string { return v.Get(optionsVariable).List }

func (v variables) option(name string) bool { return slices.Contains(v.options(), name) }

// switchOption records a change, and brings $- up to date.
func (v variables) switchOption(c dialect.Change) {
	options := slices.DeleteFunc(slices.Clone(v.options()), func(name string) bool { return name == c.Name })
	if c.On {
		options = append(options, c.Name)
	}
	v.putList(optionsVariable, options)
	var letters []byte
	for _, o := range dialect.SetOptions {
		if slices.Contains(options, o.Name) {
			letters = append(letters, o.Letter)
		}
	}
	v.put(dialect.Flags, string(letters))
}

// switchOptions also tells the interpreter of those that it acts on.
func (f *frame) switchOptions(changes ...dialect.Change) {
	for _, c := range changes {
		if f.vars.switchOption(c); !slices.Contains(strings.Fields(dialect.InterpreterOptions), c.Name) {
			continue
		}
		args := []string{"shopt", "-u", c.Name}
		if c.On {
			args[1] = "-s"
		}
		if dialect.IsSetOption(c.Name) {
			args = slices.Insert(args, 1, "-o")
		}
		_ = f.hc.Builtin(f.ctx, args) // it knows each of these
	}
}

func (f *frame) set(args []string) error {
	changes, params, gap := dialect.ParseSet(args)
	if gap != "" {
		return builtin.Unsupported(gap)
	}
	if f.switchOptions(changes...); params == nil {
		return nil
	}
	err := f.hc.Builtin(f.ctx, append([]string{"set", "--"}, params...))
	f.r.Params = params
	return err
}

func (f *frame) shopt(args []string) error {
	mode, names, gap := dialect.ParseShopt(args)
	if gap != "" {
		return builtin.Unsupported(gap)
	}
	status, listing := 0, ""
	for _, name := range names {
		flag, state := "-s", "on"
		if !f.vars.option(name) {
			flag, state, status = "-u", "off", 1
		}
		switch mode {
		case "-s", "-u":
			f.switchOptions(dialect.Change{Name: name, On: mode == "-s"})
			status = 0
		case "-p":
			listing += "shopt " + flag + " " + name + "\n"
		case "":
			listing += name + strings.Repeat(" ", max(0, 15-len(name))) + "\t" + state + "\n"
		}
	}
	if err := f.forBuiltin("shopt").Print(listing); err != nil {
		return err
	}
	return exitStatus(status)
}

// commandsFor returns the commands that have the effect of bash's own options.
func commandsFor(options []string) string {
	return strings.NewReplacer(" -O ", "; shopt -s ", " +O ", "; shopt -u ", " -", "; set -", " +", "; set +").Replace(": " + strings.Join(options, " "))
}
