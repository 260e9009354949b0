//go:build linux

// Package fileserver serves a workspace to a jail through FUSE, and holds every
// operation to the file rules. It trusts the supervisor and the kernel, and
// nothing in the workspace: it has no capability, reaches files only from the
// handle of that directory, and follows no link. Grants, masks and protected
// files are mounts on top of it, which the kernel enforces before it asks here.
package fileserver

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/filerule"
	"github.com/unixagent/ua/internal/wire"
)

const supervisorFD = 3

// cacheTime is how long the kernel may remember a directory, and the attributes
// of an open file. Other names it looks up each time, so the host's edits show at once.
const cacheTime = 100 * time.Millisecond

// server is what all nodes share.
type server struct {
	dir    string // as the rules know it
	root   int
	device uint64
	owner  fuse.Owner
	policy filerule.Policy
	link   *link

	// names is held shared from finding a path until acting on it, and alone
	// for a rename. It is never held while the supervisor is asked.
	names sync.RWMutex
}

// Main serves until the supervisor hangs up or the jail has ended.
func Main(args []string) error {
	if len(args) != 1 || args[0] != filerule.Protocol {
		return errors.New("it is not of the same version as ua")
	}
	conn, err := wire.New(os.NewFile(supervisorFD, "supervisor"))
	if err != nil {
		return err
	}
	var setup filerule.Setup
	files, err := conn.Receive(&setup)
	if err != nil || len(files) != 2 {
		return errors.Join(err, errors.New("only ua starts the file server"))
	}
	defer wire.CloseAll(files)
	s := &server{dir: setup.Dir, root: int(files[1].Fd()), policy: setup.Policy, link: newLink(conn)}
	mount, err := s.start(files[0])
	if err != nil {
		return errors.Join(err, conn.Send(filerule.Query{Error: err.Error()}))
	}
	if err := conn.Send(filerule.Query{}); err != nil {
		return err
	}
	go func() {
		mount.Serve()
		conn.Close()
	}()
	s.link.listen()
	return nil
}

func (s *server) start(device *os.File) (*fuse.Server, error) {
	var held [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0]); err != nil || held[0].Permitted|held[1].Permitted != 0 {
		return nil, errors.Join(err, errors.New("refusing to serve with capabilities that no command has"))
	}
	unix.Umask(0) // the kernel has applied the caller's
	st, err := describe(s.root, "")
	if err != nil {
		return nil, err
	}
	s.device, s.owner = deviceOf(&st), fuse.Owner{Uid: uint32(os.Getuid()), Gid: uint32(os.Getgid())}
	fd, err := unix.FcntlInt(device.Fd(), unix.F_DUPFD_CLOEXEC, 0) // go-fuse closes it
	if err != nil {
		return nil, err
	}
	options := &fs.Options{
		NullPermissions: true, RootStableAttr: &fs.StableAttr{Ino: 1<<63 - 1},
		MountOptions: fuse.MountOptions{DisableReadDirPlus: true, DisabledCapabilities: fuse.CAP_PASSTHROUGH},
	}
	return fuse.NewServer(fs.NewNodeFS(&node{s: s}, options), fmt.Sprintf("/dev/fd/%d", fd), &options.MountOptions)
}
