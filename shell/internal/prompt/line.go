package prompt

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"github.com/rivo/uniseg"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/kernel"
)

// actions keep their keys. Of the library's others, some crash or never return
// on a short line, and one would start an editor with no verdict.
const actions = `self-insert quoted-insert accept-line end-of-file abort clear-screen
	forward-char backward-char forward-word backward-word beginning-of-line end-of-line
	delete-char backward-delete-char kill-line backward-kill-line kill-word backward-kill-word yank undo
	transpose-chars up-case-word down-case-word capitalize-word
	up-line-or-history down-line-or-history beginning-of-buffer-or-history end-of-buffer-or-history
	reverse-search-history yank-last-arg insert-last-argument complete possible-completions`

// lineEditor edits one line at a time with the library.
type lineEditor struct {
	rl      *readline.Shell
	history *history
	query   string // of the last search
	failed  bool

	// Of the line that is being read.
	in      *input
	view    View
	label   func() string
	columns int
	last    key  // the one that the library is acting on
	unread  *key // taken from the terminal, but not yet given to the library
}

func newLineEditor(h *history) *lineEditor {
	libraryOutput = newScreen()
	e := &lineEditor{rl: readline.NewShell(), history: h}
	libraryInput = keyFeed(e.feed)
	for name, value := range map[string]bool{
		"cursor-position-probe": false, "convert-meta": false, "echo-control-characters": false,
		"enable-bracketed-paste": true, "revert-all-at-newline": true,
	} {
		e.rl.Config.Vars[name] = value
	}
	e.rl.Keymap.SetMain("emacs")
	e.rl.History.Add("history", h)
	e.rl.Keymap.Register(map[string]func(){
		"self-insert": e.insert, "complete": e.complete, "possible-completions": e.complete,
		"reverse-search-history": e.search, "clear-screen": e.clear, "interrupt": e.interrupt,
		"abort": e.rl.Iterations.Reset, "unix-word-rubout": e.cutWord, "quoted-insert": e.insertNext,
	})
	binds := e.rl.Config.Binds["emacs"]
	kept := strings.Fields(actions)
	maps.DeleteFunc(binds, func(_ string, bind inputrc.Bind) bool { return !slices.Contains(kept, bind.Action) })
	for code, action := range map[string]string{
		keyText: "self-insert", keyDelete: "delete-char", "\t": "complete", "\x03": "interrupt",
		"\x15": "unix-line-discard", "\x17": "unix-word-rubout",
	} {
		binds[code] = inputrc.Bind{Action: action}
	}
	return e
}

// spent tells that reading has failed, which the library never forgets.
func (e *lineEditor) spent() bool {
	return e.failed || e.rl.Keys.IsEOF() || e.rl.Keys.ReadError() != nil
}

func (e *lineEditor) read(in *input, v View, continued bool) (line string, err error) {
	e.in, e.view, e.unread, in.onResize = in, v, nil, e.resize
	e.columns, _ = size()
	colour := v.getenv("NO_COLOR") == ""
	e.label = func() string { return label(v, continued, colour) }
	// This is the first call after the library has set its modes.
	e.rl.Prompt.Primary(func() string {
		e.rl.Prompt.Primary(func() string { return e.label() })
		keepNewlines()
		return e.label()
	})
	if !continued {
		// The prompt is drawn from the margin. A row of spaces wraps only if
		// the last output left its line unfinished, and so saves that line.
		fmt.Fprint(os.Stderr, strings.Repeat(" ", e.columns)+"\r"+esc+"[K")
	}
	defer func() {
		// A fault in an editing command must not cost the user the shell.
		if fault := recover(); fault != nil {
			fmt.Fprintf(os.Stderr, "\nua: the line editor failed: %v\n", fault)
			e.failed, line, err = true, "", ErrInterrupt
		}
	}()
	line, err = e.rl.Readline()
	if e.spent() {
		e.rl.Display.AcceptLine()
	}
	return line, err
}

// resize draws the line again. The library goes up as many rows as the line had.
// A terminal that has joined wrapped rows has fewer, and would lose output.
func (e *lineEditor) resize() {
	before := e.columns
	e.columns, _ = size()
	joined := 0
	for line := range strings.SplitSeq(string((*e.rl.Line())[:e.rl.Cursor().Pos()]), "\n") {
		width := e.rl.Prompt.LastUsed() + uniseg.StringWidth(line)
		joined += width/before - width/e.columns
	}
	fmt.Fprint(os.Stderr, strings.Repeat(esc+"D", max(joined, 0)))
	e.rl.Display.Refresh()
}

// keepNewlines has the terminal turn Enter into a newline as usual, for the
// program that gets what is typed beyond this line.
func keepNewlines() {
	if modes, err := unix.IoctlGetTermios(unix.Stdin, kernel.GetModes); err == nil {
		modes.Iflag |= unix.ICRNL
		_ = unix.IoctlSetTermios(unix.Stdin, kernel.SetModes, modes) // a hang-up shows in the read
	}
}

func (e *lineEditor) nextKey() (k key, err error) {
	if e.unread == nil {
		return e.in.key(forever)
	}
	k, e.unread = *e.unread, nil
	return k, nil
}

func (e *lineEditor) feed() (string, error) {
	e.rl.Keys.CloseWake() // unused, and a job's program would inherit it
	var err error
	if e.last, err = e.nextKey(); e.last.pasted || e.last.isText() && len(e.last.code) > 1 {
		return keyText, err
	}
	if e.last.code == "\x03" {
		return "\x07\x03", err // Ctrl-G first ends any half of a two-key command
	}
	return e.last.code, err
}

// insert takes all the text that is waiting, so that it is drawn only once.
func (e *lineEditor) insert() {
	text := string(e.rl.Keys.Caller())
	if text == keyText {
		text = e.last.code
	}
	if !e.last.pasted {
		e.rl.History.SkipSave()
	}
	var more strings.Builder
	for {
		k, err := e.in.key(0)
		if err != nil {
			break // the next read meets it again
		} else if !k.isText() {
			e.unread = &k
			break
		}
		more.WriteString(k.code)
	}
	e.rl.Cursor().InsertAt([]rune(visible(text) + more.String())...)
}

// insertNext is the way to type a tab or a line break.
func (e *lineEditor) insertNext() {
	if k, err := e.nextKey(); err == nil {
		e.rl.Cursor().InsertAt([]rune(visible(k.code))...)
	}
}

// cutWord cuts back to white space. The library stops at punctuation too.
func (e *lineEditor) cutWord() {
	e.rl.History.Save()
	line, end := *e.rl.Line(), e.rl.Cursor().Pos()
	kept := strings.TrimRightFunc(string(line[:end]), unicode.IsSpace)
	kept = strings.TrimRightFunc(kept, func(r rune) bool { return !unicode.IsSpace(r) })
	start := utf8.RuneCountInString(kept)
	e.rl.Buffers.Write(slices.Clone(line[start:end])...)
	e.set(kept+string(line[end:]), start)
}

func (e *lineEditor) interrupt() {
	e.set(string(*e.rl.Line())+"^C", e.rl.Line().Len())
	e.rl.Display.Refresh()
	e.rl.Display.AcceptLine()
	e.rl.History.Accept(false, false, ErrInterrupt)
}

func (e *lineEditor) clear() {
	_, _ = io.WriteString(libraryOutput, esc+"[H"+esc+"[2J") // a hang-up shows in the read
	e.rl.Display.PrintPrimaryPrompt()
}

// set replaces the line. The cursor counts characters.
func (e *lineEditor) set(line string, cursor int) {
	e.rl.Line().Set([]rune(line)...)
	e.rl.Cursor().Set(cursor)
}
