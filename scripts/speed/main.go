// Command speed measures what ua adds to one trivial command, alone and under
// `ua run`, beside bash and bubblewrap, and to loops that start programs.
// It runs them in turn, so that all meet the same load, in a throw-away home
// and workspace.
//
//	go run ./scripts/speed [-runs N] PATH-TO-UA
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
	"time"
)

const (
	script = "cat README.md"
	readme = "# A project\n"
	loop   = "for i in {1..499}; do /bin/true; done; " + script
	warmUp = 2
	// In nested, another program starts the programs, as in a build.
	nested         = "seq 2000 | xargs -n1 /bin/true; " + script
	nestedPrograms = 2000
)

func main() {
	log.SetFlags(0)
	if slices.Contains(os.Args, toolArgument) {
		if err := beTool(); err != nil {
			log.Fatal(err)
		}
		return
	}
	runs := flag.Int("runs", 300, "how often to run the trivial command; the loop runs a twentieth as often")
	if flag.Parse(); flag.NArg() != 1 || *runs < 1 {
		log.Fatal("usage: speed [-runs N] PATH-TO-UA")
	}
	if err := measure(flag.Arg(0), *runs); err != nil {
		log.Fatal(err)
	}
}

func measure(ua string, runs int) error {
	ua, err := filepath.Abs(ua)
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "ua-speed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	workspace := filepath.Join(home, "project")
	if err := errors.Join(os.Mkdir(workspace, 0o700), os.Chdir(workspace), os.WriteFile("README.md", []byte(readme), 0o600)); err != nil {
		return err
	}
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	program := func(words ...string) shell {
		return shell{filepath.Base(words[0]), func(script string) timing { return timed(env, append(words, "-c", script)...) }}
	}
	call, stop, err := underRun(env, ua)
	if err != nil {
		return err
	}
	bwrap := program(strings.Fields("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc bash")...)
	_, err = compare(script, runs, bwrap, program("bash"), program(ua), call)
	if err := errors.Join(err, stop()); err != nil {
		return err
	}
	if _, err := compare(loop, max(1, runs/20), program("bash"), program(ua)); err != nil {
		return err
	}
	added, err := compare(nested, max(1, runs/30), program("bash"), program(ua))
	if err != nil {
		return err
	}
	fmt.Printf("added to each nested program, the jail's start included: %.2f ms\n\n", added/nestedPrograms)
	return printMemory(env, ua)
}

type shell struct {
	name string
	run  func(script string) timing
}

// compare prints each shell's time for a script, and its ratio to the first's.
// It returns how many milliseconds longer the last took.
func compare(script string, runs int, shells ...shell) (float64, error) {
	times := make([][]time.Duration, len(shells))
	for run := -warmUp; run < runs; run++ {
		for i, shell := range shells {
			// The kernel clears namespaces away after their process has ended.
			// The pause keeps that work out of the next command's time.
			time.Sleep(20 * time.Millisecond)
			if t := shell.run(script); t.Error != "" || t.Out != readme {
				return 0, fmt.Errorf("%s printed %q: %s", shell.name, t.Out, t.Error)
			} else if run >= 0 {
				times[i] = append(times[i], t.Took)
			}
		}
	}
	ms := func(i, percent int) float64 { return times[i][runs*percent/100].Seconds() * 1000 }
	fmt.Printf("%s\n%-6s %9s %9s %6s\n", script, "", "median", "p90", "ratio")
	for i, shell := range shells {
		slices.Sort(times[i])
		fmt.Printf("%-6s %6.1f ms %6.1f ms %6.2f\n", shell.name, ms(i, 50), ms(i, 90), ms(i, 50)/ms(0, 50))
	}
	fmt.Println()
	return ms(len(shells)-1, 50) - ms(0, 50), nil
}

func printMemory(env []string, ua string) error {
	out, state, err := output(env, ua, "-c", script+" > /dev/null; grep -h VmHWM /proc/1/status /proc/$$/status")
	var keeper, worker int64
	if err == nil {
		_, err = fmt.Sscanf(strings.Join(strings.Fields(out), " "), "VmHWM: %d kB VmHWM: %d kB", &keeper, &worker)
	}
	if err != nil {
		return fmt.Errorf("reading the memory of ua's processes from %q: %w", out, err)
	}
	// The kernel gives the largest of the supervisor and what it has waited for.
	supervisor := state.SysUsage().(*syscall.Rusage).Maxrss
	fmt.Printf("peak resident memory: supervisor at most %.1f MB, keeper %.1f MB, worker %.1f MB\n",
		float64(supervisor)/1024, float64(keeper)/1024, float64(worker)/1024)
	return nil
}

func output(env []string, words ...string) (string, *os.ProcessState, error) {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = env
	out, err := cmd.CombinedOutput()
	return string(out), cmd.ProcessState, err
}
