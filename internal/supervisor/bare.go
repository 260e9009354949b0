package supervisor

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/headstart"
	"github.com/unixagent/ua/internal/kernel"
	"github.com/unixagent/ua/internal/socketdir"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
)

// Join makes a bare call the client of its workspace's shared jail. If there is
// none it starts one, unless the script only reads and so leaves nothing behind
// that a later call could want. A call that gets no client runs alone.
func Join(o Options, call Call) (*Client, error) {
	if !sharesJails || !o.Bare || o.Login || o.Explain || modeOf(o.Config) == jail.Off {
		return nil, nil
	}
	dir, workspace, err := locate(o)
	if err != nil {
		return nil, err
	}
	if o.Config, err = o.Config.ForProject(workspace); err != nil {
		return nil, err
	}
	o.Workspace, o.programs = workspace, callersBinary()
	call.bare, call.flags = true, flags{Workspace: workspace, Allow: o.Allow, Read: o.Read, Write: o.Write, Host: o.Host, NoUndo: o.NoUndo, Publish: o.Publish, Programs: o.programs}
	if slices.Contains(o.Config.Files, o.Config.File) {
		call.flags.Config = o.Config.File
	}
	// A supervisor that was just ending turns a call away, and the next one takes it.
	const attempts = 5
	for range attempts {
		conn := findSupervisor(o, func() bool { return mayLinger(o, dir, *call.Script.Text) })
		if conn == nil {
			break
		}
		if c, err := Visit(conn, call); !errors.Is(err, errTurnedAway) {
			return c, err
		}
	}
	return nil, nil
}

// jailName is the same for calls that may share a jail: those whose settings
// show and hide the same. What each may run unasked is not the jail's business.
func jailName(o Options) string {
	c, sum, sandbox := o.Config, sha256.New(), o.Config.Sandbox
	fmt.Fprintln(sum, strings.Join(sandbox.DeniedPaths, "\x00")) // there can be thousands
	sandbox.DeniedPaths = nil
	fmt.Fprintf(sum, "%q %q %q %v %v %v %v %q %q %v %q", o.Workspace, o.Read, o.Write, o.Host, o.Publish, c.Sandbox.AllowedDomains == nil, sandbox, c.Home, c.ConfigDir, c.Audit, os.Getenv(jail.ABIVariable))
	fmt.Fprintf(sum, "%v %q %q %q", c.Undo, o.programs, os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("CODEX_HOME"))
	fmt.Fprintf(sum, "%#v %#v %q", c.FilePolicy(o.Workspace), c.FUSE, c.OwnSecretFiles())
	for _, file := range c.Files {
		if file == c.File && filepath.Dir(file) != c.ConfigDir { // a jail protects those that it knows
			fmt.Fprintf(sum, "%q", file)
		}
	}
	// A jail shows the programs on its first call's PATH, and passes on that call's limits.
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) && !fspath.WithinAny(dir, []string{o.Workspace, "/usr", "/bin", "/sbin", "/opt"}) {
			fmt.Fprintf(sum, "%q", dir)
		}
	}
	limits, _ := os.ReadFile("/proc/self/limits")
	priority, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
	fmt.Fprint(sum, string(limits), priority)
	// Nor may a call go to another version of ua, or out of its container.
	for _, path := range []string{"/proc/self/exe", "/proc/self/ns/mnt", "/proc/self/ns/user"} {
		var st syscall.Stat_t
		_ = syscall.Stat(path, &st)
		if fmt.Fprint(sum, st.Dev, st.Ino); path == "/proc/self/exe" {
			fmt.Fprint(sum, modified(&st))
		}
	}
	return fmt.Sprintf("bare-%x", sum.Sum(nil)[:12])
}

// findSupervisor returns nil if there is no supervisor and none is wanted, or none can
// be had, as on a full disk.
func findSupervisor(o Options, wanted func() bool) (conn *wire.Conn) {
	nameOfJail := sync.OnceValue(func() string { return jailName(o) })
	if dir, err := openSocketDir(o.Config, false); err == nil {
		if sockets, _ := dir.Readdirnames(1); len(sockets) > 0 {
			conn, _ = dir.Dial(nameOfJail())
		}
		dir.Close()
	}
	if conn == nil && !wanted() {
		return nil
	} else if headstart.DismissKeeper(); conn != nil {
		return conn
	}
	dir, err := openSocketDir(o.Config, true)
	if err != nil {
		return nil
	}
	defer dir.Close()
	name := nameOfJail()
	var socket *os.File
	_ = dir.Locked(func() (err error) {
		if conn, err = dir.DialOrClear(name); err == nil {
			return nil
		}
		l, err := dir.Listen(name)
		if err != nil {
			return err
		}
		defer l.Close()
		if socket, err = l.File(); err == nil {
			conn, err = dir.Dial(name)
		}
		return err
	})
	if socket == nil {
		return conn
	}
	defer socket.Close()
	// If it does not start, the socket closes and the call is turned away.
	starter := &exec.Cmd{
		Path: kernel.Self(), Args: []string{DaemonName, name, headstart.Detach}, Dir: "/",
		ExtraFiles: []*os.File{socket, dir.File}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if starter.Start() == nil {
		go func() { _ = starter.Wait() }() // it has nothing to report
	}
	return conn
}

// openSocketDir returns the one with a socket for each shared supervisor.
func openSocketDir(c *config.Config, create bool) (socketdir.Dir, error) {
	return socketdir.Open(filepath.Join(c.DataDir, "jails"), create)
}
