package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/unixagent/ua/internal/kernel"
)

// errNoWorkspace marks a place that cannot be a workspace.
var errNoWorkspace = errors.New("change to a project's directory, or name one with --workspace or UA_WORKSPACE")

// locate returns the directory to start in and the workspace, which has its
// links resolved. Under --host there need be none.
func locate(o Options) (dir, workspace string, err error) {
	if dir, err = os.Getwd(); err != nil {
		return "", "", fmt.Errorf("finding the current directory: %w", err)
	}
	workspace, err = findWorkspace(o, dir)
	if o.Login && !o.Host && o.Workspace == "" && errors.Is(err, errNoWorkspace) {
		home, _ := filepath.EvalSymlinks(o.Config.Home)
		if here, _ := filepath.EvalSymlinks(dir); here == home && home != "/" {
			return dir, home, nil
		}
	}
	if o.Host && errors.Is(err, errNoWorkspace) {
		return dir, "", nil
	}
	return dir, workspace, err
}

// Workspace returns the one that a session would have.
func Workspace(o Options) (string, error) {
	_, workspace, err := locate(o)
	return workspace, err
}

func findWorkspace(o Options, dir string) (string, error) {
	start := o.Workspace
	if start == "" {
		start = dir
		// An agent's cd moves its next shell, but not the tool that starts it.
		if o.Bare {
			if parents, err := kernel.DirOf(os.Getppid()); err == nil {
				start = parents
			}
		}
	}
	start, err := filepath.Abs(start)
	if err == nil {
		start, err = realPath(start)
	}
	if err != nil {
		return "", fmt.Errorf("finding the workspace: %w", err)
	}
	if info, err := os.Stat(start); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the workspace %s is not a directory", start)
	}
	home, _ := realPath(o.Config.Home)
	switch {
	case start == "/":
		return "", fmt.Errorf("refusing / as the workspace, since commands could then change any program; %w", errNoWorkspace)
	case start == home:
		return "", fmt.Errorf("refusing your home directory as the workspace, since commands could then change your start-up files; %w", errNoWorkspace)
	case o.Workspace != "":
		return start, nil
	}
	// A repository of dotfiles must not make HOME the workspace, and anyone
	// can make a /tmp/.git.
	for top := start; top != "/" && top != home && top != "/tmp" && top != "/private/tmp"; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, nil
		}
	}
	return start, nil
}
