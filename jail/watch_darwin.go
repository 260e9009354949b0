package jail

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/signals"
)

// Network is a command's way out. Only Divert is asked, and only for the proxy.
type Network struct {
	Divert     func(to netip.AddrPort, jailListens func() bool) (serve func(net.Conn), err error)
	Resolving  func()
	HostSocket func(path string) string
}

// Watch talks to Cell.Spawn, for want of a listener: it gives the command's proxy,
// hears its process id, and sees the socket close when that process has ended.
func (j *Jail) Watch(socket *os.File, w Watcher) {
	defer socket.Close()
	defer w.Account.Close()
	plain, own := "-", "-"
	if j.layers.Proxy {
		proxy := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(j.planned().spec.ProxyPort))
		secret, revoke := j.door.Admit(func(conn net.Conn) {
			if serve, _ := w.Network.Divert(proxy, func() bool { return false }); serve != nil {
				serve(conn)
			} else {
				conn.Close()
			}
		})
		defer revoke()
		plain, own = fmt.Sprint("http://127.0.0.1:", j.proxyPort), fmt.Sprintf("http://ua:%s@127.0.0.1:%d", secret, j.proxyPort)
	}
	fmt.Fprintln(socket, plain, own)
	var pid int64
	_, _ = fmt.Fscanln(io.LimitReader(socket, 32), &pid) // it may not have started
	w.Account.first.Store(pid)
	_, _ = io.Copy(io.Discard, socket)
	w.Account.first.Store(0)
	const launchd = 1
	// An orphan could be any command's, so it keeps the checks of each one open.
	for j.mode != Off && slices.Contains(slices.Collect(maps.Values(j.members())), launchd) {
		time.Sleep(250 * time.Millisecond)
	}
}

// Account is a command's first process, with those that still descend from it.
type Account struct {
	jail  *Jail
	first atomic.Int64
}

func (j *Jail) Account(func(Excess)) *Account             { return &Account{jail: j} }
func (j *Jail) ShellAccount(*Seat, func(Excess)) *Account { return &Account{jail: j} }

func (a *Account) Kill() { a.jail.KillCommand(int(a.first.Load())) }

// KillCommand ends a process, if it is the jail's, with its descendants.
func (j *Jail) KillCommand(pid int) {
	kill(func() map[int]int {
		all := j.members()
		if parent, ours := all[pid]; ours {
			return withDescendants(map[int]int{pid: parent}, all)
		}
		return nil
	})
}

// SignalFor reaches one process of the jail, or a group, but never the worker.
func (j *Jail) SignalFor(id int, signal syscall.Signal, judge SignalJudge) error {
	all, err := j.members(), error(unix.ESRCH)
	if _, ours := all[id]; id > 0 && !ours && unix.Kill(id, 0) != unix.ESRCH {
		judge(Delivery{Signal: signal, Target: signals.External, Name: "a process", ID: id})
		return unix.EPERM
	}
	if id == 0 {
		id = -j.worker
	}
	for pid := range all {
		if group, _ := unix.Getpgid(pid); pid == j.worker || id != pid && id != -group && id != -1 {
			continue
		}
		if sent, allowed := judge(Delivery{Signal: signal, Target: signals.Session, Name: "a process", ID: pid, InPassing: id < 0}); allowed {
			err = unix.Kill(pid, sent)
		} else if err != nil {
			err = unix.EPERM
		}
	}
	return err
}
