package builtin

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/expand"
)

func TestUnsupported(t *testing.T) {
	for _, script := range []string{
		`cd --help`,
		`printf '%(%s)T' -2`,
		`printf %.-1d 1`,
		`printf %9999999999s`,
		`printf %.99999999f`,
		`printf %g 1e-4940`,
		`printf -v 'a[1+]' x`,
		`printf -v 'a[$(echo 1)]' x`,
		`declare -A m; printf -v 'm[$(echo 1)]' x`,
		`test -t 3`,
		`test -e /dev/fd/3`,
		`read -u 3`,
		`mapfile -C echo`,
		`readonly OPTIND; getopts a o -a`,
		`type show`,
		`command -V show`,
		`hash`,
		`hash -t ls`,
		`match aa '(a)\1'`,
		`match a 'a{1001}'`,
	} {
		out, err := interpretQuietly(t, t.TempDir(), script)
		if _, ok := errors.AsType[Unsupported](err); !ok || out != "" {
			t.Errorf("%s: printed %q and returned %v", script, out, err)
		}
	}
}

func TestWaitingOnBlockingPipe(t *testing.T) {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		t.Fatal(err)
	}
	stdin := os.NewFile(uintptr(ends[0]), "pipe")
	defer stdin.Close()
	defer unix.Close(ends[1])
	if _, err := unix.Write(ends[1], []byte("part")); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	err := interpret(t.Context(), "/", `read -t 0.2 x; show "$x"; read -t 0; show`, stdin, &out, io.Discard)
	if want := "142<part>\n1<>\n"; err != nil || out.String() != want {
		t.Errorf("got %q and %v, want %q", out.String(), err, want)
	}
	for _, name := range []string{"read", "mapfile"} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		err := Lookup(name)(&Call{Ctx: ctx, Args: []string{name}, Stdin: stdin, Vars: noVariables{expand.ListEnviron()}})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s returned %v when its context ended", name, err)
		}
	}
	if flags, _ := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0); flags&unix.O_NONBLOCK != 0 {
		t.Error("the pipe no longer blocks")
	}
}

type noVariables struct{ expand.Environ }

func (noVariables) Set(string, expand.Variable) error { return errors.ErrUnsupported }

func TestReadFromTerminal(t *testing.T) {
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	before, _ := terminalModes(terminal)
	shown := make(chan string)
	go func() {
		screen := bufio.NewReader(keyboard)
		prompt, _ := screen.ReadString('>')
		_, _ = keyboard.WriteString("ab")
		rest, _ := screen.ReadString('\n')
		shown <- prompt + rest
	}()
	err = interpret(t.Context(), "/", `[ -t 0 ] && read -t 30 -s -n 2 -p 'key>' x; show "$x"`, terminal, terminal, terminal)
	if got, want := <-shown, "key>0<ab>\r\n"; err != nil || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
	if after, _ := terminalModes(terminal); *after != *before {
		t.Error("the terminal's modes were not restored")
	}
}

func TestFindProgram(t *testing.T) {
	dir := t.TempDir()
	for path, mode := range map[string]os.FileMode{"plain/x": 0o644, "bin/x": 0o755, "x": 0o755, "dirs/x/y": 0o755} {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, mode)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ search, name, want string }{
		{"dirs:plain:bin", "x", dir + "/bin/x"},
		{"dirs:plain", "x", dir + "/plain/x"},
		{dir + "/bin/", "x", dir + "/bin/x"},
		{"plain::bin", "x", dir + "/x"},
		{"", "x", dir + "/x"},
		{"dirs", "x", ""},
		{"bin", "", ""},
		{"bin", "a/../b", dir + "/a/../b"},
	} {
		if got := FindProgram(dir, c.search, c.name); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.name, c.search, got, c.want)
		}
	}
}
