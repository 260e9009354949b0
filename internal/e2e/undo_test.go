package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/unixagent/ua/internal/testenv"
)

// pictureOf has a line for each path under a directory, with its mode, time and contents. It reads what a mode forbids too.
func pictureOf(top, dir string) (lines string) {
	entries, _ := os.ReadDir(filepath.Join(top, dir))
	for _, e := range entries {
		name := filepath.Join(dir, e.Name())
		path := filepath.Join(top, name)
		info, err := os.Lstat(path)
		if err != nil {
			return lines + err.Error()
		}
		target, _ := os.Readlink(path)
		if lines += fmt.Sprintf("%q %v %q", name, info.Mode(), target); info.Mode().Type()&^fs.ModeDir != 0 {
			lines += "\n"
			continue
		}
		_ = os.Chmod(path, info.Mode()|0o500)
		if info.IsDir() {
			lines += "\n" + pictureOf(top, name)
		} else {
			text, err := os.ReadFile(path)
			lines += fmt.Sprintf(" %.8x %v %d\n", sha256.Sum256(text), err, info.ModTime().UnixNano())
		}
		_ = os.Chmod(path, info.Mode())
	}
	return lines
}

// picture NAME remembers the workspace at first, and from then on compares it.
func picture(ts *testscript.TestScript, differs bool, args []string) {
	file, now := filepath.Join(ts.Getenv("WORK"), "picture-"+args[0]), pictureOf(ts.MkAbs("."), "")
	if then, err := os.ReadFile(file); err != nil {
		ts.Check(os.WriteFile(file, []byte(now), 0o600))
	} else if (string(then) != now) != differs {
		ts.Fatalf("against the picture %s:\n%s", args[0], difference(string(then), now))
	}
}

func difference(want, got string) (text string) {
	for i, pair := range [][2]string{{want, got}, {got, want}} {
		for line := range strings.Lines(pair[0]) {
			if !strings.Contains("\n"+pair[1], "\n"+line) {
				text += []string{"lacks ", "has   "}[i] + line
			}
		}
	}
	return text
}

func (m *machine) picture() string { return pictureOf(m.ws, "") }

func (m *machine) mustShow(want, after string) {
	m.t.Helper()
	if got := m.picture(); got != want {
		m.t.Fatalf("after %s the workspace\n%s", after, difference(want, got))
	}
}

func (m *machine) mustRun(args ...string) result {
	m.t.Helper()
	r := m.run(m.command("ua", args...))
	if r.status != 0 {
		m.t.Fatalf("ua %q: %+v", args, r)
	}
	return r
}

func (m *machine) standingCalls() int {
	return strings.Count(m.mustRun("undo", "--list", "--json").stdout, `"undone":false`)
}

// moveData puts ua's data on another file system, where the store cannot link.
func (m *machine) moveData() {
	dir, err := os.MkdirTemp("/dev/shm", "ua")
	must(m.t, err)
	m.t.Cleanup(func() { os.RemoveAll(dir) })
	m.env = append(m.env, "XDG_DATA_HOME="+dir)
}

// fileOperations are run with A and B for paths and N for a number. Many fail, and that must do no harm either.
var fileOperations = []string{
	"echo N > A", "echo N >> A", ": > A", "seq N | tee A B", "truncate -s N A", "sed -i s/1/N/ A", "dd if=/dev/urandom of=A bs=1 count=2 seek=1 conv=notrunc",
	"cp A B", "cp -a A B", "install -D -m 640 A B", "tar c A | tar x -C d", "gzip -f A", "sort -o A B", "touch A", "touch -d @N A", "touch -r A B",
	"mkdir -p A", "mkdir -p A && echo N > A/a && echo N > A/b", "mkfifo A.pipe", "rm A", "rm -rf A", "rmdir A", "find A -type f -delete",
	"mv A B", "mv -T A B", "mv -T A t && mv -T B A && mv -T t B", "mv A /tmp/N", "ln -s A B", "ln -sfn ../A B", "ln A B", "ln A B && echo N >> B",
	"chmod 600 A", "chmod 555 A", "chmod 0 A", "chmod -R u+rwX A", "chmod u+s,g+w A", "(cd A && echo N > ./../a && rm -f b)",
	`perl -e 'open(F, "+<", $ARGV[0]) && print(F N) && chmod(0640, *F)' A`, `perl -i -pe 's/\d/N/' A`, `sh -c 'exec 3>>"$0"; rm "$0"' A`,
	"echo N > $'odd\\xff\\n%41 name'", "rm odd*", "git init -q d", "git -C d add -A", "git -C d commit -qm N", "git -C d reset -q --hard", "git -C d clean -qfd",
}

func randomScript(r *rand.Rand, length int) string {
	path := func() string {
		return []string{"", "", "d/", "d/", "e/", "d/e/", "link/"}[r.IntN(7)] + []string{"a", "b", "c", "a", "b", "e"}[r.IntN(6)]
	}
	var script strings.Builder
	for range length {
		line := fileOperations[r.IntN(len(fileOperations))]
		for _, word := range []string{"A", "B"} {
			line = strings.NewReplacer("$ARGV", "$ARGV", "-A", "-A", word, path()).Replace(line)
		}
		fmt.Fprintln(&script, strings.ReplaceAll(line, "N", strconv.Itoa(1+r.IntN(999))))
	}
	return "{\n" + script.String() + "} >/dev/null 2>&1; true"
}

// Set UA_UNDO_SEEDS for a longer search.
func TestUndoGivesBackRandomTrees(t *testing.T) {
	testenv.Need(t, "git", "perl", "tar", "gzip")
	seeds, _ := strconv.Atoi(os.Getenv("UA_UNDO_SEEDS"))
	for seed := range max(seeds, 12) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			m, r := newMachine(t, "UA_ALLOW=write,destructive"), rand.New(rand.NewPCG(uint64(seed), 0))
			defer m.outside("chmod -R u+rwX .")
			if seed%3 == 2 {
				m.moveData()
			}
			m.outside("mkdir -p d/e e && for f in a b d/a d/b d/e/a e/b; do seq 1 20 > $f; done; ln d/a e/c; ln -s d link")
			pictures, scripts := []string{m.picture()}, ""
			checkpoint := strings.TrimSpace(m.mustRun("checkpoint", "create").stdout)
			for range 4 {
				script := randomScript(r, 14)
				scripts += script + "\n"
				if m.mustRun("sh", "-c", script); m.standingCalls() == len(pictures) {
					pictures = append(pictures, m.picture())
				}
				m.mustShow(pictures[len(pictures)-1], "a call that is said to have changed nothing")
			}
			t.Log(scripts)
			last := len(pictures) - 1
			for i := last - 1; i >= 0; i-- {
				m.mustRun("undo")
				m.mustShow(pictures[i], fmt.Sprint("undo to ", i))
			}
			for i := 1; i <= last; i++ {
				m.mustRun("redo")
				m.mustShow(pictures[i], fmt.Sprint("redo to ", i))
			}
			m.mustRun("undo", strconv.Itoa(last))
			m.mustShow(pictures[0], "undoing all")
			m.mustRun("redo")
			m.mustShow(pictures[last], "redoing all")
			m.mustRun("checkpoint", "rollback", checkpoint)
			m.mustShow(pictures[0], "the rollback")
			m.mustRun("undo")
			m.mustShow(pictures[last], "undoing the rollback")
		})
	}
}

// killAfter kills ua when wait returns, and with all set also the processes that it has left to clean up.
func (m *machine) killAfter(wait func(), all bool, args ...string) {
	cmd := m.command("ua", args...)
	must(m.t, cmd.Start())
	wait()
	var pids []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cmd.Process.Pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
	}
	var children []*os.Process
	for _, pid := range pids {
		if child, err := os.FindProcess(pid); err == nil {
			children = append(children, child)
		}
	}
	_ = cmd.Process.Kill()
	m.wait(cmd)
	for _, child := range children {
		if all {
			_ = child.Kill()
		}
		// The jail ends a moment after ua.
		for state := "R"; child.Signal(syscall.Signal(0)) == nil && state != "" && !strings.Contains(state, ") Z "); time.Sleep(time.Millisecond) {
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child.Pid))
			state = string(text)
		}
		_ = child.Release()
	}
}

func TestUndoLosesNothingToKills(t *testing.T) {
	const (
		kills  = 50 // of each kind, with the store on each kind of file system
		script = `as-write sh -c 'rm -r a; mv b moved; for f in moved/* c/*; do echo more >> $f; done; chmod 500 c; cp -r moved a; ln -s c b'`
	)
	for _, apart := range []bool{false, true} {
		t.Run(fmt.Sprint("apart=", apart), func(t *testing.T) {
			m, r := newMachine(t, "UA_ALLOW=write,destructive"), rand.New(rand.NewPCG(1, 2))
			defer m.outside("chmod -R u+rwX .")
			if apart {
				m.moveData()
			}
			for i := range 90 {
				m.write(fmt.Sprintf("%c/%d", 'a'+i%3, i), strings.Repeat(strconv.Itoa(i), 2000))
			}
			timed := func(args ...string) time.Duration {
				began := time.Now()
				m.mustRun(args...)
				return time.Since(began)
			}
			within := func(limit time.Duration) func() { return func() { time.Sleep(time.Duration(r.Int64N(int64(limit)))) } }
			before, halfway := m.picture(), 0
			saving, restoring := timed("sh", "-c", script), timed("undo")
			for i := range kills {
				m.mustRun("sh", "-c", script)
				after, moment := m.picture(), within(restoring)
				if i%2 == 0 { // the workspace changes in a small part of that time
					moment = func() {
						for deadline := time.Now().Add(10 * restoring); time.Now().Before(deadline); time.Sleep(50 * time.Microsecond) {
							if _, err := os.Lstat(m.ws + "/moved/88"); err != nil {
								break
							}
						}
						within(restoring / 16)()
					}
				}
				m.killAfter(moment, false, "undo")
				if !slices.Contains([]string{before, after}, m.picture()) {
					halfway++
				}
				if m.mustRun("sh", "-c", "true"); m.picture() != before { // the next run recovers
					m.mustShow(after, "a kill before the undo began")
					m.mustRun("undo")
				}
				m.mustShow(before, "a killed undo")

				m.killAfter(within(saving), i%2 == 0, "sh", "-c", script)
				if m.standingCalls() > 0 {
					m.mustRun("undo")
				}
				m.mustShow(before, "undoing a killed call")
			}
			if t.Log(halfway, "restores were killed half-way"); halfway == 0 {
				t.Error("no kill came in the middle of a restore")
			}
		})
	}
}

func TestUndoableWritesAreOfferedOnce(t *testing.T) {
	const offer = "yes, and from now on"
	ask := func(m *machine, script string, talk ...exchange) {
		user, cmd := m.atTerminal("ua", "sh", "-c", script)
		for _, e := range talk {
			user.Expect(e.expect)
			user.Type(e.keys)
		}
		m.wait(cmd)
	}
	t.Run("taken", func(t *testing.T) {
		m := newMachine(t)
		m.write("../shared/file", "")
		ask(m, "mkdir a", exchange{offer, ""}, exchange{"Run? ", "u"})
		m.mustRun("sh", "-c", "mkdir b && echo x > b/new")
		equal(t, "files", m.files(), "a b")
		for _, args := range [][]string{{"-c", "rm -r b"}, {"-c", "echo x > CLAUDE.md"}, {"--write", "../shared", "-c", "mkdir ../shared/c"}} {
			equal(t, fmt.Sprint(args), m.run(m.command("ua", append([]string{"sh"}, args...)...)).status, 126)
		}
		equal(t, "without undo", m.run(m.command("sh", "-c", "UA_UNDO=off ua sh -c 'mkdir c'")).status, 126)
		m.mustRun("allow", "--revoke", "class", "undoable")
		equal(t, "revoked", m.run(m.command("ua", "sh", "-c", "mkdir c")).status, 126)
	})
	t.Run("passed over", func(t *testing.T) {
		m := newMachine(t)
		ask(m, "mkdir a", exchange{offer, ""}, exchange{"Run? ", "y"})
		ask(m, "mkdir b", exchange{"Run? ", "un"})
		equal(t, "files", m.files(), "a")
	})
	t.Run("what cannot be saved", func(t *testing.T) {
		m := newMachine(t)
		m.outside("mkdir d && truncate -s 101M d/big")
		ask(m, "rm -r d", exchange{"cannot be undone", ""}, exchange{"Run? ", "n"})
		equal(t, "files", m.files(), "d")
	})
}
