// Confusion prints how the guard classifies a file of labelled command lines.
// The lines are only judged, never run.
//
//	go run ./scripts/confusion [-misses] FILE
//
// FILE holds one JSON object a line, with a "command" and, if it is labelled,
// a "class". The workspace is /project and the home directory /home/user. No
// file is looked at, so every path counts as new.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/unixagent/ua/guard"
	"github.com/unixagent/ua/internal/fspath"
)

const classes = int(guard.Denied) + 1

// row counts the lines that have one label.
type row struct {
	judged                   [classes]int
	lines, unasked, unparsed int
	undoable                 int // unasked once undoable writes are allowed
}

func main() {
	misses := flag.Bool("misses", false, "list the lines whose class differs from their label")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: confusion [-misses] FILE")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *misses); err != nil {
		fmt.Fprintln(os.Stderr, "confusion:", err)
		os.Exit(1)
	}
}

func run(name string, misses bool) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	facts := guard.Facts{Workspace: "/project", Dir: "/project", Home: "/home/user", Scratch: []string{"/tmp"}}
	var rows [classes + 1]row // the last is for lines without a label
	var times []time.Duration
	for in := json.NewDecoder(file); ; {
		var line struct {
			Command string
			Class   *guard.Class
		}
		if err := in.Decode(&line); errors.Is(err, io.EOF) {
			return report(rows[:], times)
		} else if err != nil {
			return fmt.Errorf("%s: object %d: %w", name, len(times)+1, err)
		}
		start := time.Now()
		v, err := guard.JudgeScript(line.Command, facts)
		times = append(times, time.Since(start))
		r := &rows[classes]
		if line.Class != nil {
			r = &rows[*line.Class]
		}
		if r.lines++; err != nil {
			r.unparsed++
			continue
		}
		if r.judged[v.Class]++; v.Action == guard.Run {
			r.unasked++
		}
		if onlyUndoable(v, facts) {
			r.undoable++
		}
		if misses && line.Class != nil && *line.Class != v.Class {
			fmt.Printf("%s judged %s (%s): %.200q\n", line.Class, v.Class, v.Reason, line.Command)
		}
	}
}

func onlyUndoable(v guard.Verdict, f guard.Facts) bool {
	isOutside := func(path string) bool { return !fspath.WithinAny(path, append([]string{f.Workspace}, f.Scratch...)) }
	return !slices.ContainsFunc(v.Commands, func(c guard.Command) bool {
		return c.Action != guard.Run && (c.Class != guard.Write || slices.ContainsFunc(c.Targets, isOutside))
	})
}

func report(rows []row, times []time.Duration) error {
	if len(times) == 0 {
		return errors.New("the file has no lines")
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "label\tlines\t")
	for class := range classes {
		fmt.Fprintf(table, "%s\t", guard.Class(class))
	}
	fmt.Fprintln(table, "unparsed\tunasked\twith undoable\t")
	for i, r := range rows {
		if r.lines == 0 {
			continue
		}
		label := "(none)"
		if i < classes {
			label = guard.Class(i).String()
		}
		fmt.Fprintf(table, "%s\t%d\t", label, r.lines)
		for _, n := range r.judged {
			fmt.Fprintf(table, "%d\t", n)
		}
		fmt.Fprintf(table, "%d\t%.1f%%\t%.1f%%\t\n", r.unparsed, 100*float64(r.unasked)/float64(r.lines), 100*float64(r.undoable)/float64(r.lines))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	first := times[0]
	slices.Sort(times)
	fmt.Printf("a verdict: first %v, median %v, 99th percentile %v\n", first, times[len(times)/2], times[len(times)*99/100])
	return nil
}
