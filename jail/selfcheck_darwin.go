package jail

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/datafile"
	"github.com/unixagent/ua/jail/internal/seatbelt"
)

// checkSeatbelt proves that a profile holds, once for each binary and build of macOS.
// The pass lies in the state's own directory, which no command can write.
func checkSeatbelt(self, state string) error {
	var st unix.Stat_t
	build, err := unix.Sysctl("kern.osversion")
	if err == nil {
		err = unix.Stat(self, &st)
	}
	pass := filepath.Join(state, "seatbelt-pass")
	subject := fmt.Sprintln(build, self, st.Ino, st.Size, st.Ctim.Nano())
	if passed, _ := os.ReadFile(pass); err == nil && string(passed) == subject {
		return nil
	}
	if err == nil {
		err = trySeatbelt(self)
	}
	if err != nil {
		return fmt.Errorf("refusing to run without a jail: %w.\nua needs macOS 13 or later, and cannot start inside another sandbox. sandbox.lima_instance runs it in a Linux VM instead", err)
	}
	_ = datafile.Replace(pass, []byte(subject)) // or it is checked again
	return nil
}

func trySeatbelt(self string) error {
	door, err := seatbelt.OpenDoor() // so that a rule for one port is seen not to open another
	if err != nil {
		return err
	}
	defer door.Close()
	profile, err := seatbelt.Build(seatbelt.Rules{
		Readable: []string{self, "/usr", "/System", "/var/db/dyld", "/Library/Apple"}, Devices: []string{os.DevNull, "/dev/urandom"},
		ProxyPort: uint16(door.Port()), MachServices: seatbelt.DefaultMachServices(),
	})
	if err != nil {
		return err
	}
	return seatbelt.Check(profile, os.TempDir(), func(p *seatbelt.Profile, args []string) ([]byte, error) {
		argv := append([]string{self, KeeperName}, args...)
		if p != nil {
			argv = p.Command(argv...)
		}
		return output(Command{Args: argv, Dir: "/"})
	})
}

// Probe runs a program under a profile that writes nothing and has no network.
func (j *Jail) Probe(c Command) ([]byte, error) {
	if c.Args = append([]string{c.Path}, c.Args[1:]...); j.mode != Off {
		r := j.rules
		r.Readable = append(append([]string{}, r.Readable...), r.Writable...)
		r.Writable, r.Devices, r.Terminal, r.ProxyPort = nil, []string{os.DevNull, "/dev/urandom"}, "", 0
		profile, err := seatbelt.Build(r)
		if err != nil {
			return nil, err
		}
		c.Args, c.Env = profile.Command(c.Args...), j.planned().withGitCopies(c.Env)
	}
	return output(c)
}

// output runs Args for a bounded time, and returns the beginning of what they print.
func output(c Command) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	var out, complaint capped
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, append([]string{}, c.Env...), &out, &complaint
	cmd.WaitDelay, cmd.SysProcAttr = time.Second, &unix.SysProcAttr{Setsid: true}
	if err := cmd.Run(); err != nil {
		return out, fmt.Errorf("%w: %.500s", err, []byte(complaint))
	}
	return out, nil
}

type capped []byte

func (c *capped) Write(p []byte) (int, error) {
	*c = append(*c, p[:min(len(p), 1<<20-len(*c))]...)
	return len(p), nil
}
