//go:build libseccomp

package main

import (
	"math"
	"strings"

	libseccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

// A rule applies its action to the named calls when all its conditions hold.
type rule struct {
	calls  []string
	when   []condition
	action libseccomp.ScmpAction
	reason string // why the call is a violation, if it is one
}

type condition = libseccomp.ScmpCondition

func allow(calls string, when ...condition) rule {
	return rule{calls: strings.Fields(calls), when: when, action: libseccomp.ActAllow}
}

func fail(calls string, errno unix.Errno, when ...condition) rule {
	return rule{calls: strings.Fields(calls), when: when, action: libseccomp.ActErrno.SetReturnCode(int16(errno))}
}

// notify hands calls to the listener, which needs a handler for each.
func notify(calls string, when ...condition) rule {
	return rule{calls: strings.Fields(calls), when: when, action: libseccomp.ActNotify}
}

// kill leaves the killing to the listener, because a process that the kernel
// kills is seen by its parent alone.
func kill(calls, reason string, when ...condition) rule {
	r := notify(calls, when...)
	r.reason = reason
	return r
}

// is compares an int argument, whose upper 32 bits the kernel ignores.
func is(arg uint, value uint64) condition { return masked(arg, math.MaxUint32, value) }

func has(arg uint, bits uint64) condition { return masked(arg, bits, bits) }

func isSet(arg uint) condition { return condition{Argument: arg, Op: libseccomp.CompareNotEqual} }

func lacks(arg uint, bits uint64) condition { return masked(arg, bits, 0) }

// socketType ignores SOCK_CLOEXEC and SOCK_NONBLOCK.
func socketType(value uint64) condition { return masked(1, 0xf, value) }

func masked(arg uint, mask, value uint64) condition {
	return condition{Argument: arg, Op: libseccomp.CompareMaskedEqual, Operand1: mask, Operand2: value}
}
