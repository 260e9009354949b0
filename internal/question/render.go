package question

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/terminal"
)

// layout draws a question for one screen.
type layout struct {
	columns, rows int
	colour        bool
}

// entry is a command as the question lists it.
type entry struct {
	guard.Command
	script int // its number, or 0 if there is only one
	count  int // how often it occurs there
}

// promptRows is the room kept for the keys and the answer.
const promptRows = 3

// render returns all that comes before the keys. Nothing is left out: the
// scripts come first, then the commands that need no approval, then those that
// do. If these overflow the screen, a summary that fits follows them.
func (l layout) render(q Question) string {
	heading := "approval needed"
	if q.From != "" {
		heading += " for " + q.From
	}
	if q.Dir != "" {
		heading += " in " + q.Dir
	}
	rows := l.paragraph(l.paint(bold, "ua:")+" ", len("ua: "), heading)

	var harmless, pending []entry
	var notes []string
	for i, item := range q.Items {
		number := 0
		if len(q.Items) > 1 {
			number = i + 1
		}
		entries := entriesOf(item, number)
		if len(entries) > 1 || entries[0].Text != strings.Trim(item.Script, " \n") {
			label := ""
			if number > 0 {
				label = fmt.Sprintf("#%d", number)
			}
			rows = append(rows, l.quote(fmt.Sprintf("%3s", label), max(3, len(label)), item.Script)...)
		}
		for _, e := range entries {
			if e.Action == guard.Run {
				harmless = append(harmless, e)
			} else {
				pending = append(pending, e)
			}
		}
		for _, note := range item.Notes {
			notes = append(notes, tag(number)+note)
		}
	}
	if len(pending) == 0 {
		// The user wants to confirm everything.
		harmless, pending = nil, harmless
	}
	for _, e := range harmless {
		rows = append(rows, l.command(e)...)
	}

	var last, warning []string
	for _, e := range pending {
		last = append(last, l.command(e)...)
	}
	for _, note := range notes {
		last = append(last, l.note(note)...)
	}
	warn := func(text string) {
		warning = append(warning, l.paragraph(l.paint(red, "warning:")+" ", len("warning: "), text)...)
	}
	if q.has(func(c guard.Command) bool { return c.Outside }) {
		warn("this runs outside the jail, with all your rights, and may act on files that the agent has edited.")
	}
	if q.privileged() && (len(warning) == 0 || q.has(func(c guard.Command) bool { return c.Class == guard.Privileged && !c.Outside })) {
		warn("a privileged command runs jailed, and so without privilege.")
	}
	if q.offersUndoable() {
		warning = append(warning, l.paragraph(l.paint(bold, "[u]")+" ", len("[u] "), "yes, and from now on run writes in this workspace unasked if `ua undo` can take them back")...)
	}
	if room := l.rows - promptRows - len(warning); len(last) > room {
		last = append(last, l.summary(pending, notes, room)...)
	}
	return strings.Join(slices.Concat(rows, last, warning), "\n") + "\n"
}

// entriesOf lists at least one entry, and each distinct command once.
func entriesOf(item Item, number int) []entry {
	v := item.Verdict
	commands := v.Commands
	if len(commands) == 0 {
		commands = []guard.Command{{Text: strings.Trim(item.Script, " \n"), Class: v.Class, Action: v.Action, Reason: v.Reason}}
	}
	var entries []entry
	seen := map[string]int{}
	for _, c := range commands {
		key := fmt.Sprintf("%q %q %q %q %q", c.Text, c.Class, c.Action, c.Reason, c.Destinations)
		if i, ok := seen[key]; ok {
			entries[i].count++
			continue
		}
		seen[key] = len(entries)
		entries = append(entries, entry{Command: c, script: number, count: 1})
	}
	return entries
}

func tag(script int) string {
	if script == 0 {
		return ""
	}
	return fmt.Sprintf("#%d: ", script)
}

// classWidth is the width of the column that names the class.
const classWidth = len("  destructive")

func (l layout) class(c guard.Class) string {
	colour := red
	switch c {
	case guard.ReadOnly, guard.BuildTest:
		colour = green
	case guard.Write, guard.Network:
		colour = yellow
	}
	return l.paint(colour, fmt.Sprintf("%*s", classWidth, c))
}

func (l layout) command(e entry) []string {
	const indent = classWidth + len(gutter)
	margin := strings.Repeat(" ", indent)
	rows := l.quote(l.class(e.Class), classWidth, e.Text)
	reason := tag(e.script) + e.Reason
	if e.count > 1 {
		reason += fmt.Sprintf(" (%d times)", e.count)
	}
	if reason != "" {
		rows = append(rows, l.paragraph(margin, indent, reason)...)
	}
	if len(e.Destinations) > 0 {
		rows = append(rows, l.paragraph(margin, indent, "to "+strings.Join(e.Destinations, ", "))...)
	}
	return rows
}

func (l layout) note(text string) []string {
	return l.paragraph("  "+l.paint(bold, "note:")+" ", len("  note: "), text)
}

// summary gives one row each to as many commands and notes as there is room
// for, keeps the gravest commands, and counts what it leaves out.
func (l layout) summary(pending []entry, notes []string, room int) []string {
	rows := l.paragraph(l.paint(bold, "ua:")+" ", len("ua: "), "too long for the screen; scroll up to read it all. In short:")
	const countRows = 3
	room = max(1, room-len(rows)-countRows)
	shownNotes := min(len(notes), max(room/3, room-len(pending)))

	pending = slices.Clone(pending)
	slices.SortStableFunc(pending, func(a, b entry) int { return cmp.Compare(gravity(a.Class), gravity(b.Class)) })
	cut := max(0, len(pending)-(room-shownNotes))
	var counts [guard.Denied + 1]int
	for _, e := range pending[:cut] {
		counts[min(e.Class, guard.Denied)] += e.count
	}
	var above []string
	for class, n := range counts {
		if n > 0 {
			above = append(above, fmt.Sprintf("%d %s", n, guard.Class(class)))
		}
	}
	if n := len(notes) - shownNotes; n > 0 {
		above = append(above, fmt.Sprintf("%d of the notes", n))
	}
	if len(above) > 0 {
		rows = append(rows, l.paragraph("  ", 2, "only above: "+strings.Join(above, ", "))...)
	}

	for _, e := range pending[cut:] {
		rows = append(rows, l.class(e.Class)+gutter+l.clip(classWidth+len(gutter), terminal.Escape(e.Text)))
	}
	for _, note := range notes[:shownNotes] {
		rows = append(rows, "  "+l.paint(bold, "note:")+" "+l.clip(len("  note: "), terminal.Escape(note)))
	}
	return rows
}

// gravity orders classes by the attention that they deserve.
func gravity(c guard.Class) int {
	return slices.Index([]guard.Class{guard.Write, guard.Network, guard.Destructive, guard.Privileged, guard.Denied}, c)
}
