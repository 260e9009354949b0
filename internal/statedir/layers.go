package statedir

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
)

// Two overlay mounts must not share an upper directory, and a workspace can
// have many jails at once. So each writes to a layer of its own, and the first
// jail that starts after it has ended folds that into the cache.
const (
	cacheName  = "cache"
	layersName = "layers"
	workSuffix = ".work"
	opaqueMark = "user.overlay.opaque"
)

// Layer is an overlay's directories, but for the host's. A read-only one has only Kept.
type Layer struct{ Kept, Upper, Work string }

// MakeCache makes a directory in the cache, in the place of anything else there.
func (h *Held) MakeCache(name string) (path string, err error) {
	top, err := openTop(h.path)
	if err != nil {
		return "", err
	}
	defer top.Close()
	made, err := top.make(cacheName + "/" + name)
	if err != nil {
		return "", err
	}
	return made.Name(), made.Close()
}

// Drop removes a file from a directory in the cache, so that the host's shows again.
func (h *Held) Drop(name, file string) {
	top, err := openTop(h.path)
	if err != nil {
		return
	}
	defer top.Close()
	if dir, err := top.make(cacheName + "/" + name); err == nil {
		_ = dir.remove(file) // there may be none
		dir.Close()
	}
}

// Layer makes this jail's layer over a directory in the cache. Call Fold first.
func (h *Held) Layer(name string, writable bool) (l Layer, err error) {
	if l.Kept, err = h.MakeCache(name); err != nil || !writable {
		return l, err
	}
	if h.layer == nil {
		if err := h.withLayers(true, h.takeLayer); err != nil {
			return l, err
		}
	}
	l.Upper = filepath.Join(h.layer.Name(), strings.ReplaceAll(name, "/", "+"))
	l.Work = l.Upper + workSuffix
	return l, errors.Join(unix.Mkdir(l.Upper, 0o700), unix.Mkdir(l.Work, 0o700))
}

func (h *Held) takeLayer(_, layers dir) error {
	own, err := layers.make(rand.Text())
	if err == nil {
		h.layer, err = own.File, datafile.Lock(own.File, unix.LOCK_EX)
	}
	return err
}

// withLayers runs f while no other jail takes or folds a layer.
func (h *Held) withLayers(create bool, f func(top, layers dir) error) error {
	top, err := openTop(h.path)
	if err != nil {
		return err
	}
	defer top.Close()
	open := top.enter
	if create {
		open = top.make
	}
	layers, err := open(layersName)
	if err != nil {
		return err
	}
	defer datafile.Unlock(layers.File)
	if err := datafile.Lock(layers.File, unix.LOCK_EX); err != nil {
		return err
	}
	return f(top, layers)
}

// Fold moves what ended jails have downloaded into the cache. What cannot be moved is lost.
func (h *Held) Fold() {
	var ended []dir
	_ = h.withLayers(false, func(top, layers dir) error { // mostly, there are none
		for _, e := range layers.entries() {
			layer, err := layers.enter(e.Name())
			if err != nil {
				continue
			} else if datafile.Lock(layer.File, unix.LOCK_EX|unix.LOCK_NB) != nil {
				layer.Close()
				continue
			}
			for _, upper := range layer.entries() {
				foldUpper(top, layer, upper.Name())
			}
			ended = append(ended, layer)
		}
		return nil
	})
	if len(ended) > 0 {
		h.swept = make(chan struct{})
		go h.sweep(ended)
	}
}

// sweep removes folded layers, while the jail starts.
func (h *Held) sweep(ended []dir) {
	defer close(h.swept)
	for _, layer := range ended {
		if layers, err := openTop(filepath.Dir(layer.Name())); err == nil {
			_ = layers.remove(filepath.Base(layer.Name())) // the next jail tries again
			layers.Close()
		}
		layer.Close()
	}
}

func foldUpper(top, layer dir, name string) {
	if strings.HasSuffix(name, workSuffix) || unix.Unlinkat(layer.fd(), name, unix.AT_REMOVEDIR) == nil {
		return
	}
	from, err := layer.enter(name)
	if err != nil {
		return
	}
	defer from.Close()
	if to, err := top.make(cacheName + "/" + strings.ReplaceAll(name, "+", "/")); err == nil {
		fold(from, to, 0)
		to.Close()
	}
}

// fold applies an upper directory's changes. A new directory moves in one step,
// so that a jail that is running never sees a part of a package.
func fold(from, to dir, depth int) {
	for _, e := range from.entries() {
		name := e.Name()
		if e.IsDir() && foldInto(from, to, name, depth) {
			continue
		}
		if isWhiteout(e) {
			_ = to.remove(name)
		} else if unix.Renameat(from.fd(), name, to.fd(), name) != nil && to.remove(name) == nil {
			_ = unix.Renameat(from.fd(), name, to.fd(), name)
		}
	}
}

// foldInto folds a directory into its namesake, or else prepares it to move.
func foldInto(from, to dir, name string, depth int) (folded bool) {
	sub, err := from.enter(name)
	if err != nil {
		return true
	}
	defer sub.Close()
	var mark [1]byte
	if _, _ = unix.Fgetxattr(sub.fd(), opaqueMark, mark[:]); mark[0] != 'y' && depth < maxDepth {
		if old, err := to.enter(name); err == nil {
			defer old.Close()
			fold(sub, old, depth+1)
			return true
		}
	}
	unmark(sub, depth)
	return false
}

// unmark takes out the overlay's notes of what was deleted. The host's downloads
// then show again, and the cache is a plain directory that serves without them.
func unmark(d dir, depth int) {
	_ = unix.Fremovexattr(d.fd(), opaqueMark) // most have none
	for _, e := range d.entries() {
		if isWhiteout(e) {
			_ = unix.Unlinkat(d.fd(), e.Name(), 0)
		} else if !e.IsDir() || depth == maxDepth {
			continue
		} else if sub, err := d.enter(e.Name()); err == nil {
			unmark(sub, depth+1)
			sub.Close()
		}
	}
}

// isWhiteout counts on a jail being unable to make any other device.
func isWhiteout(e fs.DirEntry) bool { return e.Type()&fs.ModeCharDevice != 0 }
