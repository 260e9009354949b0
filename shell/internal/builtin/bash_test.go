package builtin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/internal/testenv"
)

// commonPrelude gives scripts `show`, which prints the last status and its
// arguments, and `try`, which prints a command's status.
const commonPrelude = `show() { printf '%s' $?; printf '<%s>' "$@"; echo; }; try() { "$@"; printf '(%s)' $?; }
`

// bashPrelude has bash's side of the commands that stand for syntax.
const bashPrelude = `match() { [[ $1 =~ $2 ]]; }; matchquoted() { [[ $1 =~ $2"$3"$4 ]]; }
cond() { if (($# == 2)); then eval "[[ $1 \$2 ]]"; else eval "[[ \$2 $1 \$3 ]]"; fi; }
quote() { printf '%s\n' "${1@Q}"; }; ansic() { eval "printf '%s\n' \$'$1'"; }
`

func plugged(name string) Func {
	switch name {
	case "match":
		return func(c *Call) error { return Match(c, c.Args[1], c.Args[2]) }
	case "matchquoted":
		return func(c *Call) error { return Match(c, c.Args[1], c.Args[2]+QuoteRegexp(c.Args[3])+c.Args[4]) }
	case "cond":
		return func(c *Call) error { c.Args[0] = "[["; return Condition(c) }
	case "quote":
		return func(c *Call) error { return c.Print(Quote(c.Args[1], UTF8(c.Vars)) + "\n") }
	case "ansic":
		return func(c *Call) error { return c.Print(DecodeANSIC(c.Args[1]) + "\n") }
	case "command":
		return func(c *Call) error { return Identify(c, c.Args[2:], has(c.Args[1], 'V'), has(c.Args[1], 'p')) }
	}
	return Lookup(name)
}

func callOf(ctx context.Context, args []string) *Call {
	hc := interp.HandlerCtx(ctx)
	runner := (*interp.Runner)(reflect.ValueOf(hc).FieldByName("runner").UnsafePointer())
	scope := reflect.ValueOf(runner).Elem().FieldByName("writeEnv")
	vars := reflect.NewAt(scope.Type().Elem(), scope.UnsafePointer()).Interface().(expand.WriteEnviron)
	stdin, _ := hc.Stdin.(*os.File)
	return &Call{
		Ctx: ctx, Args: args, Stdin: stdin, Stdout: hc.Stdout, Stderr: hc.Stderr,
		Dir: hc.Dir, Params: runner.Params, Vars: vars,
		Option: func(name string) bool { return hc.Builtin(ctx, []string{"test", "-o", name}) == nil },
		Function: func(name string) string {
			if runner.Funcs[name] == nil {
				return ""
			}
			return name + " () { ...; }"
		},
		Alias: func(string) (string, bool) { return "", false },
		Chdir: func(dir string) error {
			value := func(text string) expand.Variable {
				return expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: text}
			}
			runner.Dir = dir
			return errors.Join(vars.Set("OLDPWD", value(hc.Dir)), vars.Set("PWD", value(dir)))
		},
		OnBrokenPipe: func() error { return interp.Exit(141) },
	}
}

func testEnviron() []string { return []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8"} }

// interpret runs a script on the stock interpreter with the builtins plugged in.
func interpret(ctx context.Context, dir, script string, stdin *os.File, stdout, stderr io.Writer) error {
	const mark = "\x00"
	file, err := syntax.NewParser().Parse(strings.NewReader(commonPrelude+script), "")
	if err != nil {
		return err
	}
	runner, err := interp.New(
		interp.Dir(dir), interp.Env(expand.ListEnviron(testEnviron()...)), interp.StdIO(stdin, stdout, stderr),
		interp.CallHandler(func(_ context.Context, args []string) ([]string, error) {
			if plugged(args[0]) != nil {
				args = append([]string{mark}, args...)
			}
			return args, nil
		}),
		interp.ExecHandlers(func(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
			return func(ctx context.Context, args []string) error {
				if args[0] != mark {
					return next(ctx, args)
				}
				return plugged(args[1])(callOf(ctx, args[1:]))
			}
		}))
	if err != nil {
		return err
	}
	return runner.Run(ctx, file)
}

func interpretQuietly(t *testing.T, dir, script string) (stdout string, err error) {
	t.Helper()
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out bytes.Buffer
	err = interpret(ctx, dir, script, null, &out, io.Discard)
	return out.String(), err
}

func needBash(t *testing.T) {
	t.Helper()
	testenv.Need(t, "bash")
	if version, _ := exec.Command("bash", "-c", "echo $BASH_VERSION").Output(); !bytes.HasPrefix(version, []byte("5.2.")) {
		t.Skipf("the reference is bash 5.2, not %s", version)
	}
}

// compare runs a script in both shells, each time in the same empty directory.
func compare(t *testing.T, script string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	bash := exec.Command("bash", "-c", bashPrelude+commonPrelude+script)
	bash.Dir, bash.Env = dir, testEnviron()
	out, _ := bash.Output()
	want := fmt.Sprintf("%s\nstatus %d", out, bash.ProcessState.ExitCode())
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		t.Fatal(err)
	}
	got, err := interpretQuietly(t, dir, script)
	status, ok := errors.AsType[interp.ExitStatus](err)
	if err != nil && !ok {
		t.Fatalf("%.300s\n%v", script, err)
	}
	got = fmt.Sprintf("%s\nstatus %d", got, status)
	if got == want {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	t.Errorf("%.300s", script)
	for i, shown := 0, 0; i < min(len(gotLines), len(wantLines)) && shown < 8; i++ {
		if gotLines[i] != wantLines[i] {
			t.Errorf("line %d:\n got %q\nbash %q", i+1, gotLines[i], wantLines[i])
			shown++
		}
	}
}

// TestAgainstBash replays the files of testdata, which hold one script a line.
func TestAgainstBash(t *testing.T) {
	needBash(t)
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, script := range strings.Split(strings.TrimSpace(string(text)), "\n") {
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(path), i+1), func(t *testing.T) { compare(t, script) })
		}
	}
}
