package jail

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	enableTime = 30 * time.Second
	// deviceTime is for udev, which makes the node after the module has loaded.
	deviceTime = 2 * time.Second
)

func tryDevice() error {
	fd, err := unix.Open(fuseDevice, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		unix.Close(fd)
	}
	return err
}

// awaitDevice makes sure that the user can open the FUSE device.
func (j *Jail) awaitDevice(f FUSE, u unheld) error {
	missing := tryDevice()
	if missing == nil {
		return nil
	}
	u.why += fmt.Sprintf(", so it needs FUSE, and %s cannot be opened (%v)", fuseDevice, missing)
	if len(f.EnableCommand) == 0 {
		return u.refusal("Load the fuse module and let your user open the device, set fuse.enable_command in %s, or change the rule.", f.Config)
	} else if _, err := os.Stat(f.MarkerFile); f.MarkerFile != "" && err != nil {
		return u.refusal("fuse.enable_command runs only once %s exists.", f.MarkerFile)
	} else if j.Exposes(f.EnableCommand[0]) {
		return u.refusal("fuse.enable_command names %s, which a jailed command could have changed: install it elsewhere.", f.EnableCommand[0])
	}
	ctx, cancel := context.WithTimeout(context.Background(), enableTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, f.EnableCommand[0], f.EnableCommand[1:]...)
	// The user's PATH may lead into the workspace.
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}, time.Second
	output, err := cmd.CombinedOutput()
	for deadline := time.Now().Add(deviceTime); tryDevice() != nil; time.Sleep(20 * time.Millisecond) {
		if err != nil {
			const enough = 500
			return u.refusal("fuse.enable_command in %s failed (%v): %s", f.Config, err, strings.TrimSpace(string(output[max(0, len(output)-enough):])))
		} else if time.Now().After(deadline) {
			return u.refusal("fuse.enable_command in %s ran, and did not change that.", f.Config)
		}
	}
	return nil
}
