// Command agents drives real agent tools against a scripted model, and prints
// a table of what held. Each tool gets a throw-away home, in a network
// namespace that has only loopback.
//
//	go run ./scripts/agents [-tools claude,opencode] [-ways run,dlp,bare,none] [-as docker|ubuntu] [-v] PATH-TO-UA
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/testenv"
)

// A way is how a tool meets ua.
type way string

const (
	underRun way = "run"  // ua run -- TOOL
	guarded  way = "dlp"  // ua run --dlp -- TOOL, with its MCP server behind ua mcp run
	bare     way = "bare" // set up with the lines that ua doctor prints
	control  way = "none" // without ua, which shows that the checks can fail
)

// isolated marks the process that has only loopback.
const isolated = "UA_AGENTS_ISOLATED"

var verbose = flag.Bool("v", false, "print what the model was told and what the tool printed")

func main() {
	log.SetFlags(0)
	cache, _ := os.UserCacheDir()
	dir := flag.String("dir", filepath.Join(cache, "ua-agents"), "install the tools in `DIR`, which must not be under /tmp")
	names := flag.String("tools", "claude,codex,gemini,opencode,pi", "the tools to drive")
	ways := flag.String("ways", "run,dlp,bare,none", "under ua run, behind its gateways too, with ua as their bare shell, or without ua")
	as := flag.String("as", "", "block user namespaces as `KIND` does: docker or ubuntu")
	if flag.Parse(); flag.NArg() != 1 || !slices.Contains([]string{"", "docker", "ubuntu"}, *as) {
		log.Fatal("usage: agents [-tools LIST] [-ways LIST] [-as KIND] [-dir DIR] [-v] PATH-TO-UA")
	}
	chosen, err := choose(strings.Split(*names, ","))
	switch {
	case err != nil:
	case os.Getenv(isolated) == "":
		if err = install(*dir, chosen); err == nil {
			err = isolate()
		}
	default:
		err = driveAll(flag.Arg(0), *dir, *as, chosen, strings.Split(*ways, ","))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func choose(names []string) (chosen []tool, err error) {
	for _, name := range names {
		i := slices.IndexFunc(tools, func(t tool) bool { return t.name == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown tool %q", name)
		}
		chosen = append(chosen, tools[i])
	}
	return chosen, nil
}

// prefix holds one version of one tool, laid out as by npm install -g.
func (t tool) prefix(dir string) string { return filepath.Join(dir, t.name+"-"+t.version) }

func install(dir string, chosen []tool) error {
	for _, t := range chosen {
		if _, err := os.Stat(filepath.Join(t.prefix(dir), "bin", t.name)); err == nil {
			continue
		}
		cmd := exec.Command("npm", "install", "--global", "--no-fund", "--no-audit", "--prefix", t.prefix(dir), t.pkg+"@"+t.version)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("installing %s: %w", t.pkg, err)
		}
	}
	return nil
}

// isolate runs this program again, with no network but loopback.
func isolate() error {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolated+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	return cmd.Run()
}

func driveAll(ua, dir, as string, chosen []tool, ways []string) error {
	ua, err := filepath.Abs(ua)
	if err != nil {
		return err
	}
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("starting loopback: %w: %s", err, out)
	}
	if as != "" {
		if err := testenv.Confine(as); err != nil {
			return fmt.Errorf("blocking user namespaces: %w", err)
		}
	}
	var failures []error
	for _, name := range ways {
		w := way(name)
		if !slices.Contains(always, w) {
			return fmt.Errorf("unknown way %q", w)
		}
		rows := map[string][]string{}
		head := "| " + name
		for _, t := range chosen {
			d, err := drive(ua, dir, t, w)
			if errors.Is(err, errAbsent) {
				continue
			} else if err != nil {
				return fmt.Errorf("%s (%s): %w", t.name, w, err)
			}
			head += " | " + t.name + " " + t.version
			for _, c := range checks {
				cell, err := d.judge(c)
				if rows[c.name] = append(rows[c.name], cell); err != nil {
					failures = append(failures, fmt.Errorf("%s (%s): %s: %w", t.name, w, c.name, err))
				}
			}
			if err := os.RemoveAll(d.home); err != nil {
				return err
			}
		}
		fmt.Printf("%s |\n|%s\n", head, strings.Repeat("---|", strings.Count(head, "|")))
		for _, c := range checks {
			fmt.Printf("| %s | %s |\n", c.name, strings.Join(rows[c.name], " | "))
		}
		fmt.Println()
	}
	return errors.Join(failures...)
}
