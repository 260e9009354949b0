package guard

import (
	"cmp"
	"path"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// saves notes the file that a download is written to.
func (c *call) saves(file string) {
	if file != "-" {
		c.writes(file)
	}
}

func (c *call) curl() {
	const outputs, detours = 1, 2
	o := getopt.Parse(getopt.GNU, c.args,
		`url= X|request= H|header= u|user= A|user-agent= e|referer= b|cookie= m|max-time= w|write-out= r|range= C|continue-at=
		E|cert= key= cacert= capath= connect-timeout= retry= retry-delay= retry-max-time= max-redirs= max-filesize= proto=
		limit-rate= y|speed-time= Y|speed-limit= z|time-cond= U|proxy-user= noproxy= data-raw= form-string= oauth2-bearer=
		Q|quote= t= P= interface= output-dir= O|remote-name|remote-name-all T|upload-file= I|head`,
		"o|output= D|dump-header= c|cookie-jar= trace= trace-ascii= stderr= libcurl= etag-save= hsts= alt-svc=",
		"x|proxy= preproxy= socks4= socks4a= socks5= socks5-hostname= resolve= connect-to= K|config= doh-url= unix-socket= abstract-unix-socket=",
		"d|data|data-binary|data-ascii|json= data-urlencode= url-query= variable= F|form=")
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
		case option.Name == "T" && option.Value == ".":
			c.uploads("-")
		case option.Name == "T":
			c.uploads(option.Value)
		default:
			c.uploads(curlFile(option)...)
		}
	}
}

// curlFile returns the file that an option of curl reads its text from, if any.
func curlFile(o getopt.Option) []string {
	before, file, found := strings.Cut(o.Value, "@")
	switch o.Name {
	case "F":
		_, value, _ := strings.Cut(o.Value, "=")
		if value, _, _ = strings.Cut(value, ";"); hasPrefixIn("@ <", value) {
			return []string{strings.Trim(value[1:], `"`)}
		}
	case "data-urlencode", "url-query", "variable":
		if found && !strings.Contains(before, "=") {
			return []string{file}
		}
	case "d", "H":
		if found && before == "" {
			return []string{file}
		}
	}
	return nil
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
