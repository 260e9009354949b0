package lima

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// fakeLimactl quotes the words for a shell, as the real one does for ssh.
const fakeLimactl = `#!/bin/bash
[ "$1" = list ] && { printf %s "$LIST"; [ "$LIST" != fail ] || { echo broken >&2; exit 1; }; exit; }
cd "${3#--workdir=}" && shift 4
exec /bin/bash -c "$(printf '%q ' "$@")"
`

func fakeVM(t *testing.T) (bin, shared string) {
	bin, shared = t.TempDir(), t.TempDir()
	if err := errors.Join(os.WriteFile(bin+"/limactl", []byte(fakeLimactl), 0o700),
		os.WriteFile(bin+"/ua", []byte("#!/bin/sh\nprintf '%s\\0' \"$PWD\" \"$@\"\nexit 7\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	t.Setenv("HOME", shared)
	t.Setenv("LIST", `{"name":"off","status":"Stopped"}
{"name":"dev","status":"Running","config":{"mounts":[{"location":"~"},{"location":"/usr","mountPoint":"/mnt"}]}}`)
	return bin, shared
}

func TestArgumentsArriveExactly(t *testing.T) {
	_, shared := fakeVM(t)
	dir := shared + "/it's $a \"dir\"\n"
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	args := []string{"-c", "", "--", "A=b c", "=ls", "x", "~", "*", "'\"\\$(id)`id`\n\n", "é\xff"}
	for _, terminal := range []bool{false, true} {
		cmd, err := Command(t.Context(), "dev", args, dir, terminal)
		if err != nil {
			t.Fatal(err)
		}
		out, _ := cmd.CombinedOutput()
		if want := dir + "\x00" + strings.Join(args, "\x00") + "\x00"; string(out) != want || cmd.ProcessState.ExitCode() != 7 {
			t.Errorf("got %q and %v, want %q", out, cmd.ProcessState, want)
		}
		if !slices.Contains(cmd.Args, fmt.Sprint("--tty=", terminal)) {
			t.Errorf("terminal %v: %q", terminal, cmd.Args)
		}
	}
}

func TestRefusals(t *testing.T) {
	_, shared := fakeVM(t)
	refused := func(name, dir, want string) {
		t.Helper()
		if _, err := Command(t.Context(), name, nil, dir, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s in %s: got %v, want %q", name, dir, err, want)
		}
	}
	refused("off", shared, "limactl start off")
	refused("--help", shared, "there is no Lima VM")
	for _, dir := range []string{"/etc", "/usr", shared + "x", shared + "/..", "relative"} {
		refused("dev", dir, "limactl edit dev")
	}
	t.Setenv("LIST", "fail")
	refused("dev", shared, "broken")
	t.Setenv("LIST", "NAME STATUS")
	refused("dev", shared, "`limactl list` failed")
	t.Setenv("PATH", shared)
	refused("dev", shared, "install Lima")
}

func TestRefusalsInTheVM(t *testing.T) {
	bin, shared := fakeVM(t)
	if err := os.Remove(bin + "/ua"); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{shared + "/absent": "cannot enter", shared: "has no ua"} {
		cmd, err := Command(t.Context(), "dev", nil, dir, false)
		if err != nil {
			t.Fatal(err)
		}
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), want) || cmd.ProcessState.ExitCode() != 125 {
			t.Errorf("got %q and %v, want %q", out, cmd.ProcessState, want)
		}
	}
}
