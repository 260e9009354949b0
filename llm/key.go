package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/unixagent/ua/guard/secrets"
)

// keyCommandTimeout leaves time to unlock a password manager.
const keyCommandTimeout = time.Minute

func keyRemedy(s Settings) string {
	if s.APIKeyCmd != "" {
		return "correct llm.api_key_cmd in the config"
	}
	return "set " + variable(s.Provider, "API_KEY") + ", or llm.api_key_cmd in the config"
}

// readKey returns "" if no key is set.
func readKey(ctx context.Context, s Settings, warn func(string), writable []string) (string, error) {
	source := variable(s.Provider, "API_KEY")
	key := os.Getenv(source)
	if s.APIKeyCmd != "" {
		source = "the output of llm.api_key_cmd"
		if risks := keyCommandRisks(s.APIKeyCmd); len(risks) > 0 {
			warn("llm.api_key_cmd runs outside the jail and holds " + strings.Join(risks, ", ") + "; make sure that you wrote it")
		}
		var err error
		if key, err = runKeyCommand(ctx, s.APIKeyCmd, writable); err != nil {
			return "", fmt.Errorf("llm.api_key_cmd: %w", err)
		}
	}
	key = strings.TrimSpace(key)
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("%s is not a key: it holds white space or characters outside ASCII", source)
	}
	return key, nil
}

// runKeyCommand returns the first line of the output, which is where password
// managers put the secret. Its errors quote no output, since that may be the key.
func runKeyCommand(ctx context.Context, command string, writable []string) (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, keyCommandTimeout, fmt.Errorf("no key after %v", keyCommandTimeout))
	defer cancel()

	var output prefix
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	// No name may reach a program that a model left in the workspace, such as
	// in the bin directory of an active virtualenv.
	cmd.Dir = home
	cmd.Env = withoutDirs(cmd.Environ(), writable)
	cmd.Stdout = &output
	// An agent that the command started, such as gpg's, may keep the pipe open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%w; run it yourself to see why", cmp.Or(context.Cause(ctx), err))
	}
	key, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	if key == "" {
		return "", errors.New("it printed nothing")
	}
	return key, nil
}

// withoutDirs takes out of PATH and the other search paths whatever lies in dirs.
func withoutDirs(environ, dirs []string) (kept []string) {
	inDirs := func(entry string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool {
			// NODE_OPTIONS and its like hold their paths among other words.
			return dir != "" && (strings.Contains(entry+"/", filepath.Clean(dir)+"/") ||
				strings.HasPrefix(resolve(entry)+"/", resolve(dir)+"/"))
		})
	}
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); name == "PATH" || secrets.IsSearchPath(name) {
			entries := slices.DeleteFunc(filepath.SplitList(value), inDirs)
			if len(entries) == 0 {
				continue // an empty path would stand for the current directory
			}
			variable = name + "=" + strings.Join(entries, ":")
		}
		kept = append(kept, variable)
	}
	return kept
}

func resolve(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

// prefix keeps more of a stream than any key needs, and discards the rest.
type prefix []byte

func (p *prefix) Write(data []byte) (int, error) {
	*p = append(*p, data[:min(len(data), 64<<10-len(*p))]...)
	return len(data), nil
}

// keyCommandRisks names what makes a command more than a local look-up.
func keyCommandRisks(command string) []string {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return []string{"syntax that ua cannot check"}
	}
	var risks []string
	add := func(risk string) {
		if !slices.Contains(risks, risk) {
			risks = append(risks, risk)
		}
	}
	statements := 0
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				add("a pipe")
				statements -= 2
			}
		case *syntax.CmdSubst, *syntax.ProcSubst:
			add("a substitution")
			statements--
		case *syntax.Stmt:
			statements++
			if node.Semicolon.IsValid() {
				add("a semicolon or several commands")
			}
		case *syntax.CallExpr:
			for _, program := range programs(node) {
				if isNetworkProgram(program) {
					add("the network program " + program)
				}
			}
		}
	}
	if statements > 1 {
		add("a semicolon or several commands")
	}
	return risks
}

// programs returns the base names that a call may run: its first word, or after
// a program that runs others, every word.
func programs(call *syntax.CallExpr) []string {
	var names []string
	for _, word := range call.Args {
		var text strings.Builder
		for node := range syntax.Preorder(word) {
			switch node := node.(type) {
			case *syntax.Lit:
				text.WriteString(strings.ReplaceAll(node.Value, `\`, ""))
			case *syntax.SglQuoted:
				text.WriteString(node.Value)
			}
		}
		for field := range strings.FieldsSeq(text.String()) {
			names = append(names, filepath.Base(field))
		}
	}
	if len(names) == 0 {
		return nil
	}
	switch names[0] {
	case "env", "command", "exec", "eval", "sudo", "doas", "timeout", "nohup", "nice", "xargs", "busybox", "sh", "bash":
		return names
	}
	return names[:1]
}

func isNetworkProgram(name string) bool {
	switch name {
	case "curl", "wget", "http", "https", "nc", "ncat", "netcat", "socat", "telnet", "ssh", "scp", "sftp", "rsync", "ftp":
		return true
	}
	return false
}
