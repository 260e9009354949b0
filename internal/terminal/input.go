package terminal

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// inputMode is how much of the user's input belongs to the jail just now.
type inputMode int

const (
	passNothing inputMode = iota
	passLines             // the terminal edits and echoes, in its own modes
	passKeys              // the terminal is raw, and the pty does that work
)

// echoWait is how long we look for an echo before we let it show twice.
const echoWait = 250 * time.Millisecond

// adapt fits the pty's size and the terminal's modes to the moment.
func (r *Relay) adapt() inputMode {
	r.followSize()
	mode := r.inputMode()
	if mode != passKeys {
		r.t.restore()
		return mode
	}
	found, err := r.t.makeRaw()
	if err != nil {
		return passNothing
	}
	if canonical(found) {
		r.passTypeAhead(found)
	}
	return passKeys
}

func (r *Relay) inputMode() inputMode {
	t := r.t
	if !t.foreground() {
		return passNothing
	}
	if t.stdin && t.stdout {
		return passKeys
	}
	inner, err := getModes(r.master)
	if err == nil && (inner.Lflag != r.initial.Lflag || inner.Iflag != r.initial.Iflag) {
		return passKeys
	}
	outer := t.saved
	if outer == nil {
		if outer, err = getModes(t.fd); err != nil {
			return passNothing
		}
	}
	// Out of canonical mode a pager is reading. With echo turned off, the line
	// is a password for a neighbour in our pipeline.
	if t.stdin && canonical(outer) && (echoes(outer) || !echoes(&r.initial)) {
		return passLines
	}
	return passNothing
}

// passTypeAhead passes what was typed under the modes that we just replaced.
func (r *Relay) passTypeAhead(outer *unix.Termios) {
	buf := make([]byte, chunk)
	if n, _ := r.t.read(buf); n > 0 {
		r.passEchoed(bytes.ReplaceAll(buf[:n], []byte{typedEOF}, []byte{outer.Cc[unix.VEOF]}), outer)
	}
}

func (r *Relay) passInput(mode inputMode) error {
	defer r.feed()
	if mode == passNothing || len(r.in) >= backlog {
		return nil
	}
	var buf [chunk]byte
	n, err := r.t.read(buf[:])
	if errors.Is(err, ErrLost) {
		return err
	} else if err != nil {
		return nil
	}
	typed := buf[:n]
	if mode == passKeys {
		if intr := r.initial.Cc[unix.VINTR]; intr != 0 && bytes.IndexByte(typed, intr) >= 0 {
			typed = r.interrupt(typed, intr)
		}
		r.in = append(r.in, typed...)
		return nil
	}
	outer, err := getModes(r.t.fd)
	if err != nil {
		return ErrLost
	}
	if n == 0 || typed[n-1] != '\n' && typed[n-1] != '\r' {
		typed = append(typed, r.initial.Cc[unix.VEOF])
	}
	r.passEchoed(typed, outer)
	return nil
}

// interrupt acts on input that holds the interrupt character, and returns what
// the jail gets of it.
func (r *Relay) interrupt(typed []byte, intr byte) []byte {
	if r.onInterrupt == nil {
		r.interrupted.Store(true)
		return typed
	}
	for range bytes.Count(typed, []byte{intr}) {
		r.onInterrupt()
	}
	return typed[bytes.LastIndexByte(typed, intr)+1:]
}

// feed gives the pty as much input as it takes without blocking.
func (r *Relay) feed() {
	if len(r.in) == 0 {
		return
	}
	if n, err := unix.Write(r.master, r.in); err == nil {
		r.in = r.in[n:]
	}
}

// passEchoed passes input that the terminal has echoed already, and takes the
// pty's echo of it out of the output. Turning the pty's echo off instead would
// race with jailed programs, and hide it from us when they ask for a password.
func (r *Relay) passEchoed(typed []byte, outer *unix.Termios) {
	_ = r.collect(backlog) // step meets the same error
	start := len(r.out)
	r.in = append(r.in, typed...)
	r.feed()
	inner, err := getModes(r.master)
	if err != nil || !echoes(outer) || !echoes(inner) {
		return
	}
	echo := echoOf(typed, inner)
	await(r.anchor, unix.POLLIN, 0) // makes the kernel process the input now
	for deadline := time.Now().Add(echoWait); r.collect(chunk) == nil; {
		if i := bytes.Index(r.out[start:], echo); i >= 0 {
			r.out = slices.Delete(r.out, start+i, start+i+len(echo))
			return
		}
		left := time.Until(deadline)
		if left <= 0 || len(r.out)-start > backlog {
			return
		}
		await(r.master, unix.POLLIN, left)
	}
}

// echoOf predicts how a pty echoes text that holds no editing characters.
func echoOf(typed []byte, m *unix.Termios) []byte {
	var echo []byte
	for _, c := range typed {
		switch {
		case c == m.Cc[unix.VEOF] && canonical(m):
		case c == '\n' || c == '\r' && m.Iflag&unix.ICRNL != 0:
			if addsCR(m) {
				echo = append(echo, '\r')
			}
			echo = append(echo, '\n')
		case c < ' ' && c != '\t' && m.Lflag&unix.ECHOCTL != 0:
			echo = append(echo, '^', c+'@')
		default:
			echo = append(echo, c)
		}
	}
	return echo
}
