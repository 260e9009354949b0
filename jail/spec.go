// Package jail is what the kernel enforces: namespaces, mounts, Landlock and
// seccomp. It knows grants, not classes. It trusts the kernel and the Spec,
// and nothing that a jail could have written: no link in a writable place is
// followed to decide what the next jail shows.
package jail

import "github.com/unixagent/ua/internal/filerule"

// Mode says what happens when the kernel cannot give the whole jail.
type Mode string

// The modes. All but the first are named as in the config.
const (
	Whole      Mode = "whole"      // refuse to run
	Strict     Mode = "strict"     // do without namespaces or a listener, and else refuse
	Permissive Mode = "permissive" // use what there is
	Off        Mode = "off"        // confine nothing
)

// Access is how much a command may write. Every level includes those below.
type Access uint8

// The levels of access.
const (
	Read  Access = iota // scratch, /tmp and /dev/shm
	Build               // and the workspace and caches, less git's directory
	Write               // and git's directory
	never               // marks what no grant writes
)

// Grant is what one command or redirection runs under.
type Grant struct {
	Access Access
	// Files are the protected paths that an approval named.
	Files []string
	// Secrets are those of the workspace that it may read.
	Secrets []string
}

// Spec says what a jail shows. Its paths are absolute.
type Spec struct {
	// Workspace has its links resolved, and is empty for none. If it is the
	// home, only the directories in it are shown, each as a workspace.
	Workspace string
	Home      string
	Dir       string   // where the shell starts; made empty if the jail does not show it
	Env       []string // the user's, for PATH and the toolchains that it names

	Writable []string
	Readable []string
	Programs []string // read-only where they exist, like the toolchains
	Denied   []string // hidden, beside the built-in ones; may be globs
	Secrets  []string // files in the workspace: hidden, though their directories can move
	Devices  []string
	Allowed  Allowed
	GitDir   string   // the workspace's, if it may lie outside
	Hooks    []string // its hooks, which may lead outside too

	Files filerule.Policy
	FUSE  FUSE

	Projects  []string // hold protected paths, as the workspace does
	Protected []string // beside the built-in ones

	OwnDirs  []string // ua's config and data: hidden, and made first if a jail could make them
	OwnFiles []string // config files: never writable
	State    string   // holds this workspace's /tmp, scratch and caches

	// ProxyPort is where on its loopback commands find the proxy, or 0 for no way out.
	ProxyPort int

	// MachServices are those that macOS lets commands use, beside the built-in ones.
	MachServices []string

	Limits Limits

	SharedTmp bool   // show the host's /tmp
	OwnTmp    bool   // never show it, even where the jail can have no /tmp of its own
	OnlyReads bool   // no command will write the downloads, which saves time
	Host      bool   // show the whole machine, read-only
	Trace     bool   // tell the Watcher of every path
	Terminal  string // the path of the jail's pty, if it has one

	caches    *caches
	unmounted bool  // the jail has no mount namespace
	lasting   bool  // the jail serves many calls
	tool      *Tool // the jail is for an agent tool itself
}

// FUSE says whether the workspace may be served through FUSE, for the Files that mounts cannot hold.
type FUSE struct {
	Enabled bool
	// EnableCommand runs on the host if the device is not there, and MarkerFile is or is unset.
	EnableCommand []string
	MarkerFile    string
	Config        string // the file that sets these, for a remedy
}

// Allowed are the paths that can change while a jail runs. They have no links.
type Allowed struct{ Read, Write []string }

// Tool is what an agent tool's own jail has beyond that of its commands.
type Tool struct {
	State   []string          // directories that it may write, made if they are missing
	Private []string          // directories in State that are replaced by empty ones
	Fixed   []string          // never writable, whether or not they exist
	Shown   []string          // read-only
	Texts   map[string]string // read-only files, by path
	// Scraps lie in Fixed directories. It finds none of them, and may make them for this run.
	Scraps []string
	// Copied are files that it may replace if its watcher agrees. Of one that
	// does not lie in State it gets a copy.
	Copied []string
	// PlainShells has ua stand in for sh too.
	PlainShells bool

	lodging *lodging // is used if the jail has no mounts
}

// Command is the program of a tool's jail, or of a probe.
type Command struct {
	Path      string
	Args, Env []string
	Dir       string
}

// ToolShell is ua under the name bash, in a tool's jail. Locate tells where it is.
const ToolShell = "/run/ua/bin/bash"

// SettingsDir is where commands read the files that the supervisor writes in
// the State's directory of that name, and CacheDir is where they keep their caches.
const (
	SettingsDir = "/run/ua/settings"
	CacheDir    = cacheDir
)

// Where the jail shows ua's own directories.
const (
	scratchDir = "/run/ua/scratch"
	cacheDir   = "/run/ua/cache"
	hostTmpDir = "/run/ua/host-tmp"

	realShellDir  = "/run/ua/real"    // in a tool's jail, the shells that ua stands in for
	nowhereDir    = "/run/ua/nowhere" // empty, for a call from a directory that the jail does not have
	spareMaskDir  = "/run/ua/mask/dir"
	spareMaskFile = "/run/ua/mask/file"
)
