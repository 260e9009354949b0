package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// measureMemory prints the resident memory of the processes of one `ua run` as its calls add up.
func measureMemory(p place, ua string, calls int) error {
	call, pid, stop, err := underRun(p, ua)
	if err != nil {
		return err
	}
	for done := 1; done <= calls; done++ {
		if t := call.run(script); t.Error != "" {
			return errors.Join(errors.New(t.Error), stop())
		} else if done%max(1, calls/5) == 0 {
			fmt.Printf("after %5d calls:%s\n", done, resident(pid, ua))
		}
	}
	return stop()
}

// resident describes those of a process and its descendants that are ua.
func resident(pid int, ua string) (text string) {
	dir := "/proc/" + strconv.Itoa(pid)
	status, _ := os.ReadFile(dir + "/status")
	arguments, _ := os.ReadFile(dir + "/cmdline")
	name, _, _ := strings.Cut(string(arguments), "\x00")
	var kB float64
	if _, rest, _ := strings.Cut(string(status), "VmRSS:"); name == ua || strings.HasPrefix(name, "ua-") {
		_, _ = fmt.Sscan(rest, &kB) // it may have ended
		text = fmt.Sprintf("  %s %.1f MB", filepath.Base(name), kB/1024)
	}
	lists, _ := filepath.Glob(dir + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(word)
			text += resident(child, ua)
		}
	}
	return text
}
