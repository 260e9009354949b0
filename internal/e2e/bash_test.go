package e2e

import (
	"bufio"
	"io"
	"math/rand/v2"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/unixagent/ua/internal/testenv"
)

const allowAll = "UA_ALLOW=write,destructive"

// likeBash checks that ua gives bash's output and status. Each gets a
// workspace of its own.
func likeBash(t *testing.T, run func(m *machine, shell func(args ...string) *exec.Cmd) result) {
	t.Helper()
	testenv.Need(t, "bash")
	ours, theirs := newMachine(t, allowAll), newSerialMachine(t)
	got := run(ours, func(args ...string) *exec.Cmd { return ours.command("ua", append([]string{"sh"}, args...)...) })
	want := run(theirs, func(args ...string) *exec.Cmd { return theirs.command("bash", args...) })
	if got.stdout != want.stdout || got.status != want.status {
		t.Errorf("ua:   %.500q, status %d, stderr %q\nbash: %.500q, status %d, stderr %q", got.stdout, got.status, got.stderr, want.stdout, want.status, want.stderr)
	}
}

func TestStreamsAndStatusAreBashs(t *testing.T) {
	for _, script := range []string{
		`exit 7`,
		`false`,
		`sh -c 'exit 200'`,
		`sh -c 'kill -TERM $$'; echo $?`,
		`sh -c 'kill -KILL $$'`,
		`sh -c 'kill -SEGV $$'; echo $?`,
		`no-such-program; echo $?`,
		`./missing; echo $?`,
		`touch f; ./f; echo $?`,
		`mkdir d; ./d; echo $?`,
		`printf '#!/no/such\n' > f; chmod +x f; ./f; echo $?`,
		`printf 'echo $0 $1; exit 3' > f; chmod +x f; ./f one; echo $?`,
		`printf 'a\0b' > f; chmod +x f; ./f; echo $?`,
		`echo out; echo err >&2`,
		`{ echo a; sh -c 'echo b >&2'; echo c; } 2>&1 | cat`,
		`x=$(sh -c 'echo a; echo b >&2' 2>&1); echo "$x"`,
		`echo a > f; echo b >> f; cat < f; echo c > f; cat f`,
		`echo a &> f; ls missing &>> f; wc -l < f`,
		`cat < missing; echo $?`,
		`echo a > no/dir; echo $?`,
		`echo a > /dev/full; echo $?`,
		`{ echo a > /dev/stderr; } 2>&1 | tr a b`,
		`echo a | cat /dev/stdin; echo b | { read x < /dev/stdin; echo $x; }`,
		`echo a | tee /dev/stderr 2>&1`,
		"cat <<EOF\n$((1+1))\nEOF\ncat <<< word",
		`diff <(echo a) <(echo b); echo $?`,
		`while read x; do echo "[$x]"; done < <(seq 2)`,
		`seq 3 | { read first; cat; }`,
		`yes | head -1`,
		`while :; do echo y; done | head -1`,
		`set -o pipefail; yes | head -1; echo $?`,
		`exec > f; echo a; /bin/echo b; exec >&2; cat f; test $(wc -l < f) = 2`,
		`exec echo replaced; echo not`,
		`exec sh -c 'exit 9'`,
		`umask 077; touch a; : > b; stat -c %a a b; (umask 0; touch c); touch d; stat -c %a c d`,
		`mkdir -p a/b; ln -s a/b l; echo x > l/../f; ls a`,
		`mkdir d; cd d; pwd -P | sed 's,.*/,,'; touch f; ls`,
		`A=1 sh -c 'echo $A'; echo "[$A]"; export B=2; unset HOME; sh -c 'echo $B $HOME'`,
		`PATH=/nowhere ls; echo $?`,
		`ls() { echo mine; }; ls; command ls; echo() { builtin echo "<$1>"; }; echo a`,
		`sh -c 'sleep 0.1; echo late' & echo early; wait; echo done`,
		`sh -c 'exit 3' & wait $!; echo $?`,
		`sleep 100 & kill $!; wait $!; echo $?`,
		`echo trailing &`,
		`trap 'echo bye $?' EXIT; exit 4`,
		`trap 'exit 5' EXIT; true`,
		`trap 'echo got' USR1; kill -USR1 $$; echo after`,
		`trap 'echo got; exit 6' TERM; kill $$; echo not`,
		`trap 'echo bye' EXIT; kill $$; echo not`,
		`trap '' INT; sh -c 'kill -INT $$; echo survived'`,
		`trap 'echo a' INT; trap; trap - INT; trap`,
		`grep -E 'Sig(Blk|Ign)' /proc/self/status`,
		`eval 'echo a; false'; echo $?; echo 'echo $1; return 2' > f; . ./f b; echo $?`,
		`printf '%s\n' 'a!b' "c\\d" $'\xff' | od -An -c; /bin/echo $'\xfe' | od -An -c`,
	} {
		t.Run(script, func(t *testing.T) {
			likeBash(t, func(m *machine, shell func(...string) *exec.Cmd) result { return m.run(shell("-c", script)) })
		})
	}
}

func TestArgumentsAreBashs(t *testing.T) {
	for _, args := range [][]string{
		{"-c", `echo "$0|$1|$#"`, "name", "a b", "c"},
		{"-c", "--", `echo "$@"`, "name", "-x", "--allow"},
		{"-ec", `false; echo not`},
		{"-o", "pipefail", "-c", `false | true`},
		{"--noprofile", "--norc", "-c", `echo a`},
		{"script", "a", "-b"},
		{"missing"},
		{"."},
		{"-c"},
		{"-Z"},
		{"-c", "if"},
	} {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			likeBash(t, func(m *machine, shell func(...string) *exec.Cmd) result {
				m.write("script", `echo "$0" "$@"; exit 3`)
				return m.run(shell(args...))
			})
		})
	}
}

func TestBinaryDataPassesThrough(t *testing.T) {
	likeBash(t, func(m *machine, shell func(...string) *exec.Cmd) result {
		cmd := shell("-c", "cat | cat")
		cmd.Stdin = io.LimitReader(rand.NewChaCha8([32]byte{}), 4<<20)
		return m.run(cmd)
	})
}

// The signal goes to the shell's process group, as a terminal or an agent tool sends it.
func TestSignalsAreBashs(t *testing.T) {
	const waits = `sh -c 'echo ready; exec sleep 100'`
	const handles = `sh -c 'trap "echo handled; exit 3" INT TERM HUP; echo ready; while :; do sleep 0.05; done'`
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		for _, script := range []string{
			waits,
			waits + "; echo after",
			waits + " | cat; echo after",
			handles,
			`trap 'echo bye' EXIT; ` + waits,
			`trap 'echo trapped' INT TERM HUP; ` + waits + `; echo after $?`,
			`echo ready; while :; do :; done`,
			`echo ready; read x`,
		} {
			t.Run(sig.String()+"/"+script, func(t *testing.T) {
				likeBash(t, func(m *machine, shell func(...string) *exec.Cmd) result { return m.signal(shell("-c", script), sig) })
			})
		}
	}
}

// signal starts a command, and signals its group once it has printed a line.
func (m *machine) signal(cmd *exec.Cmd, sig syscall.Signal) result {
	var stderr strings.Builder
	cmd.Stderr, cmd.SysProcAttr = &stderr, &syscall.SysProcAttr{Setpgid: true}
	_, _ = cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	lines := bufio.NewReader(stdout)
	if _, err := lines.ReadString('\n'); err != nil {
		m.t.Fatal(err)
	}
	_ = syscall.Kill(-cmd.Process.Pid, sig)
	rest, _ := io.ReadAll(lines)
	status := m.wait(cmd)
	return result{string(rest), stderr.String(), status}
}

// Some tools keep one shell and send it a command at a time.
func TestCommandsOnAPipeThatStaysOpen(t *testing.T) {
	m := newMachine(t)
	cmd := m.command("ua", "sh")
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(stdout)
	for _, c := range [][2]string{
		{"n=6; echo a", "a"},
		{"if true; then\necho $((n * 7))\nfi", "42"},
		{"read line; echo \"<$line>\"\ndata", "<data>"},
		{"declare -i n+=1; echo $n", "7"},
		{"echo $n", "7"},
	} {
		_, _ = io.WriteString(stdin, c[0]+"\n")
		got, _ := lines.ReadString('\n')
		equal(t, c[0], got, c[1]+"\n")
	}
	_, _ = io.WriteString(stdin, "touch new\necho after\n")
	rest, _ := io.ReadAll(lines)
	equal(t, "after a refusal", string(rest), "")
	equal(t, "status", m.wait(cmd), 126)
}

func TestAGigabyteStreamsInConstantMemory(t *testing.T) {
	m := newMachine(t)
	got := m.run(m.command("ua", "sh", "-c", `f() { cat; }; head -c 1G /dev/zero | f | { cat; } | wc -c; awk '/VmHWM/ { print ($2 < 100000) }' /proc/$$/status`))
	equal(t, "bytes, and whether the shell stayed small", got.stdout, "1073741824\n1\n")
}

// Each is sent on a pipe that stays open, so that its lines are judged and run apart.
func TestStreamedScriptsAreBashs(t *testing.T) {
	for _, script := range []string{
		"set -ex\n[ -f nope ] && echo x\necho alive\nfalse\necho not",
		"set -x\nexec echo replaced\necho not",
		"set -x\ntrap 'echo bye' EXIT\necho first\nexit 3",
		"declare -i n; exit 2\necho not",
		"declare -A h; h[/usr/bin]=3 h[1.2]=4\ndeclare -i n; z=$'a\\ndeclare -x b'; s[5]=x; set -- 'p q' r\necho \"$z\" ${!s[@]} \"$1\"\necho ${h[/usr/bin]} ${h[1.2]}; exit",
	} {
		t.Run(script, func(t *testing.T) {
			likeBash(t, func(m *machine, shell func(...string) *exec.Cmd) result { return m.stream(shell(), script) })
		})
	}
}

func TestAStreamRefusesATrapThatBashWouldRunEarly(t *testing.T) {
	m := newMachine(t)
	got := m.stream(m.command("ua", "sh"), "declare -i n; trap 'echo early' EXIT\necho not")
	equal(t, "output", got.stdout, "")
	contains(t, got.stderr, "ua: cannot run `trap`")
}

func (m *machine) stream(cmd *exec.Cmd, script string) result {
	stdin, _ := cmd.StdinPipe()
	_, _ = io.WriteString(stdin, script+"\n")
	return m.run(cmd)
}
