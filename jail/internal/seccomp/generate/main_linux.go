//go:build libseccomp

// Generate compiles the system-call tables with libseccomp, so that ua need
// not link it. It writes bpf/ARCH/TABLE.bpf and notified_linux.go in the
// current directory.
package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"go/format"
	"log"
	"os"
	"path/filepath"
	"slices"

	libseccomp "github.com/seccomp/libseccomp-golang"
)

type architecture struct {
	goarch string
	audit  string
	id     libseccomp.ScmpArch
}

var architectures = []architecture{
	{"amd64", "AUDIT_ARCH_X86_64", libseccomp.ArchAMD64},
	{"arm64", "AUDIT_ARCH_AARCH64", libseccomp.ArchARM64},
}

func main() {
	log.SetFlags(0)
	// A fixed level keeps the output independent of the running kernel.
	if err := libseccomp.SetAPI(6); err != nil {
		log.Fatal(err)
	}
	for _, step := range []func() error{checkNames, writePrograms, writeNotified} {
		if err := step(); err != nil {
			log.Fatal(err)
		}
	}
}

// checkNames catches a misspelt call, which would otherwise pass for one that
// the architecture lacks.
func checkNames() error {
	for _, table := range tables {
		for _, r := range table.rules {
			for _, name := range r.calls {
				if _, err := libseccomp.GetSyscallFromName(name); err != nil {
					return fmt.Errorf("%s: %s: %w", table.name, name, err)
				}
			}
		}
	}
	return nil
}

func writePrograms() error {
	for _, arch := range architectures {
		dir := filepath.Join("bpf", arch.goarch)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		for _, table := range tables {
			program, err := compile(table.rules, arch.id)
			if err != nil {
				return fmt.Errorf("%s for %s: %w", table.name, arch.goarch, err)
			}
			code, err := binary.Append(nil, binary.LittleEndian, program)
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, table.name+".bpf"), code, 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeNotified() error {
	var source bytes.Buffer
	fmt.Fprintf(&source, `// Code generated from generate/tables_linux.go. DO NOT EDIT.

package seccomp

import "golang.org/x/sys/unix"

const attachOption = %#x

var notifiedCalls = []notifiedCall{
`, attachOption)
	for _, arch := range architectures {
		for _, row := range notifiedRows(arch) {
			source.WriteString(row)
		}
	}
	source.WriteString("}\n")
	formatted, err := format.Source(source.Bytes())
	if err != nil {
		return err
	}
	return os.WriteFile("notified_linux.go", formatted, 0o644)
}

func notifiedRows(arch architecture) []string {
	var rows []string
	for _, table := range tables {
		for _, r := range table.rules {
			for _, name := range r.calls {
				if nr, exists := number(name, arch.id); exists && r.action == libseccomp.ActNotify {
					if row := fmt.Sprintf("{unix.%s, %d, %q, %q},\n", arch.audit, nr, name, r.reason); !slices.Contains(rows, row) {
						rows = append(rows, row)
					}
				}
			}
		}
	}
	return rows
}
