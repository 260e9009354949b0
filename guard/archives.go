package guard

import (
	"cmp"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

func (c *call) tar() {
	const programs = 1
	const options = `f|file= C|directory= T|files-from= X|exclude-from= exclude= b|blocking-factor= H|format= N|newer= K= L= V|label=
		g|listed-incremental= index-file|volno-file= one-top-level? transform|xform= strip-components= owner= group= mode= mtime= checkpoint?
		t|list c|create x|extract|get r|append u|update A|concatenate|catenate d|diff|compare delete
		O|to-stdout P|absolute-names remove-files recursive-unlink force-local`
	o := getopt.Parse(getopt.GNU, tarArgs(c.args), options,
		"I|use-compress-program= to-command= checkpoint-action= rsh-command= rmt-command= F|info-script|new-volume-script=")
	for _, option := range o.Options {
		if option.List == programs {
			c.runsOption("tar's "+dashed(option.Name), strings.TrimPrefix(option.Value, "exec="))
		}
	}
	archive := o.Value("f")
	if host, ok := remoteHost(archive); ok && !o.Has("force-local") {
		c.connects(host)
	}
	for _, file := range o.Values("g", "index-file") {
		c.writes(file)
	}
	if o.Has("remove-files", "recursive-unlink", "delete") {
		c.is(Destructive, "remove", "removes files")
	}
	switch {
	case o.Has("c", "r", "u", "A"):
		if archive != "" && archive != "-" {
			c.writes(archive)
		}
	case o.Has("x") && !o.Has("O"):
		// -C holds only for the members that follow it.
		if o.Has("P") || !getopt.Parse(getopt.InOrder, tarArgs(c.args), options).Has("C") {
			c.writesUnder(".")
		}
		for _, dir := range o.Values("C", "one-top-level") {
			c.writesUnder(dir)
		}
	case !o.Has("t", "d", "x"):
		c.is(Write, "writes", "can change files")
	}
}

// tarArgs rewrites the old form, "tar cfC out dir", with dashes.
func tarArgs(args []string) []string {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") || !known(args[0]) {
		return args
	}
	var dashed []string
	rest := args[1:]
	for _, letter := range args[0] {
		if dashed = append(dashed, "-"+string(letter)); strings.ContainsRune("fCTXbHNKLVgIF", letter) && len(rest) > 0 {
			dashed, rest = append(dashed, rest[0]), rest[1:]
		}
	}
	return append(dashed, rest...)
}

func (c *call) zip() {
	if c.name == "unzip" {
		if o := getopt.Parse(getopt.GNU, c.args, "d= P="); o.Has(":") { // lets a name climb out with ".."
			c.writesUnder(unknown)
		} else if !o.Has("l", "t", "p", "c", "v", "z", "Z") {
			c.writesUnder(cmp.Or(o.Value("d"), "."))
		}
		return
	}
	for i, arg := range c.args {
		if command, ok := strings.CutPrefix(arg, "--unzip-command="); ok {
			c.runsOption("--unzip-command", command)
		} else if in("-TT --unzip-command", arg) && i+1 < len(c.args) {
			c.runsOption(arg, c.args[i+1])
		}
	}
	o := getopt.Parse(getopt.GNU, c.args, "m|move d|delete P|password= b= n= t= O|output-file|out=")
	if o.Has("m", "d") {
		c.is(Destructive, "remove", "removes files")
	}
	if archive := cmp.Or(o.Value("O"), o.Operand(0), "-"); archive != "-" {
		c.writes(archive)
	}
}

func (c *call) compress() {
	o := getopt.Parse(getopt.GNU, c.args, "c|stdout|to-stdout l|list t|test S|suffix= T|threads= o=")
	if o.Has("o") {
		c.writes(o.Value("o"))
	}
	if o.Has("rm") {
		c.is(Destructive, "remove", "removes files")
	}
	if o.Has("c", "l", "t", "o") {
		return
	}
	if o.Has("files", "files0", "filelist") {
		c.writesUnder(unknown)
	}
	for _, file := range o.Operands {
		if file != "-" {
			c.writes(file)
		}
	}
}

func (c *call) decode() {
	o := getopt.Parse(getopt.GNU, c.args, "d|D|decode w|wrap= o|output|output-file=")
	if o.Has("d") || c.name == "uudecode" {
		c.output = foreign
	}
	if o.Has("o") {
		c.writes(o.Value("o"))
	} else if c.name == "uudecode" {
		c.writesUnder(".")
	}
}

func (c *call) openssl() {
	o := getopt.Parse(getopt.OneDash, c.args, "out|keyout|writerand|CAserial|sess_out|keylogfile= connect= engine|provider|provider-path= in= d|decrypt")
	for _, file := range o.Values("out") {
		c.writes(file)
	}
	if o.Has("d") {
		c.output = foreign
	}
	switch verb := o.Operand(0); {
	case in("s_client s_time ocsp", verb):
		c.connects(hostOf(cmp.Or(o.Value("connect"), o.Operand(1), unknown)))
	case o.Has("engine") || !in("version dgst md5 sha1 sha256 sha512 rand x509 base64 enc verify list ciphers asn1parse", verb):
		c.is(Write, "writes", "can change files")
	}
}

// dashed spells an option's name as it is typed.
func dashed(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// archiver judges the programs whose first argument says whether they only list an archive.
func (c *call) archiver() {
	var lists bool
	switch o := getopt.Parse(getopt.GNU, c.args); c.name {
	case "ar", "jar":
		lists = len(c.args) > 1 && in("t tv tf tvf p", strings.TrimPrefix(c.args[0], "-")) &&
			len(getopt.Parse(getopt.GNU, c.args[1:]).Options) == 0
	default:
		lists = in("l t", o.Operand(0))
	}
	if !lists {
		c.is(Write, "writes", "can change files")
	}
}
