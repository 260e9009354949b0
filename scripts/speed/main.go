// Command speed measures what ua adds to a command, beside bash, bubblewrap and
// the other sandboxes on PATH. It runs them in turn, so that all meet the same
// load, in a throw-away home and workspace.
//
//	go run ./scripts/speed [-runs N] [-parts LIST] [-repo DIR [-build SCRIPT]] PATH-TO-UA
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
	parts := flag.String("parts", "call,peers,programs,scale,memory", "what to measure")
	repo, build := flag.String("repo", "", "also measure grep and git status in this checkout"), flag.String("build", "", "and this build there")
	if flag.Parse(); flag.NArg() != 1 || *runs < 1 {
		log.Fatal("usage: speed [-runs N] [-parts LIST] [-repo DIR [-build SCRIPT]] PATH-TO-UA")
	}
	if err := measure(flag.Arg(0), *runs, strings.Split(*parts, ","), *repo, *build); err != nil {
		log.Fatal(err)
	}
}

func measure(ua string, runs int, parts []string, repo, build string) error {
	ua, err := filepath.Abs(ua)
	if err != nil {
		return err
	}
	// Not under /tmp, which a bare call shares with the host.
	parent, err := os.MkdirTemp("/var/tmp", "ua-speed")
	if err != nil {
		return err
	}
	defer os.RemoveAll(parent)
	p, err := newPlace(parent, "home")
	for _, part := range parts {
		switch {
		case err != nil, part == "":
		case part == "call":
			err = measureCall(p, ua, runs)
		case part == "peers":
			err = measurePeers(p, ua, max(1, runs/10))
		case part == "programs":
			err = measurePrograms(p, ua, max(1, runs/30))
		case part == "scale":
			err = measureScale(parent, ua, max(1, runs/3))
		case part == "memory":
			err = measureMemory(p, ua, 10_000)
		default:
			err = fmt.Errorf("there is no part %q", part)
		}
	}
	if err != nil || repo == "" {
		return err
	}
	return measureRepository(p, ua, repo, build, max(1, runs/30))
}

func (p place) bubblewrap() shell {
	return p.shell("bwrap", strings.Fields("bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc bash -c")...)
}

func measureCall(p place, ua string, runs int) error {
	call, _, stop, err := underRun(p, ua)
	if err != nil {
		return err
	}
	_, err = compare(script, runs, p.bubblewrap(), p.shell("bash", "bash", "-c"), p.shell("ua -c", ua, "-c"), call)
	return errors.Join(err, stop())
}

// measurePeers gives all a network namespace with nothing but a loopback.
func measurePeers(p place, ua string, runs int) error {
	if os.Getenv(offlineVariable) == "" {
		self, _ := os.Executable() // unshare reports it
		cmd := exec.Command("unshare", "--user", "--map-current-user", "--keep-caps", "--net", "sh", "-c", `ip link set lo up && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`,
			"-", self, "-runs", fmt.Sprint(runs*10), "-parts", "peers", ua)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), offlineVariable+"=1"), os.Stdout, os.Stderr
		return cmd.Run()
	}
	shells := []shell{p.bubblewrap(), p.shell("ua -c", ua, "-c")}
	for _, words := range [][]string{{"codex", "sandbox", "--", "bash", "-c"}, {"srt", "-c"}, {"fence", "-c"}} {
		if _, err := exec.LookPath(words[0]); err != nil {
			fmt.Println(words[0], "is not on PATH")
		} else {
			shells = append(shells, p.shell(words[0], words...))
		}
	}
	_, err := compare(script, runs, shells...)
	return err
}

const offlineVariable = "UA_SPEED_OFFLINE"

func measurePrograms(p place, ua string, runs int) error {
	bash, ours := p.shell("bash", "bash", "-c"), p.shell("ua -c", ua, "-c")
	if _, err := compare(loop, runs, bash, ours); err != nil {
		return err
	}
	added, err := compare(nested, runs, bash, ours)
	fmt.Printf("added to each nested program, the jail's start included: %.2f ms\n\n", added/nestedPrograms)
	return err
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
			if t := shell.run(script); t.Error != "" || !strings.HasSuffix(t.Out, readme) {
				return 0, fmt.Errorf("%s printed %q: %s", shell.name, t.Out, t.Error)
			} else if run >= 0 {
				times[i] = append(times[i], t.Took)
			}
		}
	}
	ms := func(i, percent int) float64 { return times[i][runs*percent/100].Seconds() * 1000 }
	fmt.Printf("%s\n%-14s %9s %9s %6s\n", script, "", "median", "p90", "ratio")
	for i, shell := range shells {
		slices.Sort(times[i])
		fmt.Printf("%-14s %6.1f ms %6.1f ms %6.2f\n", shell.name, ms(i, 50), ms(i, 90), ms(i, 50)/ms(0, 50))
	}
	fmt.Println()
	return ms(len(shells)-1, 50) - ms(0, 50), nil
}
