package guard

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/getopt"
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

// uploads puts a file that is sent away into the reason.
func (c *call) uploads(file string) {
	if c.Class != Network || c.Rule == "upload" {
		return
	}
	if isStdin(file) {
		file = cmp.Or(fileOf(c.stdin), "its standard input")
	}
	c.Rule, c.Reason = "upload", "sends "+shown(file)+" over the network"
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

// sendsInput warns of a file on the standard input of a program that passes it on.
func (c *call) sendsInput() {
	if file := fileOf(c.stdin); file != "" && file != "/dev/null" {
		c.uploads(file)
	}
}

// saves notes the file that a download is written to.
func (c *call) saves(file string) {
	if file != "-" {
		c.writes(file)
	}
}

func (c *call) curl() {
	const outputs, detours, bodies = 1, 2, 3
	o := getopt.Parse(getopt.GNU, c.args,
		`url= X|request= H|header= u|user= A|user-agent= e|referer= b|cookie= m|max-time= w|write-out= r|range= C|continue-at=
		E|cert= key= cacert= capath= connect-timeout= retry= retry-delay= retry-max-time= max-redirs= max-filesize= proto=
		limit-rate= y|speed-time= Y|speed-limit= z|time-cond= U|proxy-user= noproxy= data-raw= form-string= oauth2-bearer=
		Q|quote= t= P= interface= output-dir= O|remote-name|remote-name-all T|upload-file= I|head`,
		"o|output= D|dump-header= c|cookie-jar= trace= trace-ascii= stderr= libcurl= etag-save= hsts= alt-svc=",
		"x|proxy= preproxy= socks4= socks4a= socks5= socks5-hostname= resolve= connect-to= K|config= doh-url= unix-socket= abstract-unix-socket=",
		"d|data= data-binary= data-ascii= data-urlencode= json= F|form=")
	urls := append(o.Values("url"), o.Operands...)
	c.requests(urls)
	for _, option := range o.Options {
		if option.List == detours {
			c.reaches()
		}
	}
	if o.Has("x") {
		c.reaches(hostOf(o.Value("x")))
	}
	dir := absolute(c.dir, o.Value("output-dir"))
	if o.Has("O") {
		for _, url := range urls {
			c.writes(absolute(dir, path.Base(url)))
		}
	}
	for _, option := range o.Options {
		switch {
		case option.Name == "o" && option.Value != "-":
			c.writes(absolute(dir, option.Value))
		case option.List == outputs:
			c.saves(option.Value)
		case option.Name == "T":
			c.uploads(option.Value)
		case option.List == bodies:
			value := option.Value
			if option.Name == "F" {
				_, value, _ = strings.Cut(value, "=")
				value, _, _ = strings.Cut(value, ";")
			}
			if hasPrefixIn("@ <", value) && (value[0] == '@' || option.Name == "F") {
				c.uploads(value[1:])
			}
		}
	}
}

func (c *call) wget() {
	o := getopt.Parse(getopt.GNU, c.args, `O|output-document= o|output-file|a|append-output= P|directory-prefix= i|input-file=
		e|execute= config= use-askpass= post-file|body-file= post-data= body-data= method= header= U|user-agent= t|tries=
		T|timeout= w|wait= l|level= A|accept= R|reject= D|domains= n= user= password= spider`)
	if c.requests(o.Operands); o.Has("i", "e", "config") {
		c.reaches()
	}
	for _, file := range o.Values("O", "o") {
		c.saves(file)
	}
	if !o.Has("O", "spider") {
		c.writes(cmp.Or(o.Value("P"), ".") + "/" + path.Base(o.Operand(0)))
	}
	if o.Has("use-askpass") {
		c.runsOption("--use-askpass", o.Value("use-askpass"))
	}
	if o.Has("post-file") {
		c.uploads(o.Value("post-file"))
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
			"delete|del|delete-before|delete-during|delete-delay|delete-after|delete-excluded|remove-source-files")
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
		c.uploads(o.Operand(0))
	} else if len(o.Operands) > 1 {
		c.writes(last)
		if o.From(1) { // allowing the network does not allow removing
			c.j.add(Command{Text: c.Text, Program: c.Program, Class: Destructive, Rule: "remove",
				Reason: "removes files", Targets: slices.Clone(c.Targets)})
		}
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
	case "ping", "ping6":
		c.requests(getopt.Parse(getopt.GNU, c.args, "c= i= W= w= s= t= I=").Operands)
	default:
		c.output = foreign
		c.reaches()
		for _, arg := range getopt.Parse(getopt.GNU, c.args).Operands {
			if strings.Contains(arg, ".") && (c.name != "socat" || strings.Contains(arg, "://")) {
				c.reaches(hostOf(arg))
			}
		}
	}
}
