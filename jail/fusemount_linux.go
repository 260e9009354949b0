package jail

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
)

const fuseDevice = "/dev/fuse"

// serve mounts FUSE over the workspace while the keeper still has the host's
// tree, so that every later copy of the workspace, of a part of it, or of a
// directory above it goes through the server. The kernel takes only a device
// that was opened in the user namespace that mounts it.
func (k *keeper) serve(workspace string, urgent *os.File) (given []*os.File, err error) {
	conn, err := wire.New(urgent)
	if err != nil {
		return nil, err
	}
	go obeyUrgent(conn)
	give := func(fd int, err error) error {
		if err == nil {
			given = append(given, os.NewFile(uintptr(fd), workspace))
		}
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("%w: mount: %w", errNoNamespaces, err)
	}
	if err := give(unix.Open(fuseDevice, unix.O_RDWR|unix.O_CLOEXEC, 0)); err != nil {
		return given, fmt.Errorf("opening %s: %w", fuseDevice, err)
	}
	// From a detached copy, no ".." leads out.
	if err := give(clone(unix.AT_FDCWD, workspace, harmless)); err != nil {
		return given, fmt.Errorf("copying the workspace's mount: %w", err)
	}
	if err := give(newFilesystem("proc", harmless|unix.MOUNT_ATTR_RDONLY)); err != nil {
		return given, fmt.Errorf("mounting /proc: %w", err)
	}
	return given, mountFUSE(int(given[0].Fd()), workspace)
}

// mountFUSE leaves out allow_other, which would shut out the supervisor in its other user namespace.
func mountFUSE(device int, path string) error {
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	var st unix.Statfs_t
	if err := unix.Fstatfs(target, &st); err != nil {
		return err
	}
	attributes := harmless
	if st.Flags&unix.ST_NOEXEC != 0 {
		attributes |= unix.MOUNT_ATTR_NOEXEC
	}
	mount, err := newFilesystem("fuse", attributes, "fd", strconv.Itoa(device), "rootmode", "40000", "subtype", "ua",
		"user_id", strconv.Itoa(os.Geteuid()), "group_id", strconv.Itoa(os.Getegid()))
	if err != nil {
		return fmt.Errorf("mounting FUSE: %w", err)
	}
	defer unix.Close(mount)
	return attach(mount, target)
}

// obeyUrgent stops and continues the jail for a question. The keeper's usual
// order may itself be waiting for a directory that the question keeps locked.
func obeyUrgent(conn *wire.Conn) {
	for {
		var o order
		if _, err := conn.Receive(&o); err != nil || os.Getpid() != 1 {
			return
		}
		_ = unix.Kill(-1, syscall.Signal(o.Signal)) // nobody may be left
		_ = conn.Send(answer{})                     // a supervisor that has gone shows in the next Receive
	}
}
