// Package lima hands a call to the ua in a running Lima VM. It trusts limactl
// and the VM. A call runs in the directory that it was made in, or not at all.
package lima

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/unixagent/ua/internal/fspath"
)

const patience = 20 * time.Second

// inGuest takes the instance, the directory and ua's arguments. Each has a letter
// before it, since limactl leaves unquoted a word such as =ls, which zsh expands.
const inGuest = `for a do set -- "$@" "${a#x}"; shift; done
cd "$2" 2>/dev/null || { printf "ua: the Lima VM %s cannot enter %s; see that it is mounted, with: limactl edit %s\n" "$1" "$2" "$1" >&2; exit 125; }
command -v ua >/dev/null || { printf "ua: the Lima VM %s has no ua on its PATH; install the Linux build there\n" "$1" >&2; exit 125; }
shift 2
exec ua "$@"`

type instance struct {
	Name, Status string
	Config       struct {
		Mounts []struct{ Location, MountPoint string }
	}
}

// Command returns the command that runs ua with args in dir, which is absolute.
// The caller gives it its streams. If the VM lacks ua or cannot enter dir, it says
// so and exits with 125. The environment stays behind.
func Command(ctx context.Context, name string, args []string, dir string, terminal bool) (*exec.Cmd, error) {
	limactl, err := exec.LookPath("limactl")
	if err != nil {
		return nil, fmt.Errorf("calls go to the Lima VM %q, but limactl is missing; install Lima: %w", name, err)
	}
	vm, err := find(ctx, limactl, name)
	switch {
	case err != nil:
		return nil, err
	case vm.Status != "Running":
		return nil, fmt.Errorf("the Lima VM %s is not running (%s); start it with `limactl start %[1]s`", name, vm.Status)
	case !vm.shares(dir):
		return nil, fmt.Errorf("the Lima VM %s does not have %s; mount it at the same path with `limactl edit %[1]s`", name, dir)
	}
	// Without --workdir, limactl tries our directory and then the home.
	argv := []string{"shell", fmt.Sprint("--tty=", terminal), "--workdir=/", name, "/bin/sh", "-c", inGuest, "ua"}
	for _, arg := range append([]string{name, dir}, args...) {
		argv = append(argv, "x"+arg)
	}
	return exec.Command(limactl, argv...), nil
}

func find(ctx context.Context, limactl, name string) (instance, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	list := exec.CommandContext(ctx, limactl, "list", "--json")
	list.WaitDelay = time.Second
	output, err := list.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	for lines := json.NewDecoder(bytes.NewReader(output)); err == nil && lines.More(); {
		var vm instance
		if err = lines.Decode(&vm); err == nil && vm.Name == name {
			return vm, nil
		}
	}
	if err != nil {
		return instance{}, fmt.Errorf("`limactl list` failed: %w", err)
	}
	return instance{}, fmt.Errorf("there is no Lima VM %q; `limactl list` shows those that there are", name)
}

// shares tells our directory from one of the VM's own by that name, such as /tmp.
func (vm instance) shares(dir string) bool {
	expand := func(path string) string {
		if path == "~" || strings.HasPrefix(path, "~/") {
			path = os.Getenv("HOME") + path[1:]
		}
		return filepath.Clean(path)
	}
	for _, m := range vm.Config.Mounts {
		if from := expand(m.Location); fspath.Within(filepath.Clean(dir), from) && (m.MountPoint == "" || expand(m.MountPoint) == from) {
			return true
		}
	}
	return false
}
