package guard

import (
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// listers change nothing when they are given one of options or verbs, and no
// further option but others.
var listers = [...]struct{ names, options, others, verbs string }{
	{names: "crontab", options: "l"},
	{names: "dpkg", options: "l|list L|listfiles s|status S|search print-architecture get-selections"},
	{names: "rpm", options: "q|query", others: "a|all i|info l|list f|file"},
	{names: "ldconfig", options: "p|print-cache"},
	{names: "update-alternatives", options: "list display query"},
	{names: "ssh-keygen", options: "l", others: "f= E= v"},
	{names: "patch", options: "dry-run", others: "p|strip= i|input= R|reverse s|silent N|forward d|directory="},
	{names: "apk snap flatpak", verbs: "list"},
}

// onlyLists reports whether a tool that can change much is only asked what there is.
func (c *call) onlyLists() bool {
	for _, l := range listers {
		if in(l.names, c.name) {
			o := getopt.Parse(getopt.Exact, c.args, l.options, l.others)
			return !o.From(-1) && (o.From(0) || in(l.verbs, o.Operand(0)))
		}
	}
	return c.name == "mount" && len(c.args) == 0
}

func (c *call) serviceManager() {
	o := getopt.Parse(getopt.GNU, c.args, "H|host= M|machine= t|type= p|property= s|signal= n|lines= o|output= message= when= job-mode=")
	verb := o.Operand(0)
	if unit := o.Operand(1); in("start isolate restart", verb) {
		if name, ok := strings.CutSuffix(unit, ".target"); ok {
			verb = name
		} else if name, ok := strings.CutPrefix(unit, "systemd-"); ok {
			verb = strings.TrimSuffix(name, ".service")
		}
	}
	if in("init telinit", c.name) {
		verb = "runlevel" + verb
	}
	if in(powerSwitches, verb) || in("soft-reboot runlevel0 runlevel6 ctrl-alt-del", verb) {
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

// diskTool is an administrator's tool that overwrites a disk only when it is told to.
type diskTool struct {
	names   string
	verbs   string // "*" if it always does
	options string
}

var diskTools = [...]diskTool{
	{names: "cryptsetup", verbs: "luksFormat erase luksErase reencrypt"},
	{names: "nvme", verbs: "format sanitize write write-zeroes"},
	{names: "diskutil", verbs: "eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk"},
	{names: "badblocks", options: "w"},
	{names: "hdparm", options: "security-erase security-erase-enhanced write-sector trim-sector-ranges"},
	{names: "pvcreate nwipe", verbs: "*"},
}

func findDiskTool(name string) *diskTool {
	for i := range diskTools {
		if in(diskTools[i].names, name) {
			return &diskTools[i]
		}
	}
	return nil
}

func (c *call) useDiskTool() {
	t := findDiskTool(c.name)
	c.needsPrivilege()
	o := getopt.Parse(getopt.Exact, c.args, t.options)
	if t.verbs != "*" && !anyIn(t.verbs, o.Operands) && !o.From(0) {
		return
	}
	for _, operand := range o.Operands {
		if c.target(operand).place == device {
			c.writes(operand)
		}
	}
}
