package guard

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// connects notes a connection to a host. The jail's loopback is its own, so a
// request there is part of testing.
func (c *call) connects(host string) {
	if c.output = foreign; isLoopback(host) {
		c.is(BuildTest, "loopback", "talks to the jail's own loopback")
	} else {
		c.reaches(host)
	}
}

// reaches notes that the command uses the network, and where to if that is known.
func (c *call) reaches(destinations ...string) {
	c.is(Network, "network", "uses the network")
	for _, d := range destinations {
		if d != "" && known(d) {
			c.Destinations = union(c.Destinations, []string{d})
		}
	}
}

func isLoopback(host string) bool {
	if host = strings.ToLower(host); host == "localhost" {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// hostOf returns the host of a URL, whose scheme may be missing.
func hostOf(url string) string {
	if scheme, rest, ok := strings.Cut(url, "://"); ok && !strings.ContainsAny(scheme, "/?#") {
		url = rest
	}
	if end := strings.IndexAny(url, "/?#"); end >= 0 {
		url = url[:end]
	}
	if strings.ContainsAny(url, `\{`) { // programs disagree about these
		return url
	}
	url = url[strings.LastIndexByte(url, '@')+1:]
	if address, ok := strings.CutPrefix(url, "["); ok {
		url, _, _ = strings.Cut(address, "]")
		return url
	}
	if strings.Count(url, ":") == 1 {
		url, _, _ = strings.Cut(url, ":")
	}
	return url
}

// remoteHost returns the host of a URL or of scp's host:path.
func remoteHost(name string) (string, bool) {
	if strings.Contains(name, "://") {
		return hostOf(name), !strings.HasPrefix(name, "file:")
	}
	host, _, ok := strings.Cut(name, ":")
	return hostOf(host), ok && host != "" && !strings.Contains(host, "/")
}

// requests notes the URLs that a program fetches.
func (c *call) requests(urls []string) {
	for _, url := range urls {
		if !strings.HasPrefix(url, "file://") {
			c.connects(hostOf(url))
		}
	}
	if len(urls) == 0 {
		c.connects(unknown)
	}
}

// remoteShell judges ssh and the programs that copy through it. What runs on
// the other machine is not judged.
func (c *call) remoteShell() {
	var o getopt.Parsed
	switch c.name {
	case "rsync":
		o = getopt.Parse(getopt.Exact, c.args, `e|rsh= exclude= include= f|filter= exclude-from= include-from= files-from=
			rsync-path= port= chmod= chown= bwlimit= timeout= link-dest= T|temp-dir=`,
			"delete|del|delete-before|delete-during|delete-delay|delete-after|delete-excluded", "remove-source-files")
	case "scp":
		o = getopt.Parse(getopt.InOrder, c.args, "c= D= F= i= J= l= o= P= e|S= X=")
	default:
		o = getopt.Parse(getopt.InOrder, c.args, "B= b= c= D= E= F= I= i= J= L= l= m= O= o= P= p= Q= R= S= W= w=")
	}
	c.output = foreign
	c.reaches()
	defer c.sshReach(o)
	for _, setting := range o.Values("o") {
		if i := strings.IndexAny(setting, "= "); i > 0 && in("proxycommand localcommand knownhostscommand", strings.ToLower(setting[:i])) {
			c.runsOption(setting[:i], setting[i+1:])
		}
	}
	if !in("rsync scp", c.name) {
		c.reaches(hostOf(o.Operand(0)))
		c.sendsInput()
		return
	}
	if shell := o.Value("e"); shell != "" && shell != "ssh" {
		c.runsOption("its remote shell", shell)
	}
	for _, name := range o.Operands {
		if host, ok := remoteHost(name); ok {
			c.reaches(host)
		}
	}
	last := o.Operand(len(o.Operands) - 1)
	if _, remote := remoteHost(last); remote {
		c.uploadsCopied(o.Operands)
	} else if len(o.Operands) > 1 {
		c.writes(last)
	}
	// Allowing the network does not allow removing.
	if _, remote := remoteHost(last); o.From(2) || o.From(1) && !remote {
		c.j.add(Command{Text: c.Text, Program: c.Program, Class: Destructive, Rule: "remove",
			Reason: "removes files", Targets: slices.Clone(c.Targets)})
	}
}

func (c *call) networkClient() {
	switch c.name {
	case "nc", "telnet":
		o := getopt.Parse(getopt.GNU, c.args, "w|wait= p= s= i= q= x|proxy= X= e|exec|c|sh-exec= l|listen o|output=")
		if o.Has("l") {
			c.connects("localhost")
		} else if c.connects(cmp.Or(o.Operand(0), unknown)); o.Has("x") {
			c.reaches(hostOf(o.Value("x")))
		}
		if c.sendsInput(); o.Has("o") {
			c.writes(o.Value("o"))
		}
		if o.Has("e") {
			c.stdin = foreign
			c.runsOption("-e", o.Value("e"))
		}
	case "http", "https", "xh":
		o := getopt.Parse(getopt.GNU, c.args, "a|auth= o|output= proxy= p|print= timeout= session= d|download")
		url := o.Operand(0)
		if in("GET POST PUT PATCH DELETE HEAD OPTIONS", url) {
			url = o.Operand(1)
		}
		if strings.HasPrefix(url, ":") {
			url = "localhost" + url
		}
		if c.requests([]string{url}); o.Has("o", "d", "proxy", "session") {
			c.reaches()
		}
		for _, item := range o.Operands { // field@file and field=@file, but not field=me@host
			if field, file, ok := strings.Cut(item, "@"); ok && item != url && !strings.ContainsAny(strings.TrimRight(field, ":="), ":=") {
				c.uploads(file)
			}
		}
	case "socat":
		c.socat()
	case "ping", "ping6":
		c.requests(getopt.Parse(getopt.GNU, c.args, "c= i= W= w= s= t= I=").Operands)
	default:
		c.output = foreign
		c.reaches()
		for _, arg := range getopt.Parse(getopt.GNU, c.args).Operands {
			if strings.Contains(arg, ".") {
				c.reaches(hostOf(arg))
			}
		}
	}
}

// socat joins two addresses, of which one may be a file or a program.
func (c *call) socat() {
	c.output = foreign
	c.reaches()
	addresses := getopt.Parse(getopt.OneDash, c.args, "b= t= T= lf=").Operands
	connected := slices.ContainsFunc(addresses, func(a string) bool { return hasPrefixIn("tcp udp openssl ssl", strings.ToLower(a)) })
	for _, address := range addresses {
		kind, value, _ := strings.Cut(address, ":")
		value, _, _ = strings.Cut(value, ",")
		switch kind = strings.ToLower(kind); {
		case in("exec system", kind):
			if connected {
				c.stdin = foreign
			}
			c.runsOption(kind+":", value)
		case in("file open gopen", kind) && address == addresses[0]:
			c.uploads(value)
		case in("file open gopen create creat", kind):
			c.writes(value)
		case in("tcp tcp4 tcp6 udp openssl ssl", kind):
			c.reaches(hostOf(value))
		}
	}
}
