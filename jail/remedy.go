package jail

import (
	_ "embed" // for the profile
	"fmt"
	"strings"
)

//go:embed ua.apparmor
var appArmorProfile string

// AppArmorProfile returns the profile that lets the ua at path make user
// namespaces.
func AppArmorProfile(path string) string {
	var quoted strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || strings.IndexByte(`"\*?[]{}^@`, b) >= 0 {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return strings.Replace(appArmorProfile, "/usr/bin/ua", quoted.String(), 1)
}

const lesserJail = `To run with less protection instead, set mode = "permissive" under [sandbox] in the config.`

const namespaceRemedy = `On Ubuntu 24.04 and later AppArmor blocks them. Install ua's profile, once:
    ua doctor --apparmor | sudo tee /etc/apparmor.d/ua
    sudo apparmor_parser -r /etc/apparmor.d/ua
Elsewhere, the sysctl user.max_user_namespaces must be above 0 (and
kernel.unprivileged_userns_clone 1, where it exists), and a container needs a
seccomp profile that allows them.`

const procRemedy = `The container masks parts of its /proc. Docker stops that with
--security-opt systempaths=unconfined, and Podman with --security-opt unmask=ALL.`

const listenerRemedy = `A process can have one such listener. Start ua outside the other sandbox, or turn off
the container's interception of system calls.`

const kernelRemedy = `ua needs Linux 5.19 or later with seccomp, and with landlock in the kernel's lsm= list.
` + lesserJail
