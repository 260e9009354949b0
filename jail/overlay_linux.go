package jail

import (
	"errors"

	"golang.org/x/sys/unix"
)

// overlay returns a detached mount for a layered entry. The keeper's
// CAP_DAC_OVERRIDE stays with it, for the kernel's own work directory.
func overlay(e entry) (int, error) {
	paths, writable := []string{e.Layer.Kept, e.Source}, e.Layer.Upper != ""
	if writable {
		paths = append(paths, e.Layer.Upper, e.Layer.Work)
	}
	// By their names, the kernel would follow links.
	for i, path := range paths {
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
		if err != nil {
			return -1, err
		}
		defer unix.Close(fd)
		paths[i] = procPath(fd)
	}
	lower := paths[0] + ":" + paths[1]
	if !writable {
		return newOverlay(nil, "lowerdir", lower)
	}
	// Without volatile, the jail's end would wait until the whole disk is synced.
	mount, err := newOverlay([]string{"volatile"}, "lowerdir", lower, "upperdir", paths[2], "workdir", paths[3])
	for _, made := range []string{"/work", "/work/incompat", "/work/incompat/volatile"} {
		_ = unix.Chmod(paths[3]+made, 0o700) // with no permissions, they would stop rm -r
	}
	return mount, err
}

func newOverlay(flags []string, options ...string) (int, error) {
	context, err := unix.Fsopen("overlay", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer unix.Close(context)
	// With userxattr, the kernel follows no redirection that a jail has left in a layer.
	for _, flag := range append(flags, "userxattr") {
		err = errors.Join(err, unix.FsconfigSetFlag(context, flag))
	}
	options = append(options, "source", "overlay", "index", "off", "xino", "off")
	for i := 0; i < len(options); i += 2 {
		err = errors.Join(err, unix.FsconfigSetString(context, options[i], options[i+1]))
	}
	if err == nil {
		err = unix.FsconfigCreate(context)
	}
	if err != nil {
		return -1, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, harmless)
}

// NotReused tells of each of the host's stores that has no overlay.
func (j *Jail) NotReused() (notices []string) {
	reused := map[string]bool{}
	for _, e := range j.planned().layout {
		if e.Kind != layered {
			continue
		}
		if f, err := j.Files().open(e.Path, unix.O_PATH); err == nil {
			var st unix.Statfs_t
			reused[e.Source] = unix.Fstatfs(int(f.Fd()), &st) == nil && st.Type == unix.OVERLAYFS_SUPER_MAGIC
			f.Close()
		}
	}
	for _, path := range j.caches.found {
		if !reused[path] && !j.planned().granted(path) {
			notices = append(notices, "no overlay on "+path+", so builds may download it again: that takes user namespaces, "+
				"a directory of your own user and group with no mount in it, and XDG_DATA_HOME on a local disk")
		}
	}
	return notices
}

// SeeDownloads lets commands find what the host has downloaded since they last looked for it.
func (j *Jail) SeeDownloads() {
	if j.caches.writes {
		_, _, _ = j.ask(order{Op: opForget}) // it fails only when the jail has ended
	}
}

// forgetLookups reconfigures each overlay to what it is. The kernel then drops
// the names that it has cached, those that it did not find among them.
func forgetLookups(entries []entry) {
	for _, e := range entries {
		if e.Kind != layered {
			continue
		}
		mount, err := openPath(unix.AT_FDCWD, e.Path)
		if err != nil {
			continue
		}
		if context, err := unix.Fspick(mount, "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC); err == nil {
			_ = unix.FsconfigReconfigure(context) // refused where a plain mount stands in, which needs none
			unix.Close(context)
		}
		unix.Close(mount)
	}
}
