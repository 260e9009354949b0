//go:build libseccomp

package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	libseccomp "github.com/seccomp/libseccomp-golang"
	"golang.org/x/sys/unix"
)

// compile returns a program that jumps past its own end when no rule matches,
// so that programs are joined by putting one after another.
func compile(rules []rule, arch libseccomp.ScmpArch) ([]unix.SockFilter, error) {
	var program []unix.SockFilter
	for _, stage := range stages(rules) {
		code, err := compileStage(stage, arch)
		if err != nil {
			return nil, err
		}
		for i, instruction := range code {
			if instruction.Code == unix.BPF_RET|unix.BPF_K && instruction.K == unix.SECCOMP_RET_LOG {
				code[i] = unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(code) - i - 1)}
			}
		}
		program = append(program, code...)
	}
	return program, nil
}

// stages cuts a table wherever a call gets a second action, because libseccomp
// keeps no order among overlapping rules.
func stages(rules []rule) [][]rule {
	actions := map[string]libseccomp.ScmpAction{}
	for i, r := range rules {
		for _, name := range r.calls {
			if action, seen := actions[name]; seen && action != r.action {
				return slices.Insert(stages(rules[i:]), 0, rules[:i])
			}
			actions[name] = r.action
		}
	}
	return [][]rule{rules}
}

// compileStage marks "no rule matched" with ActLog, which no table uses.
func compileStage(rules []rule, arch libseccomp.ScmpArch) ([]unix.SockFilter, error) {
	filter, err := newFilter(libseccomp.ActLog, arch)
	if err != nil {
		return nil, err
	}
	defer filter.Release()
	count := 0
	for _, r := range rules {
		for _, name := range r.calls {
			if _, exists := number(name, arch); !exists {
				continue
			}
			call, err := libseccomp.GetSyscallFromName(name)
			if err == nil {
				err = filter.AddRuleConditional(call, r.action, r.when)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			count++
		}
	}
	// The kernel runs a new filter once for every call number, to fill its
	// cache, so all but the shortest lists load faster as a binary search.
	if count > 16 {
		if err := filter.SetOptimize(2); err != nil {
			return nil, err
		}
	}
	return export(filter)
}

func newFilter(otherwise libseccomp.ScmpAction, arch libseccomp.ScmpArch) (*libseccomp.ScmpFilter, error) {
	filter, err := libseccomp.NewFilter(otherwise)
	if err != nil {
		return nil, err
	}
	if err := filter.RemoveArch(libseccomp.ArchNative); err != nil {
		return nil, err
	}
	if err := filter.AddArch(arch); err != nil {
		return nil, err
	}
	// On amd64 this covers x32 as well.
	return filter, filter.SetBadArchAction(libseccomp.ActNotify)
}

// number reports a call's number, if the architecture has the call.
func number(name string, arch libseccomp.ScmpArch) (int32, bool) {
	call, err := libseccomp.GetSyscallFromNameByArch(name, arch)
	return int32(call), err == nil && call >= 0
}

// export goes through a file because libseccomp 2.5 cannot export to memory.
func export(filter *libseccomp.ScmpFilter) ([]unix.SockFilter, error) {
	file, err := os.CreateTemp("", "bpf")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := filter.ExportBPF(file); err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	code := make([]unix.SockFilter, size/unix.SizeofSockFilter)
	return code, binary.Read(io.NewSectionReader(file, 0, size), binary.LittleEndian, code)
}
