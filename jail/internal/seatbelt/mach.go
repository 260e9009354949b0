package seatbelt

import (
	"fmt"
	"strings"
)

// DefaultMachServices are those that compilers and package managers use.
func DefaultMachServices() []string {
	return []string{
		"com.apple.bsd.dirhelper",                    // the user's temporary directory
		"com.apple.logd",                             // os_log
		"com.apple.system.logger",                    // syslog
		"com.apple.system.notification_center",       // changes of the time zone
		"com.apple.system.opendirectoryd.libinfo",    // names of users and groups
		"com.apple.system.opendirectoryd.membership", // who is in a group
	}
}

// refused goes by parts of names, since each of these has many services.
var refused = []struct{ parts, why string }{
	{"pasteboard pboard clipboard", "the pasteboard holds what you copy, passwords included"},
	{"appleevent .ae. systemevents", "Apple events make other applications run commands outside the sandbox"},
	{"accessib universalaccess axserver .ax.", "accessibility reads and operates every window"},
	{"launchservices .lsd. coreservicesd runningboard", "launch services start programs outside the sandbox"},
	{"windowserver windowmanager skylight", "the window server shows the screen and takes keys"},
}

// CheckMachServices refuses a name that is a way out of the sandbox, or that is not one service's.
func CheckMachServices(names []string) error {
	for _, name := range names {
		if !isPlain(name) {
			return fmt.Errorf("the Mach service %q is not allowed: give a whole name of letters, digits, dots, - and _, since a wildcard could take in a way out of the sandbox", name)
		}
		for _, r := range refused {
			for part := range strings.FieldsSeq(r.parts) {
				if strings.Contains("."+strings.ToLower(name)+".", part) {
					return fmt.Errorf("the Mach service %q is not allowed: %s", name, r.why)
				}
			}
		}
	}
	return nil
}
