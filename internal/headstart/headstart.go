// Package headstart starts ua's other processes sooner than main could. It imports nothing
// that needs package unicode, so that Go initialises it ahead of most others.
package headstart

// The first arguments of a jail's keeper and worker, and of the supervisor that bare calls share.
const (
	KeeperName = "ua-keeper"
	WorkerName = "ua-worker"
	DaemonName = "ua-supervisor"
)

// Detach, as a daemon's last argument, has it start itself anew without that and exit.
// Tools kill a call with all its descendants, and the daemon serves other calls too.
const Detach = "detach"
