package seatbelt

import (
	"bytes"
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func unconfined(_ *Profile, args []string) ([]byte, error) {
	var out bytes.Buffer
	err := Probe(args, &out)
	return out.Bytes(), err
}

func says(output string) Runner {
	return func(*Profile, []string) ([]byte, error) { return []byte(output), nil }
}

func TestCheck(t *testing.T) {
	holds := says(`["denied","denied","denied"]`)
	fails := func(*Profile, []string) ([]byte, error) { return nil, errors.New("exit status 65") }
	writesAnyway := func(p *Profile, args []string) ([]byte, error) {
		_, _ = unconfined(p, args)
		return holds(p, args)
	}
	for name, c := range map[string]struct {
		control, confined Runner
		want              string
	}{
		"holds":           {unconfined, holds, ""},
		"no sandbox":      {unconfined, unconfined, "forbidden read\nthe sandbox did not stop a forbidden write\nthe sandbox did not stop a forbidden connection"},
		"open network":    {unconfined, says(`["denied","denied","done"]`), "did not stop a forbidden connection"},
		"another failure": {unconfined, says(`["timeout","denied","denied"]`), "read failed, but not by the sandbox (timeout)"},
		"false report":    {unconfined, writesAnyway, "did not stop a forbidden write"},
		"short report":    {unconfined, says(`["denied"]`), "write failed, but not by the sandbox"},
		"silence":         {unconfined, says(""), "does not run in it"},
		"bad profile":     {unconfined, fails, "does not run in it: exit status 65"},
		"no control":      {fails, holds, "does not run outside it"},
		"denied control":  {holds, holds, "the read does not work even outside it"},
		"idle control":    {says(`["done","done","done"]`), holds, "the write does not work even outside it"},
	} {
		dir := t.TempDir()
		err := Check(&Profile{}, dir, func(p *Profile, args []string) ([]byte, error) {
			if p == nil {
				return c.control(p, args)
			}
			return c.confined(p, args)
		})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%s: left %v", name, left)
		}
	}
}

func TestOnlyARefusalCountsAsDenied(t *testing.T) {
	for errno, want := range map[syscall.Errno]bool{syscall.EPERM: true, syscall.ECONNREFUSED: false, syscall.ENOENT: false} {
		if got := outcome(&net.OpError{Err: os.NewSyscallError("connect", errno)}); (got == denied) != want {
			t.Errorf("%v: %s", errno, got)
		}
	}
}
