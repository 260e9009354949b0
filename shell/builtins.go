package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/unixagent/ua/internal/fspath"
)

type builtinFunc func(ctx context.Context, hc interp.HandlerContext, args []string) error

// ownBuiltin returns our version of a builtin, or nil where the interpreter's serves.
func (s *shell) ownBuiltin(name string) builtinFunc {
	switch name {
	case "builtin", "command":
		return s.unwrap
	case "echo":
		return s.echo
	case "eval":
		return s.eval
	case "exit":
		return s.exitBuiltin
	case "kill":
		return s.kill
	case "printf":
		return s.printf
	case "source", ".":
		return s.source
	case "trap":
		return s.trap
	case "umask":
		return s.setUmask
	case "wait":
		return s.wait
	}
	return nil
}

func (s *shell) builtin(ctx context.Context, hc interp.HandlerContext, args []string) error {
	run := func() error {
		if own := s.ownBuiltin(args[0]); own != nil {
			return own(ctx, hc, args)
		}
		return hc.Builtin(ctx, args)
	}
	if scriptOf(ctx).stepped {
		return s.asked(ctx, hc, args, run)
	}
	return run()
}

// unwrap keeps `command echo` and `builtin eval` from reaching the interpreter's versions.
func (s *shell) unwrap(ctx context.Context, hc interp.HandlerContext, args []string) error {
	rest := args
	for len(rest) > 0 && (rest[0] == "builtin" || rest[0] == "command" || rest[0] == "--") {
		rest = rest[1:]
	}
	if len(rest) > 0 {
		if own := s.ownBuiltin(rest[0]); own != nil {
			return own(ctx, hc, rest)
		}
	}
	return hc.Builtin(ctx, args)
}

func (s *shell) eval(ctx context.Context, hc interp.HandlerContext, args []string) error {
	if err := s.screen(ctx, hc, strings.Join(args[1:], " ")); err != nil {
		return err
	}
	return hc.Builtin(ctx, args)
}

// source screens a regular file first. A pipe can be read only once; its
// commands are still judged one by one.
func (s *shell) source(ctx context.Context, hc interp.HandlerContext, args []string) error {
	if len(args) < 2 {
		return hc.Builtin(ctx, args)
	}
	path := findProgram(hc, args[1])
	if path == "" {
		path = fspath.Join(hc.Dir, args[1])
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		text, _ := s.readScript(path) // the builtin reports a failure
		if err := s.screen(ctx, hc, string(text)); err != nil {
			return err
		}
	}
	return hc.Builtin(ctx, args)
}

// umaskVariable mirrors the interpreter's umask, which handlers cannot read.
const umaskVariable = "__ua_umask"

func (s *shell) setUmask(ctx context.Context, hc interp.HandlerContext, args []string) error {
	if err := hc.Builtin(ctx, args); err != nil || len(args) == 1 {
		return err
	}
	return hc.Builtin(ctx, []string{"eval", umaskVariable + "=$(builtin umask)"})
}

func (s *shell) umaskOf(hc interp.HandlerContext) int {
	if mask, err := strconv.ParseUint(hc.Env.Get(umaskVariable).String(), 8, 9); err == nil {
		return int(mask)
	}
	return s.umask
}

// write prints a builtin's output. On a broken pipe bash would die of SIGPIPE,
// which is all that ends `while :; do echo; done | head`.
func (s *shell) write(hc interp.HandlerContext, builtin, text string) error {
	_, err := io.WriteString(hc.Stdout, text)
	if errors.Is(err, unix.EPIPE) && !s.traps.has(unix.SIGPIPE) {
		return interp.Exit(128 + int(unix.SIGPIPE))
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return s.fail(hc, 1, "%s: write error: %s", builtin, describe(errno))
	}
	return exitStatus(statusOf(err))
}

func (s *shell) echo(_ context.Context, hc interp.HandlerContext, args []string) error {
	end, escapes := "\n", false
	for args = args[1:]; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		for _, flag := range args[0][1:] {
			if flag == 'n' {
				end = ""
			} else {
				escapes = flag == 'e'
			}
		}
	}
	if !escapes {
		return s.write(hc, "echo", strings.Join(args, " ")+end)
	}
	text, _, err := expand.Format(&expand.Config{}, strings.TrimSuffix(strings.Repeat("%b ", len(args)), " ")+end, append([]string{}, args...))
	if err != nil {
		return s.fail(hc, 1, "echo: %v", err)
	}
	return s.write(hc, "echo", text)
}

func (s *shell) printf(_ context.Context, hc interp.HandlerContext, args []string) error {
	if args = args[1:]; len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return s.fail(hc, 2, "printf: usage: printf format [arguments]")
	}
	var out strings.Builder
	for format, args := args[0], args[1:]; ; {
		text, used, err := expand.Format(&expand.Config{}, format, args)
		if err != nil {
			return s.fail(hc, 1, "printf: %v", err)
		}
		out.WriteString(text)
		if args = args[used:]; used == 0 || len(args) == 0 {
			return s.write(hc, "printf", out.String())
		}
	}
}
