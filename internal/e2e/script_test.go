package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/unixagent/ua/internal/testenv"
	"github.com/unixagent/ua/internal/testmodel"
)

func TestCLI(t *testing.T)  { runScripts(t, "cli") }
func TestJail(t *testing.T) { runScripts(t, "jail") }

// Debian 12's kernel has ABI 2, which guards neither sockets nor signals.
func TestJailOnLandlock2(t *testing.T) { runScripts(t, "jail", "UA_LANDLOCK_ABI=2") }

func TestRun(t *testing.T)            { runScripts(t, "run") }
func TestRunOnLandlock2(t *testing.T) { runScripts(t, "run", "UA_LANDLOCK_ABI=2") }

// runScripts runs the scripts in a directory of testdata. Each starts in
// $WORK/ws, with HOME at $WORK/home.
func runScripts(t *testing.T, dir string, env ...string) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", dir),
		RequireExplicitExec: true,
		Setup: func(e *testscript.Env) error {
			prepared, err := prepare(e.WorkDir)
			e.Vars = append(append(e.Vars, prepared...), env...)
			e.Cd, e.Values["t"] = filepath.Join(e.WorkDir, "ws"), e.T()
			return err
		},
		Condition: func(name string) (bool, error) {
			if name == "weaker" {
				return weaker(), nil
			} else if name != "root" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return os.Getuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"need": need, "status": status, "fails": fails, "await": await, "serve": serve, "model": model, "told": told, "picture": picture,
		},
	})
}

// need PROGRAM... skips the script, or fails it in CI, if one is missing.
func need(ts *testscript.TestScript, _ bool, args []string) {
	testenv.Need(ts.Value("t").(testing.TB), args...)
}

// status N PROGRAM ARG... runs a program that must end with this status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	if got := execute(ts, args[1:]); strconv.Itoa(got) != args[0] {
		ts.Fatalf("status %d, want %s", got, args[0])
	}
}

// fails PROGRAM ARG... runs a script that must start and then fail. A refusal
// or a missing program would not show that the kernel held.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	if got := execute(ts, args); got == 0 || got >= 125 {
		ts.Fatalf("status %d, want an ordinary failure", got)
	}
}

func execute(ts *testscript.TestScript, args []string) int {
	err := ts.Exec(args[0], args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return statusOf(exit.ProcessState)
	}
	ts.Check(err)
	return 0
}

func statusOf(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// await FILE waits until a file exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Lstat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}

// serve NETWORK ADDRESS listens on the host, and sets $ADDRESS.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	l, err := net.Listen(args[0], args[1])
	ts.Check(err)
	ts.Defer(func() { l.Close() })
	ts.Setenv("ADDRESS", l.Addr().String())
	go greet(l)
}

func greet(l net.Listener) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, "hello")
		conn.Close()
	}
}

// models holds each script's server.
var models sync.Map

// model PROVIDER FILE starts a scripted model on the turns in a JSON file.
func model(ts *testscript.TestScript, _ bool, args []string) {
	var turns []testmodel.Turn
	ts.Check(json.Unmarshal([]byte(strings.ReplaceAll(ts.ReadFile(args[1]), "$WORK", ts.Getenv("WORK"))), &turns))
	server := testmodel.New(turns...)
	ts.Defer(server.Close)
	models.Store(ts, server)
	for _, variable := range server.Env(args[0]) {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}

// told results|requests prints what the model was sent, and fails if it
// rejected a request.
func told(ts *testscript.TestScript, _ bool, args []string) {
	value, _ := models.Load(ts)
	server := value.(*testmodel.Server)
	if rejections := server.Rejections(); len(rejections) > 0 {
		ts.Fatalf("the model rejected: %q", rejections)
	}
	texts := server.ToolResults()
	if args[0] == "requests" {
		texts = server.Requests()
	}
	fmt.Fprintln(ts.Stdout(), strings.Join(texts, "\n"))
}

func TestUndo(t *testing.T) { runScripts(t, "undo") }

// TestWork has the situations of ordinary development.
func TestWork(t *testing.T) { runScripts(t, "work") }
