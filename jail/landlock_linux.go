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

// ruleset is a Landlock ruleset that can still take rules.
type ruleset struct {
	*os.File
	handled uint64
}

func newRuleset(config landlock.Config) (ruleset, error) {
	fd, _, err := config.NewRulesetFD()
	if err != nil {
		return ruleset{}, fmt.Errorf("making a Landlock ruleset: %w", err)
	}
	return ruleset{os.NewFile(uintptr(fd), "ruleset"), uint64(config.HandledAccessFS)}, nil
}

func (r ruleset) allow(target int, rights uint64) error {
	if !isDir(target) {
		rights &= readFile | writeFile
	}
	if rights &= r.handled; rights == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(int(r.Fd()), &ll.PathBeneathAttr{ParentFd: target, AllowedAccess: rights}, 0)
}

func (r ruleset) allowPath(path string, rights uint64) error {
	target, err := openPath(unix.AT_FDCWD, path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return r.allow(target, rights)
}

// baseRights are those of the layer that the worker and all its commands share. Sockets
// are scoped here and not per command, so that commands reach each other's and
// none outside.
func (k *keeper) baseRights() landlock.Config {
	version := landlockVersion(k.layers.Landlock)
	return landlock.Config{HandledAccessFS: version.HandledAccessFS, Scoped: version.Scoped}
}

// grantRights are those of one command's layer. Each command gets a domain of its
// own from it, which keeps it out of the memory and descriptors of the others,
// and from signalling them.
func (k *keeper) grantRights() landlock.Config {
	version := landlockVersion(k.layers.Landlock)
	return landlock.Config{HandledAccessFS: version.HandledAccessFS &^ (readDir | ll.AccessFSResolveUnix), Scoped: version.Scoped & ll.ScopeSignal}
}

func (k *keeper) baseRuleset() (*os.File, error) {
	base, err := k.ruleset(k.baseRights(), Write)
	if err == nil && k.layers.Namespaces && k.tool.release == nil {
		// The user may allow a directory later, which only each command's own layer can know.
		err = base.allowPath("/", writeDir)
	}
	return base.File, err
}

func (k *keeper) grantRuleset(access Access) (*os.File, error) {
	r, err := k.ruleset(k.grantRights(), access)
	return r.File, err
}

func (k *keeper) ruleset(config landlock.Config, access Access) (ruleset, error) {
	r, err := newRuleset(config)
	if err == nil {
		err = k.fill(r, access)
	}
	if err != nil {
		r.Close()
		return ruleset{}, err
	}
	return r, nil
}

// fill adds the rules for what access may do in the tree and to the streams.
func (k *keeper) fill(r ruleset, access Access) error {
	for _, e := range k.entries {
		path, rights := k.rights(e, access)
		if rights&r.handled == 0 {
			continue
		}
		if err := r.allowPath(path, rights); err != nil && (k.layers.Namespaces || !errors.Is(err, unix.ENOENT)) { // on the host it may just have gone
			return fmt.Errorf("a Landlock rule for %s: %w", path, err)
		}
	}
	k.allowStreams(r)
	return nil
}

// allowStreams lets /dev/stderr open the stream's file anew, wherever that lies.
func (k *keeper) allowStreams(r ruleset) {
	for _, stream := range k.streams {
		_ = r.allow(int(stream.Fd()), streamRights(stream)) // pipes and sockets take no rule and need none
	}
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
