package jail

import (
	"errors"
	"fmt"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// unixSocketABI is the first Landlock ABI that guards pathname sockets.
const unixSocketABI = 9

// signalABI is the first that keeps signals within a domain.
const signalABI = 6

const (
	readFile  = ll.AccessFSReadFile | ll.AccessFSExecute
	readDir   = readFile | ll.AccessFSReadDir
	writeFile = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev
	writeDir  = writeFile | ll.AccessFSRefer | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

func landlockVersion(abi int) landlock.Config {
	versions := [...]landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5,
		landlock.V6, landlock.V7, landlock.V8, landlock.V9,
	}
	return versions[min(abi, len(versions))-1]
}

// baseRuleset is the layer that the worker and all its commands share. Sockets
// are scoped here and not per command, so that commands reach each other's and
// none outside.
func (k *keeper) baseRuleset() (*os.File, error) {
	version := landlockVersion(k.layers.Landlock)
	base, err := k.ruleset(landlock.Config{HandledAccessFS: version.HandledAccessFS, Scoped: version.Scoped}, Write)
	if err != nil || !k.layers.Namespaces || k.tool.release != nil {
		return base, err
	}
	// The user may allow a directory later, which only each command's own layer can know.
	root, err := openPath(unix.AT_FDCWD, "/")
	if err == nil {
		defer unix.Close(root)
		err = ll.LandlockAddPathBeneathRule(int(base.Fd()), &ll.PathBeneathAttr{ParentFd: root, AllowedAccess: writeDir & uint64(version.HandledAccessFS)}, 0)
	}
	return base, err
}

// grantRuleset is the layer of one command. Each command gets a domain of its
// own from it, which keeps it out of the memory and descriptors of the others,
// and from signalling them.
func (k *keeper) grantRuleset(access Access) (*os.File, error) {
	version := landlockVersion(k.layers.Landlock)
	handled := version.HandledAccessFS &^ (readDir | ll.AccessFSResolveUnix)
	return k.ruleset(landlock.Config{HandledAccessFS: handled, Scoped: version.Scoped & ll.ScopeSignal}, access)
}

func (k *keeper) ruleset(config landlock.Config, access Access) (*os.File, error) {
	fd, _, err := config.NewRulesetFD()
	if err != nil {
		return nil, fmt.Errorf("making a Landlock ruleset: %w", err)
	}
	ruleset := os.NewFile(uintptr(fd), "ruleset")
	allow := func(target int, rights uint64) error {
		if !isDir(target) {
			rights &= readFile | writeFile
		}
		if rights &= uint64(config.HandledAccessFS); rights == 0 {
			return nil
		}
		return ll.LandlockAddPathBeneathRule(fd, &ll.PathBeneathAttr{ParentFd: target, AllowedAccess: rights}, 0)
	}
	for _, e := range k.entries {
		path, rights := k.rights(e, access)
		if rights&uint64(config.HandledAccessFS) == 0 {
			continue
		}
		target, err := openPath(unix.AT_FDCWD, path)
		if err == nil {
			err = allow(target, rights)
			unix.Close(target)
		}
		if err != nil && (k.layers.Namespaces || !errors.Is(err, unix.ENOENT)) { // on the host it may just have gone
			ruleset.Close()
			return nil, fmt.Errorf("a Landlock rule for %s: %w", path, err)
		}
	}
	// /dev/stderr opens the stream's file anew, wherever that lies. Pipes and
	// sockets take no rule and need none.
	for _, stream := range k.streams {
		_ = allow(int(stream.Fd()), streamRights(stream))
	}
	return ruleset, nil
}

// rights returns what access may do at an entry, and where the entry is.
func (k *keeper) rights(e entry, access Access) (path string, rights uint64) {
	if e.Writer <= access {
		rights = readDir | writeDir
	}
	switch {
	case k.layers.Namespaces && e.Path == "/":
		return "/", readDir
	case k.layers.Namespaces && e.mounts() && e.Kind != pin:
		return e.Path, rights
	case k.layers.Namespaces:
		return "", 0
	case e.Kind == bind || e.Kind == device:
		return e.Source, rights | readDir
	case e.Kind == processes:
		return e.Path, readDir
	}
	return e.Path, ll.AccessFSReadDir
}

func streamRights(stream *os.File) uint64 {
	flags, err := unix.FcntlInt(stream.Fd(), unix.F_GETFL, 0)
	switch {
	case err != nil || flags&unix.O_PATH != 0:
		return 0
	case flags&unix.O_ACCMODE == unix.O_RDONLY:
		return ll.AccessFSReadFile
	case flags&unix.O_ACCMODE == unix.O_WRONLY:
		return writeFile
	}
	return ll.AccessFSReadFile | writeFile
}
