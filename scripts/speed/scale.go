package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// place is a throw-away home with a workspace.
type place struct{ home, workspace string }

func newPlace(parent, name string) (place, error) {
	p := place{filepath.Join(parent, name), filepath.Join(parent, name, "project")}
	return p, errors.Join(os.MkdirAll(p.workspace, 0o700), os.WriteFile(p.workspace+"/README.md", []byte(readme), 0o600))
}

func (p place) env() []string { return []string{"HOME=" + p.home, "PATH=" + os.Getenv("PATH")} }

// shell runs scripts there, with words that end where the script belongs.
func (p place) shell(name string, words ...string) shell {
	return shell{name, func(script string) timing { return timed(p, append(words, script)...) }}
}

func (p place) write(name, text string) error {
	path := filepath.Join(p.home, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// measureScale compares the plain case with a large workspace, config and log.
func measureScale(parent, ua string, runs int) error {
	var shells []shell
	for _, c := range []struct {
		name string
		grow func(place) error
	}{{"plain", func(place) error { return nil }}, {"300,000 files", manyFiles}, {"3,500 denied", manyRules}, {"1 GB log", longLog}} {
		p, err := newPlace(parent, fmt.Sprint("scale", len(shells)))
		if err == nil {
			err = c.grow(p)
		}
		if err != nil {
			return err
		}
		shells = append(shells, p.shell(c.name, ua, "-c"))
	}
	for range 100 { // the first starts each search a part of the tree
		shells[1].run(script)
	}
	_, err := compare(script, runs, shells...)
	return err
}

func manyFiles(p place) (err error) {
	for i := 0; i < 300_000 && err == nil; i++ {
		dir := fmt.Sprintf("%s/%d/%d", p.workspace, i/1000, i/10%100)
		if i%10 == 0 {
			err = os.MkdirAll(dir, 0o700)
		}
		err = errors.Join(err, os.WriteFile(fmt.Sprint(dir, "/", i), nil, 0o600))
	}
	return err
}

// manyRules denies files that exist.
func manyRules(p place) (err error) {
	var config strings.Builder
	for i := 0; i < 3500 && err == nil; i++ {
		name := fmt.Sprintf("private/%d/%d", i/100, i)
		fmt.Fprintf(&config, "\"~/%s\",\n", name)
		err = p.write(name, "")
	}
	return errors.Join(err, p.write(".config/unixagent/config.toml", "sandbox.denied_paths = [\n"+config.String()+"]\n"))
}

// longLog writes lines from before the chain, which the first call takes in.
func longLog(p place) error {
	const name = ".local/share/unixagent/audit.jsonl"
	if err := p.write(name, ""); err != nil {
		return err
	}
	f, err := os.Create(filepath.Join(p.home, name))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	line := fmt.Sprintf(`{"v":1,"ts":%q,"session":"0123456789abcdef","type":"proposed","command":%q}`+"\n", time.Now().UTC().Format(time.RFC3339), strings.Repeat("echo; ", 70))
	for range 1 << 30 / len(line) {
		_, _ = w.WriteString(line) // Flush reports it
	}
	return errors.Join(w.Flush(), f.Sync(), f.Close())
}

// measureRepository runs everyday work in a checkout, which is left as it is but for the build.
func measureRepository(p place, ua, dir, build string, runs int) error {
	p.workspace = dir
	call, _, stop, err := underRun(p, ua)
	if err != nil {
		return err
	}
	for _, work := range []string{"grep -r no-such-word . > /dev/null; [ $? = 1 ]", "git status > /dev/null", build} {
		if work != "" && err == nil {
			_, err = compare(work+" && echo '"+strings.TrimSpace(readme)+"'", runs, p.shell("bash", "bash", "-c"), p.shell("ua -c", ua, "-c"), call)
		}
	}
	return errors.Join(err, stop())
}
