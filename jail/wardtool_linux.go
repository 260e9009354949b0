package jail

import (
	"cmp"
	"syscall"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail/internal/seccomp"
)

// standInForNamespaces completes the handlers of a tool whose jail has none.
func (t *HeldTool) standInForNamespaces(h *seccomp.Handlers) {
	j, p, l := t.jail, t.jail.planned(), t.spec.tool.lodging
	g, mounts, told := h.Guard, j.guard(Grant{Access: Write}), *h.Guard
	for path := range l.copies {
		g.Checked = append(g.Checked, path)
	}
	for _, dir := range p.located { // its scratch and caches lie in ua's data
		if e := p.layout[dir]; e.Kind == bind && e.Writer != never {
			g.Free = append(g.Free, dir)
		}
	}
	g.OnHost, g.Ptys, g.Pinned, g.Changing = true, mounts.Ptys, mounts.Pinned, l.change
	g.Hidden = func(path string) bool {
		owned, lodged := l.owns(path)
		return !owned && l.copies[path] == "" && (lodged && !fspath.WithinAny(path, l.scraps) || mounts.Hidden(path))
	}
	g.Closed = func(path string) bool {
		if owned, lodged := l.owns(path); lodged {
			return !owned
		}
		return mounts.Closed(path)
	}
	g.Source = func(path string) string {
		if file := l.copies[path]; file != "" {
			return p.located[file]
		} else if copied := p.located[path]; copied != "" && p.layout[path].Kind == mask {
			return copied
		} else if owned, _ := l.owns(path); owned {
			return path
		} else if fspath.WithinAny(path, l.split) && p.shows(path) && !fspath.Within(path, "/proc") && !g.Hidden(path) {
			return path // such as an /etc/resolv.conf that the host has replaced
		}
		return ""
	}
	// Programs try all sorts of places. What a read-only mount would refuse goes untold here too.
	g.Denied = func(path string) {
		if !fspath.WithinAny(path, l.scraps) && (told.Closed(path) || l.copies[path] != "" || fspath.WithinAny(path, g.Fixed) || !mounts.Closed(path)) {
			told.Denied(path)
		}
	}
	g.Check = func(path string, before, after []byte) error {
		return told.Check(cmp.Or(l.copies[path], path), before, after)
	}
	g.Replaced = func(path string, before, after []byte) { told.Replaced(cmp.Or(l.copies[path], path), before, after) }

	// Until its first program has started the process has the keeper's memory, which is closed to an ordinary user.
	exec := h.Exec
	h.Started = func(pid int) { _ = exec(Exec{PID: pid}) } // the user has named that one
	h.Sockets = j.sockets
	h.Signal = func(s seccomp.Signal) (bool, error) {
		t.sending.RLock()
		defer t.sending.RUnlock()
		return j.deliver(s, &family{}, func(d Delivery) (syscall.Signal, bool) { return d.Signal, !d.Target.Closed() })
	}
}
