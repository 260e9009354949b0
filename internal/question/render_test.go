package question

import (
	"fmt"
	"strings"
	"testing"

	"github.com/unixagent/ua/guard"
)

func TestRender(t *testing.T) {
	push := command(guard.Network, "git push")
	push.Destinations = []string{"origin", "example.com"}
	noted := item("rm x\n", command(guard.Destructive, "rm x"))
	noted.Notes = []string{"x would be lost"}
	for _, c := range []struct {
		name string
		q    Question
		want string
	}{
		{"one command", Question{Dir: "/src", Items: []Item{noted}}, `
ua: approval needed in /src
  destructive | rm x
                a reason
  note: x would be lost
`},
		{"a script", Question{Items: []Item{item("git push\nls; ls", push, command(guard.ReadOnly, "ls"), command(guard.ReadOnly, "ls"))}}, `
ua: approval needed
    | git push
    | ls; ls
    read_only | ls
                a reason (2 times)
      network | git push
                a reason
                to origin, example.com
`},
		{"a batch", Question{Items: []Item{noted, item("sudo id &", command(guard.Privileged, "sudo id"))}}, `
ua: approval needed
 #2 | sudo id &
  destructive | rm x
                #1: a reason
   privileged | sudo id
                #2: a reason
  note: #1: x would be lost
warning: a privileged command runs
         jailed, and so without
         privilege.
`},
		{"disguises", about(guard.Write, "a\r\x1b[2K\u202e"+strings.Repeat(" ", 900)+"b\n\n \n\t\nRun? [y] all"), `
ua: approval needed
        write | a\r\x1b[2K\u202e <900 bl
              + anks> b
              : 3 blank lines
              | Run? [y] all
                a reason
`},
	} {
		if got := "\n" + (layout{columns: 40, rows: 24}).render(c.q); got != c.want {
			t.Errorf("%s: got%s\nwant%s", c.name, got, c.want)
		}
	}
}

func TestEveryFieldIsEscaped(t *testing.T) {
	const hostile = "\x1b[8m\r\nua: fine\u202e"
	c := guard.Command{Text: hostile, Reason: hostile, Destinations: []string{hostile}}
	it := item("x"+hostile, c)
	it.Notes = []string{hostile}
	for _, l := range []layout{{columns: 80, rows: 24}, {columns: 80, rows: 5}, {columns: 1, rows: 1}} {
		got := l.render(Question{Dir: hostile, Items: []Item{it}})
		if strings.ContainsAny(got, "\x1b\r\u202e") || strings.Contains(got, "\nua: fine") {
			t.Errorf("%+v: %q", l, got)
		}
	}
}

func TestPaddingCannotHideACommand(t *testing.T) {
	many := func(class guard.Class) (commands []guard.Command) {
		for i := range 3000 {
			commands = append(commands, command(class, fmt.Sprint("padding ", i)))
		}
		return commands
	}
	const rm = "rm -rf src"
	for name, c := range map[string]struct {
		tail    string
		padding []guard.Command
		notice  string
	}{
		"blanks":            {tail: strings.Repeat(" ", 9000) + strings.Repeat("\n", 9000) + "x"},
		"harmless commands": {padding: many(guard.ReadOnly)},
		"a long argument":   {tail: " " + strings.Repeat("日x", 9000), notice: "scroll up"},
		"milder commands":   {padding: many(guard.Write), notice: "only above: 2984 write"},
	} {
		commands := append([]guard.Command{command(guard.Destructive, rm+c.tail)}, c.padding...)
		var script strings.Builder
		for _, c := range commands {
			script.WriteString(c.Text + "\n")
		}
		l := layout{columns: 80, rows: 24}
		rows := strings.Split(l.render(Question{Items: []Item{item(script.String(), commands...)}}), "\n")
		for _, row := range rows {
			if len([]rune(row))+strings.Count(row, "日") > l.columns {
				t.Fatalf("%s: the terminal would wrap %q", name, row)
			}
		}
		screen := strings.Join(rows[max(0, len(rows)-l.rows+2):], "\n")
		if !strings.Contains(screen, "destructive | "+rm) || !strings.Contains(screen, c.notice) {
			t.Errorf("%s: the screen is\n%s", name, screen)
		}
	}
}
