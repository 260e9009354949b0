package shell

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/unixagent/ua/internal/wire"
)

var errNoSupervisor = errors.New("the supervisor has gone")

// link is the worker's end of the socket to the supervisor. The stages of a
// pipeline and the background jobs all ask through it at once.
type link struct {
	conn    *wire.Conn
	orders  chan wire.Order
	running running

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan permit // nil once the supervisor has gone
}

// permit is the supervisor's reply, with the descriptors of its grant.
type permit struct {
	wire.Order
	grant []*os.File
}

func newLink(conn *wire.Conn, onStreams func([]*os.File) error, onSignal func(syscall.Signal), onInterrupt func(id uint64)) *link {
	l := &link{conn: conn, orders: make(chan wire.Order, 2), waiting: map[uint64]chan permit{}}
	go func() {
		defer l.hangUp()
		for {
			var order wire.Order
			files, err := conn.Receive(&order)
			if err == nil && order.Kind == wire.Start && order.Setup.Shared {
				err = onStreams(files)
			}
			if err != nil {
				return
			}
			if order.Message != "" {
				fmt.Fprintln(os.Stderr, order.Message)
			}
			switch order.Kind {
			case wire.Reply:
				l.deliver(permit{order, files})
			case wire.Remark:
				go func() {
					l.running.remark(order)
					_ = l.tell(wire.Request{Op: wire.Remarked}) // the next request shows a lost supervisor
				}()
			case wire.Signal:
				onSignal(syscall.Signal(order.Signal))
			case wire.Interrupt:
				onInterrupt(order.ID)
			default:
				l.orders <- order
			}
		}
	}()
	return l
}

func (l *link) deliver(p permit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if reply, ok := l.waiting[p.ID]; ok {
		delete(l.waiting, p.ID)
		reply <- p
	}
}

func (l *link) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, reply := range l.waiting {
		close(reply)
	}
	l.waiting = nil
	close(l.orders)
}

// ask sends a request and waits for its reply.
func (l *link) ask(request wire.Request) (permit, error) {
	reply, err := l.request(request)
	if err != nil {
		return permit{}, err
	}
	p, ok := <-reply
	if !ok {
		return p, errNoSupervisor
	}
	return p, nil
}

// request returns where the reply will come. That is closed if the supervisor goes.
func (l *link) request(request wire.Request, files ...*os.File) (<-chan permit, error) {
	reply := make(chan permit, 1)
	l.mu.Lock()
	if l.waiting == nil {
		l.mu.Unlock()
		return nil, errNoSupervisor
	}
	l.lastID++
	request.ID = l.lastID
	l.waiting[request.ID] = reply
	l.mu.Unlock()
	if err := l.conn.Send(request, files...); err != nil {
		l.deliver(permit{Order: wire.Order{ID: request.ID}})
		return nil, err
	}
	return reply, nil
}

func (l *link) tell(report wire.Request, files ...*os.File) error {
	return l.conn.Send(report, files...)
}
