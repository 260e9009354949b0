package jail

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/companion"
	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/wire"
)

// fileServer is the supervisor's handle on the process that serves the workspace.
type fileServer struct {
	process *os.Process
	conn    *wire.Conn
	proc    *os.File // the jail's, since FUSE names a caller by its id there
	others  atomic.Pointer[FileJudge]
	stopped sync.Once

	urging sync.Mutex
	urgent *wire.Conn
}

// JudgeFiles sets the judge of the processes that belong to no Account: in a tool's jail, all.
func (j *Jail) JudgeFiles(judge FileJudge) {
	if j.server != nil {
		j.server.others.Store(&judge)
	}
}

// JudgeFiles sets the judge of the account's processes.
func (a *Account) JudgeFiles(judge FileJudge) { a.judge.Store(&judge) }

// serveWorkspace puts FUSE over the workspace if a rule needs it.
func (j *Jail) serveWorkspace(p *planner) error {
	if p.ruled.served == nil {
		return nil
	}
	const install = "Install both from one version, with `" + companion.Install + "`."
	u, companion := *p.ruled.served, companion.Beside(p.self)
	needs := unheld{u.source, u.why + ", so it needs FUSE"}
	switch f := p.resolve(companion); {
	case !p.spec.FUSE.Enabled:
		return needs.refusal("Set `enabled = true` under [fuse] in %s, which slows file access, or change the rule.", p.spec.FUSE.Config)
	case !f.exists:
		return needs.refusal("That takes %s beside ua. %s", companion, install)
	case p.granted(companion) || p.granted(f.path):
		return needs.refusal("%s serves it from outside the jail, and lies where commands write: install ua elsewhere.", companion)
	}
	if err := j.awaitDevice(p.spec.FUSE, u); err != nil {
		return err
	}
	urgent, peer, err := wire.Pair()
	if err != nil {
		return err
	}
	defer peer.Close()
	_, files, err := j.ask(order{Op: opServe, Paths: []string{p.spec.Workspace}}, peer)
	if err != nil {
		if urgent.Close(); errors.Is(err, errNoNamespaces) {
			return needs.refusal("%v.\n%s", err, namespaceRemedy)
		}
		return needs.refusal("The kernel does not give it to a user namespace (%v): change the rule.", err)
	}
	defer wire.CloseAll(files[:2])
	j.server = &fileServer{urgent: urgent, proc: files[2]}
	if err := j.server.start(companion, filerule.Setup{Dir: p.spec.Workspace, Policy: p.ruled.policy}, files[:2]); err != nil {
		return needs.refusal("%s did not start beside ua (%v). %s", companion, err, install)
	}
	go j.hearServer()
	return nil
}

func (s *fileServer) start(companion string, setup filerule.Setup, files []*os.File) error {
	conn, peer, err := wire.Pair()
	if err != nil {
		return err
	}
	s.conn = conn
	s.process, err = startPowerless(companion, peer, "files", filerule.Protocol)
	if peer.Close(); err != nil {
		return err
	}
	var ready filerule.Query
	if err = conn.Send(setup, files...); err == nil {
		_, err = conn.Receive(&ready)
	}
	if err == nil && ready.Error != "" {
		return errors.New(ready.Error)
	}
	return err
}

// stop fails every call that waits for the server, and every later one.
func (s *fileServer) stop() {
	if s == nil {
		return
	}
	s.stopped.Do(func() {
		if s.process != nil {
			_ = s.process.Kill() // it may have ended with the mount
			_, _ = s.process.Wait()
		}
		if s.conn != nil {
			s.conn.Close()
		}
		s.urgent.Close()
		s.proc.Close()
	})
}

func (s *fileServer) urge(o order) {
	s.urging.Lock()
	defer s.urging.Unlock()
	if s.urgent.Send(o) == nil {
		_, _ = s.urgent.Receive(new(answer)) // it fails only when the jail has ended
	}
}

// failure tells why no command can run any more.
func (s *fileServer) failure() error {
	if s != nil && s.conn != nil && s.conn.HungUp() {
		return errors.New("ua-companion, which serves the workspace for the file rules, has ended: start ua again")
	}
	return nil
}

func (j *Jail) hearServer() {
	for {
		var q filerule.Query
		if _, err := j.server.conn.Receive(&q); err != nil {
			return
		}
		go func() { _ = j.server.conn.Send(filerule.Reply{ID: q.ID, Proceed: j.judgeFile(q)}) }() // the server may have ended
	}
}

func (j *Jail) judgeFile(q filerule.Query) bool {
	s := j.server
	call := FileCall{Ruling: q.Ruling, Killed: func() bool { return s.isKilled(q.Thread) }}
	if q.Moves != "" {
		// A lookup that races with the rename would find the name gone, and the kernel would drop the mask.
		if call.Op, call.Path, call.Holds = filerule.Rename, q.Moves, j.secrets.secretIn(q.Moves); call.Holds == "" {
			return true
		}
	}
	judge := s.others.Load()
	if q.Thread == 0 && !j.purpose.tool { // for a tool it writes in its stead
		judge = nil
	} else if a := j.accountOf(q.Thread); a != nil && a.judge.Load() != nil {
		judge = a.judge.Load()
	}
	// The supervisor's own looks ask and log nothing, and show it no more than a command could see unasked.
	if judge == nil {
		return q.Thread == 0 && call.Op == filerule.Read && call.Action == filerule.Audit
	}
	return (*judge)(call) && call.Holds == ""
}

func (j *Jail) accountOf(thread int) *Account {
	const hard = 1
	if limits := j.server.field(thread, "limits", "Max file locks"); len(limits) > hard {
		tag, _ := strconv.ParseUint(limits[hard], 10, 64) // an unlimited one is no tag
		if a := j.meter.tagged(tag); a != nil {
			return a
		}
	}
	if group := j.server.field(thread, "status", "Tgid:"); len(group) > 0 {
		worker, _ := strconv.Atoi(group[0])
		return j.meter.shell(worker)
	}
	return nil
}

func (s *fileServer) isKilled(thread int) bool {
	pending := s.field(thread, "status", "SigPnd:")
	if len(pending) == 0 {
		return thread != 0
	}
	signals, _ := strconv.ParseUint(pending[0], 16, 64)
	return signals&(1<<(unix.SIGKILL-1)) != 0
}

// field returns the words after a label in one of a thread's files in /proc.
func (s *fileServer) field(thread int, file, label string) []string {
	text, _ := os.ReadFile(fmt.Sprintf("%s/%d/%s", procPath(int(s.proc.Fd())), thread, file)) // it may have ended
	_, rest, _ := strings.Cut(string(text), "\n"+label)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}
