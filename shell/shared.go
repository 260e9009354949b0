package shell

import (
	"os"
	"os/signal"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/unixagent/ua/internal/wire"
)

// takeStreams puts a call's streams in the place of those that the worker of a
// shared jail has waited with.
func (s *shell) takeStreams(streams []*os.File) error {
	if err := s.cell.TakeStreams(streams); err != nil {
		return err
	}
	// Package os must look anew at whether they block. The old values stay, or
	// their finalizers would close the descriptors.
	s.standIns = []*os.File{os.Stdin, os.Stdout, os.Stderr}
	os.Stdin, os.Stdout, os.Stderr = os.NewFile(0, "/dev/stdin"), os.NewFile(1, "/dev/stdout"), os.NewFile(2, "/dev/stderr")
	return nil
}

// leaveJobs ends a call in a shared jail without waiting for its jobs.
func (s *shell) leaveJobs(report *wire.Request) *wire.Request {
	report.Spares = true
	report.Jobs = s.jobs.find(func(j *job) bool { return !j.ended() }) != nil
	if report.Jobs {
		// To its jobs this process is now only a subshell, which a signal ends.
		signal.Reset(slices.DeleteFunc([]os.Signal{unix.SIGTERM, unix.SIGHUP}, signal.Ignored)...)
		return report
	}
	endOutput()
	return report
}

// endOutput is for a caller that waits for the end of the output, and need not wait for ours.
func endOutput() {
	os.Stdout.Close()
	os.Stderr.Close()
}

// linger keeps a shared jail's worker for as long as its jobs run. With none, any worker
// still waits a moment: taking a process down would hold up the call's exit.
func (s *shell) linger(report wire.Request) {
	const moment = 3 * time.Millisecond
	switch {
	case report.Spares && report.Jobs:
		s.jobs.running.Wait()
	case report.Spares, report.Vacant && !s.nested:
		time.Sleep(moment)
	}
}

// warmUp runs a script that asks nothing in a shell of its own, so that a
// waiting worker has the interpreter's pages mapped before its call comes.
func warmUp() {
	s := &shell{traps: newTraps()}
	if s.start(wire.Setup{Dir: "/"}) == nil {
		_, _ = s.run(newScript(wire.Order{}), func(f *frame) error { return f.runWhole(s.setup, `a=b; : "$a" && true`) })
	}
}
