package guard

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/getopt"
)

// onlyLists reports whether an administrator's tool is only asked what there is.
func (c *call) onlyLists() bool {
	o := getopt.Parse(getopt.GNU, c.args)
	switch c.name {
	case "mount":
		return len(c.args) == 0
	case "crontab":
		return len(c.args) == 1 && o.Has("l")
	case "dpkg":
		return len(o.Options) == 1 && o.Has("l", "list", "L", "listfiles", "s", "status", "S", "search")
	}
	return false
}

func (c *call) serviceManager() {
	o := getopt.Parse(getopt.GNU, c.args, "H|host= M|machine= t|type= p|property= s|signal= n|lines= o|output= message= when= job-mode=")
	verb := o.Operand(0)
	if in("start isolate restart", verb) && strings.HasSuffix(o.Operand(1), ".target") {
		verb = strings.TrimSuffix(o.Operand(1), ".target")
	}
	if c.name != "systemctl" && in("0 6", verb) || c.name == "systemctl" && (in(powerSwitches, verb) || verb == "soft-reboot") {
		c.stopsMachine()
	}
	c.needsPrivilege()
}

// setting judges the programs that show a setting of the machine or change it.
func (c *call) setting() {
	var changes bool
	switch c.name {
	case "date":
		o := getopt.Parse(getopt.GNU, c.args, "s|set= d|date= f|file= r|reference= I|iso-8601? v=")
		changes = o.Has("s") || o.Operand(0) != "" && strings.Trim(o.Operand(0), "0123456789.") == ""
	case "hostname":
		o := getopt.Parse(getopt.GNU, c.args, "F|file=")
		changes = o.Has("F") || len(o.Operands) > 0
	case "sysctl":
		o := getopt.Parse(getopt.GNU, c.args, "w|write p|f|load? system")
		changes = o.From(0) || slices.ContainsFunc(o.Operands, func(s string) bool { return strings.Contains(s, "=") })
	case "ip":
		o := getopt.Parse(getopt.OneDash, c.args, "b|batch= n|netns= f|family=")
		changes = o.Has("b") || len(o.Operands) > 1 && !in("show sh list ls get", o.Operand(1))
	case "ifconfig":
		changes = len(c.args) > 1
	case "dmesg":
		changes = getopt.Parse(getopt.GNU, c.args, "c|read-clear C|clear D|console-off E|console-on n|console-level=", "l|level=").From(0)
	}
	if changes {
		c.is(Privileged, "setting", "changes a setting of the machine")
	}
}
