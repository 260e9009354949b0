package guard

import (
	"path"
	"slices"
	"strings"
)

// The parts of a find expression.
const (
	findValued = `-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -anewer -cnewer
		-mtime -atime -ctime -mmin -amin -cmin -size -perm -user -group -uid -gid -inum -links -samefile -used
		-fstype -context -type -xtype -maxdepth -mindepth -printf -regextype -D -files0-from`
	// findNeutral leave no file out. Any other part may, and so prevents a denial.
	findNeutral = `( ) -a -and -true -print -print0 -printf -ls -depth -d -xdev -mount -follow -noleaf -daystart -warn -nowarn
		-ignore_readdir_race -regextype -D -delete`
)

func (c *call) find() {
	args := c.args
	for len(args) > 0 && (in("-H -L -P -E -x --", args[0]) || strings.HasPrefix(args[0], "-O")) {
		args = args[1:]
	}
	n := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || in("( !", arg) })
	if n < 0 {
		return
	}
	s := selection{roots: args[:n]}
	if n == 0 {
		s.roots = []string{"."}
	}
	for args = args[n:]; len(args) > 0 && c.j.err == nil; args = args[min(1, len(args)):] {
		primary, value := args[0], ""
		switch {
		case (in(findValued, primary) || strings.HasPrefix(primary, "-newer")) && len(args) > 1:
			value, args = args[1], args[1:]
		case primary == "-delete":
			c.is(Destructive, "remove", "removes the files that it finds")
			for _, root := range s.roots {
				if c.j.spend(64) && !s.tested && !s.shallow {
					c.sweeps(root, "removes", false)
					c.affects(root)
				}
			}
		case in("-fprint -fprint0 -fprintf -fls", primary) && len(args) > 1:
			c.writes(args[1])
			args = args[1:]
		case in("-exec -execdir -ok -okdir", primary):
			end := 1
			for end < len(args) && args[end] != ";" && (args[end] != "+" || args[end-1] != "{}") {
				end++
			}
			c.runsOnFound(args[1:end], s, strings.HasSuffix(primary, "dir"))
			args = args[end:]
		}
		s.narrow(primary, value)
	}
}

// selection is the files that a find expression has let through so far.
type selection struct {
	roots   []string
	tested  bool // some are left out for what they are
	shallow bool // those beyond a depth are left out
	plain   bool // only regular files are left
}

func (s *selection) narrow(primary, value string) {
	switch {
	case primary == "-maxdepth":
		s.shallow = true
	case primary == "-type" && value == "f":
		s.plain = true
	case primary == "-mindepth" && in("0 1", value), in("-name -iname -path", primary) && value == "*":
	case !in(findNeutral, primary):
		s.tested = true
	}
}

// runsOnFound judges a command that is run for each file under the roots.
// Without a test, the roots themselves are among those files.
func (c *call) runsOnFound(argv []string, s selection, inTheirDir bool) {
	if len(argv) == 0 {
		return
	}
	for _, root := range s.roots {
		if !c.j.spend(lookCost + size(argv)) {
			return
		}
		// find does the recursion that the command would need an option for.
		if !s.tested && !s.shallow && in("rm unlink shred", path.Base(argv[0])) && slices.Contains(argv, "{}") {
			c.sweeps(root, "removes", false)
		}
		if s.tested || s.plain || strings.Contains(argv[0], "{}") {
			root += "/" + unknown
		}
		root = absolute(c.dir, root)
		p := c.payload(c.substitute(argv, "{}", root))
		if p.Text = shownArgs(argv); inTheirDir {
			p.dir = unknown
		}
		c.output = derived(c.output, p.judge())
	}
}

func (c *call) fd() {
	for i, arg := range c.args {
		command, attached := "", false
		if strings.HasPrefix(arg, "--exec") {
			_, command, attached = strings.Cut(arg, "=")
		} else if letters := strings.TrimLeft(arg, "-HIusigFaLp0l"); !strings.HasPrefix(arg, "-") ||
			strings.HasPrefix(arg, "--") || !hasPrefixIn("x X", letters) {
			continue
		} else {
			command, attached = letters[1:], len(letters) > 1
		}
		argv := c.args[i+1:]
		if attached {
			argv = append([]string{command}, argv...)
		}
		if len(argv) > 0 {
			c.runs(append(c.substitute(argv, "{}", unknown), unknown))
		}
		return
	}
}
