package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unixagent/ua/internal/supervisor"
	"github.com/unixagent/ua/internal/testenv"
)

func limitedMachine(t *testing.T, settings string) *machine {
	m := newMachine(t, "UA_ALLOW=write,destructive")
	m.env = append(m.env, "UA_WORKSPACE="+m.ws)
	m.configure("[sandbox]\n" + settings)
	return m
}

func (m *machine) shell(script string) result { return m.run(m.command("ua", "sh", "-c", script)) }

// met checks that a text and the log name the limit with this key and value, and that the log names no other.
func (m *machine) met(text, key string, value int) {
	m.t.Helper()
	table, name, _ := strings.Cut(key, ".")
	for _, want := range []string{fmt.Sprintf("limit of %d ", value), "do not retry", fmt.Sprintf("`%s = %d` under [%s] in /", name, 2*value, table)} {
		if !strings.Contains(text, want) {
			m.t.Errorf("no %q in %q", want, text)
		}
	}
	violations := m.logged("violation")
	if len(violations) == 0 {
		m.t.Error("no violation in the log")
	}
	for _, e := range violations {
		if e.Kind != "limit" || e.Rule != key || !strings.Contains(e.Reason, fmt.Sprint(value)) {
			m.t.Errorf("logged %+v", e)
		}
	}
}

func TestALimitEndsItsCommandAndNotTheShell(t *testing.T) {
	// Where the file is missing, each stays until it is killed.
	const stay = "probe use await=done"
	for _, c := range []struct {
		name, key string
		value     int
		command   string
	}{
		{"private memory", "max_memory_mb", 100, "probe use memory=150 await=done"},
		{"shared memory", "max_memory_mb", 100, "probe use shared=150 await=done"},
		{"memory of two", "max_memory_mb", 100, "sh -c 'for i in 1 2; do probe use memory=70 await=done || touch done lost & done; wait; ! rm lost 2> /dev/null'"},
		{"memory of a stray", "max_memory_mb", 100, "probe use untag memory=150 await=done"},
		{"files in memory", "max_memory_mb", 100, "sh -c 'head -c 150M /dev/zero > /dev/shm/big && " + stay + "'"},
		{"threads", "max_pids", 30, "probe use threads=50 await=done"},
		{"processes", "max_pids", 30, "sh -c 'for i in $(seq 50); do tail -f /dev/null & done; " + stay + "'"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if weaker() && (strings.Contains(c.command, "untag") || strings.Contains(c.command, "/dev/shm")) {
				return // no command can shed its tag there, and /dev/shm is the host's
			}
			m := limitedMachine(t, fmt.Sprint(c.key, " = ", c.value))
			script := "as-build " + c.command + " > /dev/null || echo failed; as-build rm -f /dev/shm/big && echo on"
			got := m.shell(script)
			equal(t, "output beside "+got.stderr, got.stdout, "failed\non\n")
			m.met(got.stderr, "sandbox."+c.key, c.value)

			m.configure(fmt.Sprint("sandbox.", c.key, " = 0"))
			m.write("done", "")
			equal(t, "with the limit off", m.shell(script), result{stdout: "on\n"})
		})
	}
}

func TestLimitsHoldUnderEveryFrontEnd(t *testing.T) {
	const hog = "as-build probe use memory=150 await=never"
	for name, args := range map[string][]string{
		"bare":    {"-c", hog},
		"to bash": {"sh", "-c", "set -x; " + hog},
		"exec":    {"exec", "--", "go"},
		"run":     {"run", "--", "sh", "-c", `probe use memory=150 await=. && $SHELL -c "` + hog + `"`}, // the tool itself is not held
	} {
		t.Run(name, func(t *testing.T) {
			m := limitedMachine(t, "max_memory_mb = 100")
			server := m.script("anthropic", []string{hog})
			text := m.run(m.command("ua", args...)).stderr
			if name == "exec" {
				text = strings.Join(server.ToolResults(), "")
			}
			m.met(text, "sandbox.max_memory_mb", 100)
		})
	}
}

func TestWhatStaysWithinTheLimitsGetsNoLine(t *testing.T) {
	m := limitedMachine(t, "max_memory_mb = 150\nmax_pids = 30")
	for what, command := range map[string]string{
		"a failure":            "sh -c 'exit 3'",
		"a kill":               "sh -c 'sh -c \"kill -9 \\$$\"; exit 3' 2> /dev/null",
		"many, one at a time":  "sh -c 'for i in $(seq 150); do /bin/true; done; exit 3'",
		"memory only reserved": "sh -c 'probe use reserve=4000 await=. > /dev/null && exit 3'",
		"memory of a fork":     `sh -c 'x=$(head -c 20M /dev/zero | tr "\0" x); for i in $(seq 10); do { sleep 0.3; :; } & done; wait; exit 3'`,
	} {
		equal(t, what, m.shell("as-build "+command), result{status: 3})
	}
	equal(t, "violations", len(m.logged("violation")), 0)
}

func TestTheKernelBoundsAnOrdinaryUsersProcesses(t *testing.T) {
	m := limitedMachine(t, "max_pids = 30")
	if !slices.Contains(m.limitsInForce()["process"], "rlimit") {
		equal(t, "it is root, or has no namespace to count in", os.Getuid() == 0 || weaker(), true)
		return
	}
	var ceiling int
	if _, err := fmt.Sscan(m.shell("as-build awk '/^Max processes/ { print $4 }' /proc/self/limits").stdout, &ceiling); err != nil || ceiling < 30 || ceiling > 150 {
		t.Errorf("the hard limit is %d, %v", ceiling, err)
	}
	// It is over before a count, or else killed by one.
	got := m.shell("as-build probe use threads=300 2> /dev/null || echo failed")
	equal(t, "output", got.stdout, "failed\n")
	m.met(got.stderr, "sandbox.max_pids", 30)
}

func TestAnInterpreterIsHeldToo(t *testing.T) {
	t.Run("memory", func(t *testing.T) {
		m := limitedMachine(t, "max_memory_mb = 50")
		const script = `x=$(printf %04000000d 0); for i in {1..40}; do a[i]=$x$i; done; until [ -e done ]; do sleep 0.1; done`
		got := m.shell(script)
		equal(t, "status", got.status, 137)
		m.met(got.stderr, "sandbox.max_memory_mb", 50)
	})
	t.Run("CPU", func(t *testing.T) {
		m := limitedMachine(t, "max_cpu_seconds = 1")
		server := m.script("anthropic", []string{"kept=yes; while :; do :; done"}, []string{"echo kept=$kept"})
		m.run(m.command("ua", "exec", "--", "spin"))
		holds(t, server.ToolResults(), "exit status 124", "kept=yes")
		m.met(server.ToolResults()[0], "sandbox.max_cpu_seconds", 1)
	})
}

func TestCPUTimeIsOfAWholeForegroundCommand(t *testing.T) {
	m := limitedMachine(t, "max_cpu_seconds = 1")
	got := m.shell("as-build sh -c 'for i in 1 2 3; do probe use spin=500; done; probe use await=never' > /dev/null; echo $?")
	equal(t, "output", got.stdout, "137\n")
	m.met(got.stderr, "sandbox.max_cpu_seconds", 1)
}

func TestCPUTimeSparesJobsAndServers(t *testing.T) {
	m := limitedMachine(t, "max_cpu_seconds = 1")
	equal(t, "a job and a server", m.shell("as-build probe use spin=1200 await=. & as-build probe use listen spin=1200 await=. && wait $!"), result{stdout: "ok\nok\n"})
}

func TestAServerOutlivesTheCommandsBesideIt(t *testing.T) {
	m := limitedMachine(t, "max_memory_mb = 200")
	call := func(script string) result { return m.run(m.command("ua", "-c", script)) }
	call("as-build probe use listen memory=20 touch=up await=stop touch=survived > /dev/null &")
	m.until("the server is up", func() bool { return m.files() == "up" })
	equal(t, "two test runs", call("as-build probe use memory=30 await=. & as-build probe use memory=30 await=.; wait"), result{stdout: "ok\nok\n"})
	m.met(call("as-build probe use memory=300 await=never").stderr, "sandbox.max_memory_mb", 200)

	// A job's line waits for the next call.
	call("as-build probe use await=grow memory=300 await=never > /dev/null 2>&1 &")
	m.write("grow", "")
	var heard string
	m.until("a call hears of the job", func() bool { heard = call(":").stderr; return heard != "" })
	m.met(heard, "sandbox.max_memory_mb", 200)

	m.write("stop", "")
	m.awaitCount("", 0)
	equal(t, "files", m.files(), "grow stop survived up")
}

func TestATimeoutEndsAllOfACallAndNoOthers(t *testing.T) {
	m := limitedMachine(t, "command_timeout_secs = 2")
	m.until("a job has started in time", func() bool { return m.run(m.command("ua", "-c", "sleep 610 &")).status == 0 })
	got := m.run(m.command("ua", "-c", escapes))
	equal(t, "status", got.status, 124)
	m.met(got.stderr, "sandbox.command_timeout_secs", 2)
	m.checkOnlyThatCallEnded()
	m.run(m.command("ua", "jobs", "stop", "--all"))
	m.awaitCount("", 0)
}

func TestATimeoutEndsAChainInAShellThatGoesOn(t *testing.T) {
	for _, key := range []string{"sandbox.command_timeout_secs", "llm.command_timeout_secs"} {
		t.Run(key, func(t *testing.T) {
			m := limitedMachine(t, "")
			m.configure(key + " = 3")
			server := m.script("anthropic", []string{"sleep 610 &"}, []string{strings.Replace(escapes, "as-build", "as-build setsid", 1)},
				[]string{`a=$(cat hops); sleep 0.1; [ "$a" = "$(cat hops)" ] && echo "still, with" $(cat /proc/*/cmdline | tr '\0' ' ' | grep -o 'sleep 61[0-9]')`})
			m.run(m.command("ua", "exec", "--", "go"))
			holds(t, server.ToolResults(), "", "stopped `as-build", "still, with sleep 610\n")
			m.met(server.ToolResults()[1], key, 3)
		})
	}
}

func TestAPromptOutlivesATimeout(t *testing.T) {
	m := limitedMachine(t, "command_timeout_secs = 2")
	p := m.atPrompt()
	p.enter("sleep 610 &")
	m.met(p.enter("sleep 611"), "sandbox.command_timeout_secs", 2)
	equal(t, "status", p.enter("echo $?"), "124")
	m.awaitCount("sleep 611", 0)
	m.awaitCount("sleep 610", 1)
}

func TestAQuestionStopsTheTimeout(t *testing.T) {
	m := newMachine(t, "UA_ALLOW=write")
	m.configure("sandbox.command_timeout_secs = 3")
	m.write("old", "")
	user, cmd := m.atTerminal("ua", "sh", "-c", `eval "$(echo dlo mr | rev)"`)
	user.Expect(singleQuestion)
	time.Sleep(3500 * time.Millisecond)
	user.Type("y")
	equal(t, "status", m.wait(cmd), 0)
	equal(t, "files", m.files(), "")
}

func TestTheSessionsTimeEndsJobsAndSparesTheTool(t *testing.T) {
	const key = "sandbox.session_timeout_secs"
	t.Run("run", func(t *testing.T) {
		m := limitedMachine(t, "session_timeout_secs = 1")
		run := m.start("ua", "run", "--", "sh", "-c", `$SHELL -c "sleep 610 &"; $SHELL -c "sleep 611"; echo $? > first; probe use await=go; $SHELL -c "touch late" 2> said; echo $? >> said`)
		m.until("the first call has ended", func() bool { return m.files() == "first" })
		m.awaitCount("sleep 61", 0)
		m.write("go", "")
		equal(t, "the tool's status", m.wait(run), 0)
		equal(t, "files", m.files(), "first go said")
		said, _ := os.ReadFile(filepath.Join(m.ws, "said"))
		if m.met(string(said), key, 1); !strings.HasSuffix(string(said), "\n124\n") {
			t.Errorf("the late call: %q", said)
		}
	})
	t.Run("exec", func(t *testing.T) {
		m := limitedMachine(t, "session_timeout_secs = 1")
		m.script("anthropic", []string{"sleep 611"}, []string{"touch late"})
		got := m.run(m.command("ua", "exec", "--", "go"))
		equal(t, "status and files", fmt.Sprint(got.status, m.files()), "124")
		m.met(got.stdout+got.stderr, key, 1)
	})
}

func TestAProjectsLimitNamesItsFile(t *testing.T) {
	m := limitedMachine(t, "")
	m.write(".unixagent.toml", "sandbox.max_pids = 30")
	got := m.shell("as-build probe use threads=50 await=never")
	if m.met(got.stderr, "sandbox.max_pids", 30); !strings.Contains(got.stderr, m.ws+"/.unixagent.toml.") {
		t.Errorf("got %q", got.stderr)
	}
}

// limitsInForce returns the mechanisms that `ua doctor` gives for each limit.
func (m *machine) limitsInForce() map[string][]string {
	m.t.Helper()
	var health supervisor.Health
	if err := json.Unmarshal([]byte(m.run(m.command("ua", "doctor", "--json")).stdout), &health); err != nil {
		m.t.Fatal(err)
	}
	mechanisms := map[string][]string{}
	for _, l := range health.Limits {
		mechanisms[l.Name] = l.Mechanisms
	}
	return mechanisms
}

func TestNoLimitIsSilentlyUnenforced(t *testing.T) {
	m := limitedMachine(t, "max_disk_mb_per_sec = 50\nmax_cpu_seconds = 0\ncommand_timeout_secs = 60")
	held := m.limitsInForce()
	equal(t, "memory is polled", slices.Contains(held["memory"], "polling"), true)
	equal(t, "CPU, time and overall time", fmt.Sprint(held["CPU"], held["time"], held["overall time"]), "[] [timer] []")
	unheld := len(held["disk"]) == 0
	equal(t, "a notice", strings.Contains(m.shell(":").stderr, "not enforced: sandbox.max_disk_mb_per_sec"), unheld)
	equal(t, "doctor's word", strings.Contains(m.run(m.command("ua", "doctor")).stdout, "NOT ENFORCED"), unheld)

	m.configure("[sandbox]\nmode = 'off'\nmax_pids = 500\ncommand_timeout_secs = 1")
	got := m.shell("sleep 600")
	equal(t, "a notice with the jail off", strings.Contains(got.stderr, "sandbox.max_pids, sandbox.max_cpu_seconds; the jail is off"), true)
	equal(t, "a timeout with the jail off", got.status, 124)
}

func TestRuntimesThatReserveMuchRunUnderTheDefaults(t *testing.T) {
	for program, script := range map[string]string{
		"java": "java -version 2> /dev/null && echo ok",
		"node": `node -e 'new WebAssembly.Memory({initial: 1, maximum: 65536}); console.log("ok")'`,
		"gcc":  `echo 'int puts(); int main() { puts("ok"); }' > a.c && gcc -w -fsanitize=address a.c && ./a.out`,
	} {
		t.Run(program, func(t *testing.T) {
			testenv.Need(t, program)
			m := limitedMachine(t, "")
			m.shell("true") // a weaker jail says so once
			equal(t, program, m.shell(script), result{stdout: "ok\n"})
		})
	}
}
