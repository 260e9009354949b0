package terminal

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// With RELAY set, the test binary stands in for ua: it runs that script on a
// relayed pty, and reports how it ended.
func TestMain(m *testing.M) {
	if os.Args[0] == RestorerName {
		if Restore() != nil {
			os.Exit(1)
		}
		return
	}
	script, ok := os.LookupEnv("RELAY")
	if !ok {
		os.Exit(m.Run())
	}
	if err := relayScript(script); err != nil {
		fmt.Fprintln(os.Stderr, "failed:", err)
		os.Exit(1)
	}
}

func relayScript(script string) error {
	t := Open()
	if t == nil {
		return ErrLost
	}
	// The relay, and not the signal, has to pass a hang-up on.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGTSTP)
	r, err := t.Relay()
	if err != nil {
		return err
	}
	defer r.Close()
	if os.Getenv("RESTORER") != "" {
		if err := r.StartRestorer(); err != nil {
			return err
		}
	}
	streams := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	for i, f := range streams {
		if isTerminal(f) {
			streams[i] = r.Slave()
		}
	}
	p, err := os.StartProcess("/bin/sh", []string{"sh", "-c", script}, &os.ProcAttr{
		Files: streams,
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: unix.Stderr},
	})
	if err != nil {
		return err
	}
	r.Slave().Close()
	for {
		var status unix.WaitStatus
		if _, err := unix.Wait4(p.Pid, &status, unix.WUNTRACED, nil); transient(err) {
			continue
		} else if err != nil {
			return err
		}
		if !status.Stopped() {
			break
		}
		t.Suspend()
		if err := p.Signal(unix.SIGCONT); err != nil {
			return err
		}
	}
	r.Close()
	fmt.Fprintf(os.Stderr, "<done interrupted=%t>", r.Interrupted())
	return nil
}

func relayed(script string) *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "RELAY="+script)
	return cmd
}

// underShell runs a line of bash with job control, in which $UA relays script.
func underShell(line, script string) *exec.Cmd {
	cmd := exec.Command("bash", "-mc", line)
	cmd.Env = append(os.Environ(), "RELAY="+script, "UA="+os.Args[0])
	return cmd
}
