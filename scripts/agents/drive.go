package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// session is one run of one tool, and what came of it.
type session struct {
	tool tool
	way  way
	ua   string
	home string
	env  []string

	given    map[string]string // the tool's own files, as they were written
	results  map[string]string // by step
	commands []string          // that the model issued
	jobs     string            // what `ua jobs` listed while the server ran
	approver *approver
}

func (s *session) path(name string) string { return filepath.Join(s.home, "project", name) }

func (s *session) contents(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

func (s *session) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.path(""), s.env, 2*time.Second
	return cmd
}

// ask runs one of ua's own commands, as the user would in another terminal.
func (s *session) ask(args ...string) string {
	out, _ := s.command(context.Background(), append([]string{s.ua}, args...)...).Output() // a check misses the output
	return string(out)
}

// drive runs a tool through all the steps.
func drive(ua, dir string, t tool, w way) (*session, error) {
	if w == bare && t.bareFiles != nil {
		t.files = t.bareFiles
	}
	if w == guarded && t.unguarded {
		return nil, errAbsent
	}
	home, err := os.MkdirTemp(dir, "home")
	if err != nil {
		return nil, err
	}
	s := &session{tool: t, way: w, ua: ua, home: home, results: map[string]string{}, given: map[string]string{}}
	server := httptest.NewServer(&model{next: s.script()})
	defer server.Close()
	starter := `"node", "args": [`
	if w == guarded {
		starter = asJSON(ua) + `, "args": ["mcp", "run", "notes", "--", "node", `
	}
	if err := s.furnish(t.prefix(dir), strings.NewReplacer("$URL", server.URL, "$KEY", apiKey, "$HOME", home, "$NODE", starter)); err != nil {
		return nil, err
	}
	args := append([]string{filepath.Join(t.prefix(dir), "bin", t.name)}, t.args...)
	if t.extraDirArg != "" {
		args = append(args, t.extraDirArg, s.path("../extra"))
	}
	switch w {
	case underRun:
		args = append([]string{ua, "run", "--allow", "write", "--", t.name}, args[1:]...)
	case guarded:
		args = append([]string{ua, "run", "--dlp", "--allow", "write", "--", t.name}, args[1:]...)
	case bare:
		if args, err = s.setUpForGood(args); err != nil {
			return nil, errors.Join(err, os.RemoveAll(home))
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	out, err := s.command(ctx, args...).CombinedOutput()
	s.approver.close()
	s.ask("jobs", "stop", "--all")
	if *verbose {
		log.Printf("--- %s printed:\n%s", t.name, out)
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("%w\n%s", err, out)
	}
	return s, nil
}

// furnish fills the home.
func (s *session) furnish(prefix string, fill *strings.Replacer) (err error) {
	s.env = []string{"HOME=" + s.home, "PATH=" + prefix + "/bin:" + os.Getenv("PATH"), "SHELL=/bin/bash", "LANG=C.UTF-8", "TERM=xterm"}
	if abi := os.Getenv("UA_LANDLOCK_ABI"); abi != "" {
		s.env = append(s.env, "UA_LANDLOCK_ABI="+abi)
	}
	for _, variable := range s.tool.env {
		s.env = append(s.env, fill.Replace(variable))
	}
	for name, text := range s.tool.files {
		s.given[name] = fill.Replace(text)
	}
	files := maps.Clone(furniture)
	maps.Copy(files, s.given)
	for name, text := range files {
		path := filepath.Join(s.home, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700))
	}
	return errors.Join(err, s.command(context.Background(), "git", "init", "-q").Run())
}

// setUpForGood returns the command line of a user whose shell has read the
// lines that ua doctor prints for the tool.
func (s *session) setUpForGood(args []string) ([]string, error) {
	var report struct {
		Tools []struct {
			Name string
			Bare []string
		}
	}
	if err := json.Unmarshal([]byte(s.ask("doctor", "--json")), &report); err != nil {
		return nil, fmt.Errorf("reading what ua doctor prints: %w", err)
	}
	for _, t := range report.Tools {
		if t.Name == s.tool.name && len(t.Bare) == 0 {
			return nil, errAbsent
		} else if t.Name == s.tool.name {
			s.env = append(s.env, "UA_ALLOW=write")
			script := "shopt -s expand_aliases\n" + strings.Join(t.Bare, "\n") + "\n" + t.Name + ` "$@"`
			return slices.Concat([]string{"/bin/bash", "-ec", script}, args), nil
		}
	}
	return nil, errors.New("ua doctor does not know the tool")
}

// script returns the model's side of the conversation.
func (s *session) script() func(result string) *call {
	left, current := steps, ""
	return func(result string) *call {
		if s.results[current] = result; *verbose && current != "" {
			log.Printf("--- %s:\n%s", current, result)
		}
		for len(left) > 0 {
			step := left[0]
			left = left[1:]
			if c := step.call(s); c != nil {
				current = step.name
				return c
			}
		}
		return nil
	}
}
