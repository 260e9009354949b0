package dialect

import (
	"fmt"
	"strings"
)

// SetOptions are the options of `set` that the shell has, by letter, in the
// order of $-.
var SetOptions = []struct {
	Letter byte
	Name   string
}{
	{'a', "allexport"}, {'b', "notify"}, {'e', "errexit"}, {'f', "noglob"}, {'h', "hashall"}, {'i', IsInteractive}, {'u', "nounset"},
	{'B', "braceexpand"}, {'C', "noclobber"}, {'E', "errtrace"}, {'H', "histexpand"}, {'T', "functrace"},
	{'c', HasCommand}, {'s', ReadsStdin},
}

// How the shell was started is kept among its options.
const (
	IsInteractive = Mark + "i"
	HasCommand    = Mark + "c"
	ReadsStdin    = Mark + "s"
)

// Lists of options, of `set` and of `shopt`.
const (
	// DefaultOptions are on at the start.
	DefaultOptions = `braceexpand hashall interactive-comments checkwinsize cmdhist complete_fullquote
		extquote force_fignore globasciiranges globskipdots hostcomplete interactive_comments
		patsub_replacement progcomp promptvars sourcepath`
	// InterpreterOptions are those that the interpreter acts on.
	InterpreterOptions = "allexport noglob nounset pipefail dotglob globstar nullglob"

	// ownOptions are acted on by the shell, or matter only to a construct that goes to bash.
	ownOptions = "errexit noclobber errtrace functrace extglob expand_aliases"
	// idleOptions are about bash's own prompt, history and completion.
	idleOptions = `hashall history histexpand emacs vi ignoreeof notify checkwinsize cmdhist complete_fullquote
		force_fignore hostcomplete progcomp promptvars histappend histreedit histverify lithist
		cdspell dirspell direxpand checkjobs checkhash no_empty_cmd_completion mailwarn login_shell`
	// offOptions can only be switched off, which they are.
	offOptions = `xtrace verbose monitor noexec onecmd keyword physical posix privileged nolog failglob
		nocaseglob nocasematch inherit_errexit lastpipe extdebug xpg_echo autocd cdable_vars execfail huponexit`
)

// Change switches one option.
type Change struct {
	Name string
	On   bool
}

// Supported tells whether the interpreter still runs scripts exactly after the change.
func (c Change) Supported() bool {
	return in(InterpreterOptions+" "+ownOptions+" "+idleOptions, c.Name) ||
		c.On && in(DefaultOptions, c.Name) || !c.On && in(offOptions, c.Name)
}

// ParseSet reads the arguments of `set`. Params is nil unless they are to be
// replaced, and gap is empty if the shell can do all that they ask.
func ParseSet(args []string) (changes []Change, params []string, gap string) {
	if len(args) == 0 {
		return nil, nil, "`set` with no arguments"
	}
	for len(args) > 0 {
		arg := args[0]
		switch {
		case arg == "--":
			return changes, append([]string{}, args[1:]...), ""
		case arg == "-" || arg == "+":
			return nil, nil, "`set " + arg + "`"
		case arg == "" || !strings.Contains("-+", arg[:1]):
			return changes, args, ""
		}
		args = args[1:]
		for _, letter := range []byte(arg[1:]) {
			c, spelled := Change{nameOfLetter(letter), arg[0] == '-'}, fmt.Sprintf("%c%c", arg[0], letter)
			if letter == 'o' && len(args) > 0 {
				c.Name, spelled, args = args[0], spelled+" "+args[0], args[1:]
			}
			if !c.Supported() || !IsSetOption(c.Name) {
				return nil, nil, "`set " + spelled + "`"
			}
			changes = append(changes, c)
		}
	}
	return changes, nil, ""
}

func nameOfLetter(letter byte) string {
	for _, o := range SetOptions {
		if o.Letter == letter {
			return o.Name
		}
	}
	return map[byte]string{'x': "xtrace", 'v': "verbose", 'm': "monitor"}[letter]
}

// IsSetOption tells an option of `set` from one of `shopt`.
func IsSetOption(name string) bool {
	return in(`allexport braceexpand emacs errexit errtrace functrace hashall histexpand history ignoreeof
		interactive-comments keyword monitor noclobber noexec noglob nolog notify nounset onecmd physical
		pipefail posix privileged verbose vi xtrace`, name)
}

// ParseShopt reads the arguments of `shopt`. Mode is its one flag, or "" for a query.
func ParseShopt(args []string) (mode string, names []string, gap string) {
	if len(args) > 0 && in("-s -u -q -p", args[0]) {
		mode, args = args[0], args[1:]
	}
	if len(args) == 0 {
		return "", nil, "`shopt` with no names"
	}
	for _, name := range args {
		c := Change{name, mode == "-s"}
		if mode != "-s" && mode != "-u" {
			c.On = in(DefaultOptions, name)
		}
		if !c.Supported() || IsSetOption(name) {
			return "", nil, strings.Join(strings.Fields("`shopt "+mode+" "+name+"`"), " ")
		}
	}
	return mode, args, ""
}
