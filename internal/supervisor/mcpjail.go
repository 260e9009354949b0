package supervisor

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/guard/secrets"
	"github.com/unixagent/ua/internal/agent"
	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/filechange"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail"
	"github.com/unixagent/ua/netproxy"
)

// server is an MCP server in a jail of its own. Its table in the config takes the place of a verdict.
type server struct {
	config.Server
	name      string
	w         *worker
	command   atomic.Pointer[command]
	dropped   []secrets.Dropped
	remarks   serverRemarks
	ended     chan struct{}
	status    int
	stopping  atomic.Bool
	reviewing sync.Mutex
}

// confine returns the options of a server's session: nothing that the user has given to commands carries over.
func (f *front) confine(o Options, dir, workspace string) Options {
	c, own := *o.Config, o.Config.MCP.Server(f.Name)
	box := &c.Sandbox
	box.ReadablePaths, box.WritablePaths = slices.Concat(own.ReadablePaths, []string{"$CWD"}), own.WritablePaths
	box.AllowedDomains, box.AllowedNetworks, box.HostPorts = append([]netproxy.Pattern{}, own.AllowedDomains...), own.AllowedNetworks, own.HostPorts
	box.Devices, box.UnixSockets, box.PublishedPorts, box.SecretReaders, box.Tmp, box.Registries = nil, nil, nil, nil, "private", "allow"
	for _, path := range slices.Concat(own.ReadablePaths, own.WritablePaths) { // a secret that is named itself
		box.SecretReaders = append(box.SecretReaders, config.SecretReader{Path: path, Commands: []string{""}})
	}
	box.Limits.CPUSeconds, box.Limits.CommandSecs, box.Limits.SessionSecs = 0, 0, 0
	if box.Network == "full" {
		box.Network = "proxy"
	}
	box.Enabled = box.Enabled && f.URL == ""
	c.Env.Allow, c.Approval.Default, c.Approval.Allow, c.Credentials.Allow = own.Env, "auto", nil, nil
	programs := agent.ProgramFiles(agent.Launch{Args: f.Command, Home: c.Home, Workspace: workspace, Dir: dir})
	if o.within != nil { // the command line is then the tool's word, and not the user's
		programs = slices.DeleteFunc(programs, func(path string) bool { return !o.within.toolJail.Shows(path) })
	}
	return Options{Config: &c, NoUndo: o.NoUndo, DLP: o.DLP, programs: programs, within: o.within, server: &server{Server: own, name: f.Name}}
}

// start returns the server's output and input.
func (v *server) start(f *front) (io.Reader, io.WriteCloser, error) {
	s := f.s
	in, toServer, inErr := pipeForJail(0)
	fromServer, out, outErr := pipeForJail(1)
	complaints, errs, err := pipeForJail(1)
	if err = errors.Join(inErr, outErr, err); err != nil {
		return nil, nil, err
	}
	defer closeFiles(in, out, errs)
	drain := s.heard.copy(breaking{f.errors, complaints}, complaints)
	s.drainErrors = func() { drain(); closeFiles(complaints, fromServer) }
	conn, err := s.jail().Build(s.spec(), [3]*os.File{in, out, errs})
	if err != nil {
		return nil, nil, err
	}
	s.jail().JudgeFiles(s.strayJudge())
	for _, notice := range s.notices() {
		say(f.errors, strings.Replace(notice, "--read or", "readable_paths under [mcp.servers."+v.name+"] or", 1))
	}
	v.remarks.to, s.remarks = f.errors, &v.remarks
	s.env, v.dropped = s.redactor.FilterEnv(f.env, s.Config.Env)
	if v.w, err = s.startWorker(conn, wire.Setup{Kind: wire.OneScript, Name: "ua"}, "mcp "+v.name); err != nil {
		return nil, nil, err
	}
	if len(v.WritablePaths) > 0 && s.records() {
		edits := s.newRecorder(undo.KindEdits, "edits by the MCP server "+v.name, s.tellOrLeave)
		edits.Seal() // so that its entries end by themselves
		s.grounds.edits.Store(edits)
	}
	v.ended = make(chan struct{})
	go v.run(join(f.Command))
	return endsWith{fromServer, v.ended}, toServer, nil
}

// endsWith ends a server's output only when all is said about its end.
type endsWith struct {
	from  *os.File
	ended <-chan struct{}
}

func (e endsWith) Read(p []byte) (int, error) {
	n, err := e.from.Read(p)
	if err != nil {
		<-e.ended
	}
	return n, err
}

// run asks about no class, since the user has written the command. The deny list and the policy's rules hold.
func (v *server) run(script string) {
	w, s := v.w, v.w.s
	defer s.jail().Kill()
	defer close(v.ended)
	p := w.judge(w.newRun(script, w.source, 0))
	if p.refusal == nil {
		p.refusal = p.run.approve(script, p.run.verdict, "mcp_server")
	}
	if p.refusal != nil {
		say(s.remarks, p.refusal.message)
		v.status = p.refusal.status
		return
	}
	p.run.register()
	report, _ := p.run.execute()
	if v.status = report.Status; v.status != 0 && !v.stopping.Load() {
		v.explainVariables(s.heard.text(), true)
	}
}

// stop follows the end of the server's input, and returns its status.
func (v *server) stop() int {
	const grace = 2 * time.Second
	v.stopping.Store(true)
	for _, end := range []func(){func() { v.w.s.signal(v.w, unix.SIGTERM) }, v.w.s.jail().Kill} {
		select {
		case <-v.ended:
		case <-time.After(grace):
			end()
		}
	}
	<-v.ended
	return v.status
}

// class is the one whose grant it gets. Git's directories stay read-only unless one is named.
func (v *server) class() guard.Class {
	if slices.ContainsFunc(v.WritablePaths, func(path string) bool { return filepath.Base(path) == ".git" }) {
		return guard.Write
	}
	return guard.BuildTest
}

// changing keeps it from making a protected file. A check at its end would take the user's own away too, hours later.
func (v *server) changing(t filechange.Touch) error {
	c, s := v.command.Load(), v.w.s
	_, absent := s.jail().ProtectedPaths()
	made := []string{t.Path, t.To}
	if t.Does == filechange.Removes || t.Does == filechange.Names || t.Does == filechange.Alters {
		made = nil
	}
	for _, path := range made {
		// A link or a directory that is moved there could bring one along.
		if path != "" && slices.ContainsFunc(absent, func(protected string) bool {
			return fspath.Within(path, protected) && !fspath.Within(protected, s.workspace+"/.git") || t.Does != filechange.Writes && path != s.workspace+"/.git" && fspath.Within(protected, path) && !onHost(path)
		}) {
			c.obstructed(c.explanationOf(jail.Obstacle{Rule: jail.ProtectedFile, Path: path, Subject: path}, true))
			return unix.EACCES
		}
	}
	if edits := s.grounds.edits.Load(); edits != nil {
		return edits.Before(t)
	}
	return nil
}
