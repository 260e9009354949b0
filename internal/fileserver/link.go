//go:build linux

package fileserver

import (
	"context"
	"slices"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/wire"
)

// link is the connection to the supervisor, which logs, explains and asks.
type link struct {
	conn *wire.Conn

	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan bool
}

func newLink(conn *wire.Conn) *link { return &link{conn: conn, waiting: map[uint64]chan bool{}} }

// listen returns when the supervisor has gone. The process must then end, which fails every call that waits.
func (l *link) listen() {
	for {
		var reply filerule.Reply
		if _, err := l.conn.Receive(&reply); err != nil {
			return
		}
		l.mu.Lock()
		if answer, ok := l.waiting[reply.ID]; ok {
			answer <- reply.Proceed
			delete(l.waiting, reply.ID)
		}
		l.mu.Unlock()
	}
}

// ask does not give up at the caller's signals: ua itself stops the jail during a question.
func (l *link) ask(ctx context.Context, q filerule.Query) bool {
	if caller, ok := fuse.FromContext(ctx); ok {
		q.Thread = int(caller.Pid)
	}
	answer := make(chan bool, 1)
	l.mu.Lock()
	l.last++
	q.ID, l.waiting[l.last] = l.last, answer
	l.mu.Unlock()
	return l.conn.Send(q) == nil && <-answer
}

// settle takes the strictest first, so that nothing is asked or audited that is then denied.
func (l *link) settle(ctx context.Context, rulings []filerule.Ruling) error {
	slices.SortStableFunc(rulings, func(a, b filerule.Ruling) int { return int(b.Action) - int(a.Action) })
	for _, r := range rulings {
		if !l.ask(ctx, filerule.Query{Ruling: r}) || r.Action == filerule.Deny {
			return unix.EACCES
		}
	}
	return nil
}
