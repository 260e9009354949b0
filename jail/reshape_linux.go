package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/wire"
	"github.com/unixagent/ua/jail/internal/thread"
)

// Reshape changes the Spec's Allowed paths in a jail that runs, for the commands that start from now on.
//
// The keeper has let go of the host's tree. So a second one builds the new tree
// whole, secrets hidden, and the first mounts the parts that differ over its own.
//
// It returns the paths that only a new jail can show, and fails if it cannot take one away.
func (j *Jail) Reshape(allowed Allowed) (later []string, err error) {
	if j.mode == Off {
		return nil, nil
	}
	old := j.planned()
	now := func(paths, before []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			waits := !slices.Contains(before, path) && (old.holdsState(path) || !j.layers.Namespaces && !old.granted(path))
			if waits {
				later = append(later, path)
			}
			return waits
		})
	}
	err = j.reshape(Allowed{now(allowed.Read, old.spec.Allowed.Read), now(allowed.Write, old.spec.Allowed.Write)})
	return later, err
}

func (j *Jail) reshape(allowed Allowed) error {
	j.granting.Lock()
	defer j.granting.Unlock()
	old := j.planned()
	if !j.layers.Namespaces {
		return old.checkNoneRevoked(allowed)
	}
	spec := old.spec
	spec.Allowed, spec.Secrets = allowed, j.Secrets()
	next, err := plan(spec, old.self, j.private)
	if err != nil {
		return err
	}
	if u := next.ruled.served; u != nil && old.ruled.served == nil {
		return u.refusal("Start ua again.")
	}
	next.ruled.served = old.ruled.served
	paths := old.differing(next)
	if i := slices.IndexFunc(paths, func(path string) bool { return old.holdsState(path) }); i >= 0 {
		return fmt.Errorf("%s was revoked, and this jail cannot take it away: start ua again", paths[i])
	}
	graft := order{Op: opGraft, Entries: next.ordered()}
	cut := order{Op: opCut, Entries: slices.Clone(graft.Entries), Access: Read}
	for _, path := range paths {
		e := entry{Kind: directory, Path: path}
		if _, mode, exists := j.Files().Stat(path); exists && !mode.IsDir() && !next.shows(path) {
			e = entry{Kind: text, Path: path, Writer: never} // a mount needs something to cover the file with
		}
		if _, planned := next.layout[path]; !planned && !next.shows(path) {
			cut.Entries = append(cut.Entries, e)
		}
	}
	sortEntries(cut.Entries)
	j.plan.Store(next)
	if spec.tool != nil {
		cut.Access, cut.Protections = Write, j.protections(Grant{Access: Write})
	}
	for _, path := range paths {
		cut.Paths, graft.Paths = []string{path}, []string{path}
		if err := j.transplant(cut, graft); err != nil {
			j.plan.Store(old)
			return fmt.Errorf("changing what the jail shows: %w", err)
		}
	}
	// A reply may still be passing these on.
	for key, files := range j.grants {
		j.retired = append(j.retired, files...)
		delete(j.grants, key)
	}
	j.secrets.watch(next)
	return nil
}

func (j *Jail) transplant(cut, graft order) error {
	donor, err := start(Strict, purpose{})
	if err != nil {
		return err
	}
	defer donor.Close()
	_, mounts, err := donor.ask(cut)
	if err == nil {
		defer wire.CloseAll(mounts)
		_, _, err = j.ask(graft, mounts...)
	}
	return err
}

// differing returns the outermost allowed paths at which two plans differ.
func (p *planner) differing(next *planner) (paths []string) {
	all := slices.Concat(p.spec.Allowed.Read, p.spec.Allowed.Write, next.spec.Allowed.Read, next.spec.Allowed.Write)
	slices.Sort(all)
	for _, path := range all {
		if p.layout[path] != next.layout[path] && !fspath.WithinAny(path, paths) {
			paths = append(paths, path)
		}
	}
	return paths
}

// holdsState tells a path with something in it that a second tree would not share.
func (p *planner) holdsState(path string) bool {
	for _, e := range p.layout {
		if fspath.Within(e.Path, path) && (e.Kind == memory && e.Writer != never || e.Kind == processes || e.Kind == ptys || e.Kind == layered) {
			return true
		}
	}
	return p.ruled.served != nil && (fspath.Within(p.spec.Workspace, path) || fspath.Within(path, p.spec.Workspace) && !p.exposes(p.spec.Workspace))
}

// cut builds a tree, and gives copies of some paths in it and then in one view of it.
func (k *keeper) cut(o order) (mounts []*os.File, err error) {
	take := func() error {
		for _, path := range o.Paths {
			fd, err := clone(unix.AT_FDCWD, path, 0)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			mounts = append(mounts, os.NewFile(uintptr(fd), path))
		}
		return nil
	}
	if err = buildTree(o.Entries); err == nil {
		err = take()
	}
	if err == nil {
		err = thread.Run(func() error { return errors.Join(narrow(o.Entries, o.Access, o.Protections), take()) })
	}
	return mounts, err
}

// graft mounts what cut has given in the tree and in its first view. Later views are made from the tree.
func (k *keeper) graft(o order, mounts []*os.File) error {
	defer wire.CloseAll(mounts)
	place := func(mounts []*os.File) error {
		for i, path := range o.Paths {
			source := int(mounts[i].Fd())
			target, err := k.mountPoint(path, isDir(source))
			if err == nil {
				err = attach(source, target)
				unix.Close(target)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		return nil
	}
	if err := k.inTree(func() error { return place(mounts) }); err != nil {
		return err
	}
	k.entries = o.Entries
	return inView(k.views[0], func() error { return place(mounts[len(o.Paths):]) })
}

// mountPoint opens a path, and first makes it if it is missing from a tmpfs that was sealed.
func (k *keeper) mountPoint(path string, dir bool) (int, error) {
	fd, err := openPath(unix.AT_FDCWD, path)
	above := path
	for ; errors.Is(err, unix.ENOENT); fd, err = openPath(unix.AT_FDCWD, above) {
		above = filepath.Dir(above)
	}
	if err != nil || above == path {
		return fd, err
	}
	defer unix.Close(fd)
	var t tree
	if t.root, err = cloneOpened(fd, 0); err != nil {
		return -1, err
	}
	defer unix.Close(t.root)
	l := layout{}
	for _, e := range k.entries {
		l.add(e)
	}
	if !l.shows(above) {
		err = unix.MountSetattr(t.root, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY})
	}
	made, failure := t.reach(path[len(above):], dir)
	if err = errors.Join(err, failure); err != nil {
		return -1, err
	}
	unix.Close(made)
	return openPath(unix.AT_FDCWD, path)
}
