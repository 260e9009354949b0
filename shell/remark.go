package shell

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/unixagent/ua/internal/wire"
)

// running are the commands that the supervisor may have something to say about, by ID.
type running struct {
	mu       sync.Mutex
	commands map[uint64]listener
}

type listener struct {
	stderr uintptr
	script *script
}

func (r *running) add(id uint64, l listener) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.commands == nil {
		r.commands = map[uint64]listener{}
	}
	r.commands[id] = l
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.commands, id)
	}
}

// remark prints a refusal on a command's standard error. Where that is gone
// or throws it away, the shell's own takes its place.
func (r *running) remark(order wire.Order) {
	r.mu.Lock()
	l, found := r.commands[order.ID]
	var stderr *os.File
	if found {
		stderr, _ = duplicateFD(l.stderr) // a closed one gives nil, which fails below
	}
	r.mu.Unlock()
	defer stderr.Close()
	if found && order.Refused {
		defer func() { _ = l.script.refuse(statusRefused) }()
	}
	if order.Remark == "" {
		return
	}
	if info, err := stderr.Stat(); err == nil && (info.Mode()&os.ModeDevice == 0 || term.IsTerminal(int(stderr.Fd()))) {
		if _, err := fmt.Fprintln(stderr, order.Remark); err == nil {
			return
		}
	}
	fmt.Fprintln(os.Stderr, order.Remark)
}
