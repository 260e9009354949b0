package guard

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// input follows a redirection that reads.
func (j *judge) input(r *syntax.Redirect) {
	var text string
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		text = j.hereDocument(r)
	case syntax.WordHdoc:
		text = j.text(r.Word) + "\n"
	case syntax.RdrIn:
		file := j.text(r.Word)
		if text = contents(file); isSocketPath(file) {
			text = foreign
			j.redirection(j.at(r.Pos(), r.Word.End()), file, false)
		}
	default:
		return
	}
	if r.N == nil || r.N.Value == "0" {
		j.stdin = text
	}
}

func (j *judge) hereDocument(r *syntax.Redirect) string {
	if delimiter := r.Word.Lit(); r.Hdoc != nil && (delimiter == "" || strings.Contains(delimiter, `\`)) {
		return r.Hdoc.Lit()
	}
	return j.joined(r.Hdoc, true)
}

// outputs judges the redirections that write. It reports whether they take
// standard output away, and returns the process substitutions that receive it
// and the part that opens a connection.
func (j *judge) outputs(redirects []*syntax.Redirect) (diverted bool, sinks []*syntax.ProcSubst, socket *part) {
	for _, r := range redirects {
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc, syntax.RdrIn:
			continue
		}
		if len(r.Word.Parts) == 1 {
			if sink, ok := r.Word.Parts[0].(*syntax.ProcSubst); ok {
				sinks = append(sinks, sink)
				continue
			}
		}
		file := unknown
		if fields := j.fields([]*syntax.Word{r.Word}); len(fields) > 0 {
			file = fields[0]
		}
		// "0>&1" after "> /dev/tcp/…" makes the connection the input too.
		if socket != nil && file == "1" && (r.Op == syntax.DplIn && r.N == nil || r.N != nil && r.N.Value == "0") {
			j.stdin = foreign
		}
		if r.Op == syntax.DplIn || r.Op == syntax.DplOut && strings.Trim(file, "0123456789-"+unknown) == "" {
			continue
		}
		truncate := r.Op != syntax.AppOut && r.Op != syntax.AppAll && r.Op != syntax.RdrInOut
		j.redirection(j.at(r.Pos(), r.Word.End()), file, truncate)
		if isSocketPath(file) {
			socket = j.parts[len(j.parts)-1]
		}
		if (r.N == nil || r.N.Value == "1") && r.Op != syntax.RdrInOut && (file == "/dev/null" || !isStream(file)) {
			diverted = true
		}
	}
	return diverted, sinks, socket
}

// redirection judges the opening of a file for writing.
func (j *judge) redirection(text, file string, truncate bool) {
	c := call{j: j, dir: j.dir(), Command: Command{Text: text, Program: ">"}}
	if isSocketPath(file) {
		host, _, _ := strings.Cut(file[len("/dev/tcp/"):], "/")
		c.connects(host)
	} else if t := c.writes(file); t.place == elsewhere && truncate && t.exists && t.mode.IsRegular() {
		c.is(Destructive, "overwrite", "overwrites an existing file")
	} else if t.place == elsewhere && truncate && j.Unseen && !known(t.path) {
		c.is(Destructive, "overwrite", "may overwrite a file whose name is known only at run time")
	}
	j.add(c.Command)
}

// isSocketPath reports whether bash would open a connection for this name.
func isSocketPath(file string) bool { return hasPrefixIn("/dev/tcp/ /dev/udp/", file) }
