package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/term"

	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/undo"
)

// maxShown bounds what a restore lists, but for a dry run.
const maxShown = 20

// maxDiffed is the size of the largest file whose lines are compared.
const maxDiffed = 1 << 20

func (k *keeping) relative(path undo.Name) string {
	return strings.TrimPrefix(string(path), k.Workspace+"/")
}

func verbOf(c undo.Change) string {
	switch {
	case !c.Before.Exists():
		return "create"
	case !c.After.Exists():
		return "delete"
	}
	return "modify"
}

// show lists a plan's changes on standard output. Git's own files are only counted, but in JSON.
func (k *keeping) show(plan *undo.Plan, conflicts []undo.Conflict, whole bool) (err error) {
	type line struct {
		Action string `json:"action"`
		Path   string `json:"path"`
		Reason string `json:"reason,omitempty"`
	}
	out, shown := k.App.Writer, 0
	for _, c := range plan.Changes {
		switch {
		case !c.Differs():
		case k.Bool("json"):
			err = errors.Join(err, json.NewEncoder(out).Encode(line{Action: verbOf(c), Path: k.relative(c.Path)}))
		case undo.GitDirOf(c.Path, plan.Roots) != "":
		case k.Bool("diff"):
			k.showDiff(c)
		case whole || shown < maxShown:
			shown++
			fmt.Fprintln(out, verbOf(c), terminal.Escape(k.relative(c.Path)))
		case shown == maxShown:
			shown++
			fmt.Fprintln(out, "...")
		}
	}
	for _, c := range conflicts {
		if k.Bool("json") {
			err = errors.Join(err, json.NewEncoder(out).Encode(line{"conflict", k.relative(c.Path), c.Why}))
		}
	}
	return err
}

func (k *keeping) showDiff(c undo.Change) {
	out, name := k.App.Writer, terminal.Escape(k.relative(c.Path))
	heading := verbOf(c) + " " + name
	if c.Before.Exists() && c.After.Exists() && c.Before.Mode != c.After.Mode {
		heading += fmt.Sprintf(" (mode %o to %o)", c.Before.Mode, c.After.Mode)
	}
	before, beforeIsText := k.textOf(c.Before)
	after, afterIsText := k.textOf(c.After)
	if fmt.Fprintln(out, heading); c.Before.At == c.Path && c.After.At == c.Path {
		return
	} else if !beforeIsText || !afterIsText {
		fmt.Fprintf(out, "not text, or large: %s to %s\n", undo.Size(c.Before.Size), undo.Size(c.After.Size))
		return
	}
	labels := [2]string{"a/" + name, "b/" + name}
	for i, s := range []undo.State{c.Before, c.After} {
		if !s.Exists() {
			labels[i] = os.DevNull
		}
	}
	diff := udiff.Unified(labels[0], labels[1], before, after)
	if term.IsTerminal(int(os.Stdout.Fd())) { // elsewhere it may be meant for patch
		diff = escapeLines(strings.ReplaceAll(diff, "\t", "    "))
	}
	fmt.Fprint(out, diff)
}

func (k *keeping) textOf(s undo.State) (_ string, isText bool) {
	if !s.IsFile() {
		return strings.TrimPrefix(string(s.Target)+"\n", "\n"), true
	}
	f, err := k.Contents(s)
	if err != nil {
		return "", false
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxDiffed+1))
	return string(data), err == nil && len(data) <= maxDiffed && bytes.IndexByte(data, 0) < 0
}
