package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/getopt"
)

// uploads puts the files that are sent away into the reason.
func (c *call) uploads(files ...string) {
	for _, file := range files {
		if isStdin(file) {
			file = cmp.Or(fileOf(c.stdin), "its standard input")
		} else if file == "/dev/fd/"+unknown && len(c.embedded) > 0 {
			continue
		}
		c.sent = union(c.sent, []string{shown(file)})
	}
}

// sendsInput warns of a file on the standard input of a program that passes it on.
func (c *call) sendsInput() {
	if file := fileOf(c.stdin); file != "" && file != "/dev/null" {
		c.uploads(file)
	}
}

// warnsOfUploads names what a network command sends, once its class is settled.
func (c *call) warnsOfUploads() {
	if c.Class != Network {
		return
	}
	c.clientUploads()
	if c.uploads(c.embedded...); len(c.sent) > 0 {
		c.Rule, c.Reason = "upload", sends(listed(c.sent))
	}
}

func sends(files string) string { return "sends " + files + " over the network" }

func listed(files []string) string {
	const most = 8
	if len(files) > most {
		return strings.Join(files[:most], ", ") + " and more"
	}
	return strings.Join(files, ", ")
}

// sender is a client that sends local files to its service.
type sender struct {
	names   string
	verbs   string // after which the operands are files; "*" stands for an operand that is not
	copies  string // after which the operands are sources and then a destination
	valued  string
	options string // that name a file
	fields  string // that name one as key=@file
	input   bool   // it sends its standard input
}

var senders = [...]sender{
	{names: "gh glab", verbs: "gist/create release/upload/* release/create/* ssh-key/add gpg-key/add", input: true,
		valued:  "R|repo= d|desc= f|filename|raw-field= t|title= n|notes= b|body= target= X= H= q=",
		options: "input= body-file= notes-file= env-file=", fields: "F|field="},
	{names: "kubectl oc helm", copies: "cp", valued: "n|namespace= c|container= context=", options: "f|filename|values= from-file= from-env-file=", input: true},
	{names: "aws", copies: "s3/cp s3/mv s3/sync", valued: "profile= region= acl= exclude= include= endpoint-url=", options: "body="},
	{names: "gsutil gcloud rclone s3cmd", copies: "cp mv rsync storage/cp storage/rsync copy copyto move sync put"},
	{names: "twine", verbs: "upload", valued: "r|repository= repository-url= u= p="},
	{names: "npm pnpm gem uv", verbs: "publish push", valued: "tag= access= otp= registry= F|filter= host= index= token="},
	{names: "mail sendmail", options: "A|attach=", input: true},
	{names: "psql mysql redis-cli mongosh", options: "file=", input: true},
	{names: "openssl socat websocat ftp http https xh", input: true},
}

func (c *call) clientUploads() {
	const options, fields = 1, 2
	i := slices.IndexFunc(senders[:], func(s sender) bool { return in(s.names, c.name) })
	if i < 0 {
		return
	}
	s := &senders[i]
	o := getopt.Parse(getopt.Exact, c.args, s.valued, s.options, s.fields)
	for _, option := range o.Options {
		_, file, named := strings.Cut(option.Value, "=@")
		switch {
		case option.List == fields && named:
			c.uploads(file)
		// Outside `gh api`, -F is short for --body-file.
		case option.List == options, option.List == fields && !strings.Contains(option.Value, "="):
			c.uploads(option.Value)
		}
	}
	c.uploads(operandsAfter(s.verbs, o)...)
	c.uploadsCopied(operandsAfter(s.copies, o))
	if s.input {
		c.sendsInput()
	}
}

// operandsAfter returns what follows the subcommand, if that is in the list.
func operandsAfter(verbs string, o getopt.Parsed) []string {
	pair := o.Operand(0) + "/" + o.Operand(1)
	for i, key := range [...]string{o.Operand(0), pair, pair + "/*"} {
		if in(verbs, key) {
			return o.After(i + 1)
		}
	}
	return nil
}

// uploadsCopied notes the local sources of a copy whose last operand is remote.
func (c *call) uploadsCopied(operands []string) {
	if len(operands) < 2 {
		return
	}
	if _, remote := remoteHost(operands[len(operands)-1]); remote {
		for _, source := range operands[:len(operands)-1] {
			if _, remote := remoteHost(source); !remote {
				c.uploads(source)
			}
		}
	}
}

// filter is a program that prints some form of the files in its operands.
type filter struct {
	names  string
	valued string
	skips  int // operands that are no files
}

var filters = [...]filter{
	{names: "cat tac rev nl zcat strings gzip bzip2 xz zstd pigz"},
	{names: "head tail", valued: "n|lines= c|bytes="},
	{names: "base64 base32 basenc", valued: "w|wrap="},
	{names: "xxd od hexdump", valued: "l= s= n= t= A= e="},
	{names: "sort cut uniq", valued: "k= t= d= f="},
	{names: "grep egrep rg sed awk jq yq", valued: "A= B= C= m= F=", skips: 1},
	{names: "tar", valued: "f|file= C|directory= exclude="},
	{names: "zip", skips: 1},
}

// passesFiles keeps the names of the files that a filter's output comes from,
// for a later command that sends it.
func (c *call) passesFiles() {
	i := slices.IndexFunc(filters[:], func(f filter) bool { return in(f.names, c.name) })
	if i < 0 || isForeign(c.output) || c.output != unknown && fileOf(c.output) == "" {
		return
	}
	args := c.args
	if c.name == "tar" {
		args = tarArgs(args)
	}
	files := getopt.Parse(getopt.GNU, args, filters[i].valued).After(filters[i].skips)
	if files = slices.DeleteFunc(files, isStdin); len(files) > 0 {
		c.output = contents(shown(listed(files)))
	}
}
