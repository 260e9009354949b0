package seccomp

import (
	"fmt"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Ptys tells a jail's ptys from the host's, where they share /dev/pts.
type Ptys struct {
	mu     sync.Mutex
	slaves map[string]int // each held as a path, which is dead once its number has gone to another
}

// OpenMaster makes a pty.
func (p *Ptys) OpenMaster(flags int) (int, error) {
	master, err := unix.Open("/dev/ptmx", flags&^unix.O_NOFOLLOW|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err == nil {
		err = p.Add(fmt.Sprint("/dev/pts/", number))
	}
	if err != nil {
		unix.Close(master)
		return -1, err
	}
	return master, nil
}

// Add takes a pty for the jail's.
func (p *Ptys) Add(path string) error {
	slave, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if old, known := p.slaves[path]; known {
		unix.Close(old)
	} else if p.slaves == nil {
		p.slaves = map[string]int{}
	}
	p.slaves[path] = slave
	return nil
}

func (p *Ptys) open(path string, flags int) (int, error) {
	if filepath.Base(path) == "ptmx" {
		return p.OpenMaster(flags)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	slave, known := p.slaves[path]
	if !known {
		return -1, unix.EACCES
	}
	return unix.Open(ownDescriptor(slave), flags&^unix.O_NOFOLLOW|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
}

// Close lets go of them all.
func (p *Ptys) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, slave := range p.slaves {
		unix.Close(slave)
	}
	p.slaves = nil
}
