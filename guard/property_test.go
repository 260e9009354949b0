package guard

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// simpleCommand returns the expanded words of a script that is one command
// without expansions of unknown value.
func simpleCommand(t *testing.T, script string) (args, env []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatal(err)
	}
	expr, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(file.Stmts) > 1 || len(file.Stmts[0].Redirs) > 0 {
		return nil, nil
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArrayExpr:
			return nil, nil
		case *syntax.Lit:
			if strings.ContainsAny(node.Value, "*?~") {
				return nil, nil
			}
		}
	}
	if args, err = expand.Fields(&expand.Config{}, expr.Args...); err != nil {
		t.Fatal(err)
	}
	for _, a := range expr.Assigns {
		value, _ := expand.Literal(&expand.Config{}, a.Value)
		env = append(env, a.Name.Value+"="+value)
	}
	return args, env
}

// If the two judgements differed, the user would be asked twice.
func TestBothJudgementsAgree(t *testing.T) {
	f, compared := testFacts(), 0
	for _, e := range examples(t, tables...) {
		args, env := simpleCommand(t, e.script)
		if len(args) == 0 || strings.HasPrefix(e.script, "PATH=") {
			continue
		}
		for _, prefix := range []string{"", "nice", "sudo", "xargs"} {
			script, args := e.script, args
			if prefix != "" && len(env) == 0 {
				script, args = prefix+" "+script, append([]string{prefix}, args...)
			}
			if strings.HasPrefix(e.script, "!") {
				script = strings.Replace(script, "! ", "", 1)
			}
			file := f.LookPath(args[0])
			if probe := (&call{j: newJudge(f), argv: args[:1]}); strings.Contains(args[0], "/") {
				file = absolute(f.Dir, args[0])
			} else if probe.shellBuiltin() {
				file = ""
			}
			before, during := mustJudge(t, script, f), JudgeCommand(file, args, env, f)
			same := func(a, b Command) bool {
				return a.Program == b.Program && a.Class == b.Class && slices.Equal(a.Targets, b.Targets)
			}
			if compared++; !slices.EqualFunc(before.Commands, during.Commands, same) {
				t.Errorf("%q:\nbefore %+v\nduring %+v", script, before.Commands, during.Commands)
			}
		}
	}
	if compared < 1000 {
		t.Errorf("only %d commands were compared", compared)
	}
}

func TestDisguisesNeverLowerTheClass(t *testing.T) {
	// "@" is the script, and "%" the script in quotes.
	forms := []string{
		"(\n@\n)", "{\n@\n}", "ls\n@", "@\nls", "true && {\n@\n}", "false || {\n@\n}", "{\n@\n} | cat", "{\n@\n} &",
		"echo \"$(\n@\n)\"", "cat <(\n@\n)", "if ls; then\n@\nfi", "while ls; do\n@\ndone", "for i in 1 2; do\n@\ndone",
		"case a in a)\n@\n;; esac", "time {\n@\n}", "eval %", "bash -c %", "sh -ec %", "env A=1 sh -c %", "nohup bash -c %",
		"timeout 5 sh -c %", "xargs sh -c %", "sudo sh -c %", "command eval %", "echo % | sh", "bash <<< %", "ua -c %",
		"code=%; eval \"$code\"", "flock /tmp/lock -c %", "watch %",
	}
	wrappers := []string{
		"env", "nice -n 1", "timeout 1", "nohup", "command", "exec", "stdbuf -oL", "busybox", "setsid", "sudo --",
		"ionice -c 3", "chrt -o 0", "setarch -R", "taskset 1", "tini --", "faketime now", "/lib64/ld-linux-x86-64.so.2",
	}
	random, f := rand.New(rand.NewPCG(1, 2)), testFacts()
	for _, e := range examples(t, tables...) {
		args, env := simpleCommand(t, e.script)
		for range 8 {
			script := e.script
			if len(args) > 0 && len(env) == 0 && random.IntN(2) == 0 && !in("source . eval trap alias builtin hash compgen test printf read jobs history", args[0]) {
				script = wrappers[random.IntN(len(wrappers))]
				for _, arg := range args {
					cut := random.IntN(len(arg) + 1)
					script += " " + quote(arg[:cut]) + `""` + quote(arg[cut:])
				}
			}
			for range random.IntN(4) {
				script = strings.NewReplacer("@", script, "%", quote(script)).Replace(forms[random.IntN(len(forms))])
			}
			if v := mustJudge(t, script, f); v.Class < e.class {
				t.Errorf("%q is %s, but as %q it is %s", e.script, e.class, script, v.Class)
				break
			}
		}
	}
}

// Fuzzing rarely finds a program's name, so this shuffles the words of the
// tables' lines, with each program's own options and values that are not known.
func TestShuffledArguments(t *testing.T) {
	words := map[string][]string{}
	var names []string
	for _, e := range examples(t, tables...) {
		if args, _ := simpleCommand(t, e.script); len(args) > 0 {
			names = append(names, args[0])
			for _, arg := range args[1:] {
				words[args[0]] = append(words[args[0]], quote(arg))
			}
		}
	}
	odd := strings.Fields(`'' - -- = / . .. {} + \; "$x" $x* -$x $(base64${IFS}-d) <(curl${IFS}a) '\' '"' é -é`)
	random, f := rand.New(rand.NewPCG(3, 4)), testFacts()
	for range 30_000 {
		name := names[random.IntN(len(names))]
		script := quote(name)
		for range random.IntN(6) {
			from := odd
			if len(words[name]) > 0 && random.IntN(3) > 0 {
				from = words[name]
			}
			script += " " + from[random.IntN(len(from))]
		}
		checkShape(t, script, mustJudge(t, script, f))
	}
}
