package supervisor

import (
	"cmp"
	"errors"
	"iter"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/headstart"
	"github.com/unixagent/ua/internal/socketdir"
	"github.com/unixagent/ua/internal/wire"
)

// DaemonName is the name under which this program must call Daemon.
const DaemonName = headstart.DaemonName

// daemon is the supervisor of a workspace's bare calls. It ends with the last
// of them and their jobs.
type daemon struct {
	dir      socketdir.Dir
	name     string
	listener *net.UnixListener

	build sync.Once
	hub   *hub // nil if the jail could not be built

	mu       sync.Mutex
	visitors int
	retired  bool
}

// Daemon serves the socket that it has inherited.
func Daemon(args []string) error {
	if len(args) != 1 {
		return errors.New("only ua itself starts a supervisor")
	}
	socket, dir := os.NewFile(3, "socket"), os.NewFile(4, "sockets")
	l, err := net.FileListener(socket)
	if socket.Close(); err != nil {
		return err
	}
	d := &daemon{dir: socketdir.Dir{File: dir}, name: args[0], listener: l.(*net.UnixListener)}
	acceptAll(d.listener, d.arrive, d.visit)
	if d.hub == nil {
		return nil
	}
	return d.hub.s.Close()
}

// acceptAll serves each connection that admit accepts, until the listener is closed.
func acceptAll(l *net.UnixListener, admit func() bool, serve func(*net.UnixConn)) {
	for sock := range accepted(l.AcceptUnix) {
		if !admit() {
			sock.Close()
			continue
		}
		go func() {
			defer sock.Close()
			serve(sock)
		}()
	}
}

// accepted yields a listener's connections until it is closed.
func accepted[Conn any](accept func() (Conn, error)) iter.Seq[Conn] {
	return func(yield func(Conn) bool) {
		for {
			conn, err := accept()
			if errors.Is(err, net.ErrClosed) || err == nil && !yield(conn) {
				return
			} else if err != nil {
				time.Sleep(10 * time.Millisecond) // out of descriptors, until a call ends
			}
		}
	}
}

func (d *daemon) arrive() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.visitors++
	return !d.retired
}

func (d *daemon) leave() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.visitors--; d.visitors == 0 {
		d.retired = true
		d.dir.Remove(d.name) // first, or a new supervisor's socket could be the one to go
		d.listener.Close()
	}
}

func (d *daemon) visit(sock *net.UnixConn) {
	conn := wire.Over(sock)
	defer d.leave()
	var hi hello
	if receive(conn, &hi) != nil {
		return
	}
	if hi.Wants != toCall {
		d.mu.Lock()
		h := d.hub
		d.mu.Unlock()
		h.report(conn, hi)
		return
	}
	f := hi.Flags
	o := Options{Workspace: f.Workspace, Allow: f.Allow, Read: f.Read, Write: f.Write, Host: f.Host, NoUndo: f.NoUndo, Publish: f.Publish, Bare: true, programs: f.Programs}
	var err error
	if o.Config, err = config.Load(f.Config); err == nil {
		o.Config, err = o.Config.ForProject(f.Workspace)
	}
	if err == nil {
		d.build.Do(func() { d.open(o, hi) })
	}
	// Alone, the call meets the same obstacle, and says so or settles for less.
	if err != nil || d.hub == nil {
		_ = conn.Send(hubSays{Op: stayAway}) // the client may have gone
		return
	}
	if err := d.hub.s.jail().HideAgain(); err != nil {
		turnAway(conn, err)
		return
	}
	s := d.hub.session(o, hi.Dir, hi.Env)
	s.asker.agent = hi.Parent
	d.hub.serve(&guest{s: s, conn: conn}, hi, "shell", s.notices())
}

func (d *daemon) open(o Options, hi hello) {
	s, err := open(o, hi.Env, func(Options) (dir, workspace string, err error) {
		// The jail gets the links by which the first call came into the workspace.
		if resolved, _ := filepath.EvalSymlinks(hi.Dir); fspath.Within(resolved, o.Workspace) {
			return hi.Dir, o.Workspace, nil
		}
		return cmp.Or(o.Workspace, "/"), o.Workspace, nil
	})
	if err != nil {
		return
	}
	h, err := newHub(s, s.spec(), false)
	if err != nil {
		_ = s.Close() // nothing was logged
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hub = h
}
