package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/internal/config"
	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/internal/terminal"
	"github.com/unixagent/ua/internal/undo"
	"github.com/unixagent/ua/jail"
)

func trashCommand() *cli.Command {
	return &cli.Command{
		Name:        "trash",
		Usage:       "list the files that calls have deleted, and bring single ones back",
		UsageText:   "ua trash [list|restore]",
		Description: "Example:\n   ua trash restore src/main.go",
		Flags:       storeFlags(),
		Action:      withStore(0, listTrash),
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list them, oldest first", UsageText: "ua trash list [DIR]",
			Description: "A deleted directory takes one line; name it to see what it held.\n\nExample:\n   ua trash list node_modules",
			Flags:       storeFlags(), Action: withStore(1, listTrash),
		}, {
			Name: "restore", Usage: "bring back a file, or all that was deleted in a directory", UsageText: "ua trash restore PATH [--call ID] [--to PATH]",
			Description: "Example:\n   ua trash restore notes.txt --to notes.old.txt",
			Flags: restoreFlags(
				&cli.StringFlag{Name: "call", Usage: "take the version that the call `ID` deleted, and not the latest"},
				&cli.StringFlag{Name: "to", Usage: "bring it back as `PATH`, in the workspace"},
			), Action: withStore(1, restoreTrash),
		}},
	}
}

// spelled makes a path that the user typed absolute. It follows the links that lead to the workspace, and none in it.
func (k *keeping) spelled(typed string) (string, error) {
	dir, err := os.Getwd()
	host, failure := jail.HostFiles()
	if err = errors.Join(err, failure); err != nil {
		return "", err
	}
	if dir, _, _ = host.Stat(dir); !fspath.Within(dir, k.Workspace) {
		dir = k.Workspace
	}
	path := config.ExpandPath(typed, k.config.Home, dir)
	for above := path; above != "/" && !fspath.Within(path, k.Workspace); above = filepath.Dir(above) {
		if resolved, _, _ := host.Stat(above); resolved == k.Workspace {
			path = resolved + path[len(above):]
		}
	}
	return path, nil
}

type trashLine struct {
	Path    string    `json:"path"`
	Dir     bool      `json:"directory"`
	Bytes   int64     `json:"bytes"`
	Call    int       `json:"call"`
	Time    time.Time `json:"ts"`
	Command string    `json:"command"`

	holds int
}

func listTrash(k *keeping) error {
	under, err := k.spelled(cmp.Or(k.Args().First(), k.Workspace))
	if err != nil {
		return err
	}
	deleted, err := k.Trash(k.history, under)
	if err != nil {
		return err
	}
	var lines []trashLine
	type place struct {
		call int
		path string
	}
	folded := map[place]int{}
	for _, d := range deleted {
		i, fold := folded[place{d.Call, filepath.Dir(string(d.Path))}]
		if fold && !k.Bool("json") {
			lines[i].Bytes, lines[i].holds = lines[i].Bytes+d.State.Size, lines[i].holds+1
		} else {
			i, lines = len(lines), append(lines, trashLine{Path: k.relative(d.Path), Dir: d.State.IsDir(), Bytes: d.State.Size, Call: d.Call, Time: d.Time, Command: d.Command})
		}
		if d.State.IsDir() && string(d.Path) != under {
			folded[place{d.Call, string(d.Path)}] = i
		}
	}
	defer k.tellUnrecorded(time.Time{})
	return listing(k, lines, "nothing is in the trash", "CALL\tDELETED\tSIZE\tPATH", func(l trashLine) string {
		if l.Dir {
			l.Path += "/"
		}
		if l.holds > 0 {
			l.Path += fmt.Sprintf(" (%d in it)", l.holds)
		}
		return fmt.Sprintf("%d\t%s\t%s\t%s", l.Call, when(l.Time), undo.Size(l.Bytes), terminal.Escape(l.Path))
	})
}

func restoreTrash(k *keeping) error {
	if k.Args().First() == "" {
		return errors.New("name what to bring back; `ua trash list` shows what there is")
	}
	from, err := k.spelled(k.Args().First())
	to, failure := k.spelled(cmp.Or(k.String("to"), from))
	if err = errors.Join(err, failure); err != nil {
		return err
	}
	deleted, err := k.Trash(k.history, from)
	if listed := filepath.Join(k.Workspace, k.Args().First()); len(deleted) == 0 && err == nil { // as the list has it
		if from = listed; !k.IsSet("to") {
			to = listed
		}
		deleted, err = k.Trash(k.history, from)
	}
	if deleted = slices.DeleteFunc(deleted, func(d undo.Deleted) bool { return k.IsSet("call") && strconv.Itoa(d.Call) != k.String("call") }); len(deleted) == 0 {
		k.tellUnrecorded(time.Time{})
		return cmp.Or(err, fmt.Errorf("%s is not in the trash of %s; `ua trash list` shows what is", k.Args().First(), k.Workspace))
	}
	plan, err := k.PlanRestore(deleted, from, to, k.Bool("force"))
	if err != nil {
		return err
	}
	return k.carryOut(plan, k.relative(undo.Name(to)), "")
}
