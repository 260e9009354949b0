package jail

// ABIVariable has no effect here.
const ABIVariable = "UA_LANDLOCK_ABI"

const realTmp = "/private/tmp"

// Layers are the kernel mechanisms that a jail uses. Those of Linux are never set.
type Layers struct {
	Namespaces, Seccomp, Deaf bool
	Landlock                  int
	Proxy                     bool
	seatbelt                  bool
}

func (l Layers) Seatbelt() bool  { return l.seatbelt }
func (l Layers) Confines() bool  { return l.seatbelt }
func (Layers) Listens() bool     { return false }
func (Layers) OnHost() bool      { return false }
func (Layers) WeakerFor() string { return "macOS holds all commands to one Seatbelt profile" }

func (l Layers) Weaker() (lost []string, remedy string) {
	if !l.seatbelt {
		return nil, ""
	}
	return []string{
		"unless a whole script only reads, each of its commands can write the workspace and git's directory",
		"no approval opens a protected file or a secret, and `ua allow` shows a path only to the next jail",
		"a command's network goes by a password in its proxy variables, which a command beside it may learn, as it may a token",
		"commands cannot listen on a port, and reach nothing but the proxy",
		"the programs that a command starts are neither logged nor checked, nor are their signals, and what the kernel refuses is not logged",
		"there is no undo of single commands, no limit on memory, processes or CPU, no `ua run`, no file rule and no jail that lasts between calls",
		"a process that detaches itself can outlive the jail, still under its profile",
	}, "For the whole jail, run ua in a Lima VM: set sandbox.lima_instance."
}

func OnWSL() bool             { return false }
func probeWSL() (*wsl, error) { return nil, nil }
