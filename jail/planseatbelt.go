package jail

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/unixagent/ua/internal/fspath"
	"github.com/unixagent/ua/jail/internal/seatbelt"
)

// macPrograms are read-only on macOS. Homebrew and MacPorts lie in the systemDirs.
var macPrograms = []string{
	"/System", "/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Perl", "/Library/Python", "/Library/Ruby",
	"/Applications/Xcode.app", "$DEVELOPER_DIR", "/var/db/xcode_select_link", "/Library/Preferences/com.apple.dt.Xcode.plist",
	"/var/select", "/var/db/timezone", "/var/db/dyld", "$HOMEBREW_PREFIX", "~/Library/Python", "~/Library/Java",
}

// macSecrets are hidden, and macHomeSecrets likewise in the home's Library.
var (
	macSecrets     = []string{"/Library/Keychains", "/etc/master.passwd", "/var/db/dslocal", "/opt/homebrew/var", "/usr/local/var"}
	macHomeSecrets = []string{
		"Keychains", "Cookies", "HTTPStorages", "Safari", "Mail", "Messages", "Accounts", "Containers", "Group Containers", "Mobile Documents", "CloudStorage",
		"Application Support/Google", "Application Support/Chromium", "Application Support/BraveSoftware", "Application Support/Microsoft Edge",
		"Application Support/Firefox", "Application Support/1Password", "Application Support/Claude", "Application Support/com.apple.TCC",
		"Application Support/pypoetry/auth.toml", "Application Support/sops",
	}
)

// forMac adds macOS's tables to a Spec.
func forMac(spec Spec) Spec {
	library := filepath.Join(spec.Home, "Library")
	spec.unmounted = true
	spec.Programs, spec.Denied = slices.Concat(macPrograms, spec.Programs), slices.Concat(macSecrets, spec.Denied)
	for _, name := range macHomeSecrets {
		spec.Denied = append(spec.Denied, filepath.Join(library, name))
	}
	if spec.Workspace == (resolver{}).resolve(spec.Home).path { // it is no project, though its name has no dot
		spec.Denied = append(spec.Denied, library)
	}
	spec.Protected = append(slices.Clip(spec.Protected), filepath.Join(library, "LaunchAgents"))
	return spec
}

// seatbeltRules turns a layout without mounts into one profile, for the widest grant that its commands may get.
func (p *planner) seatbeltRules(protected []string) (seatbelt.Rules, error) {
	r := seatbelt.Rules{Terminal: p.spec.Terminal, MachServices: append(seatbelt.DefaultMachServices(), p.spec.MachServices...)}
	access := Write
	if p.spec.OnlyReads {
		access = Read
	}
	// Also what seems not to be shown, since it may be under another spelling.
	hidden := slices.Concat(p.hidden, slices.Collect(maps.Keys(p.secrets)))
	var kept []string
	for path, e := range p.layout {
		switch {
		case e.Kind == bind && path == "/":
			r.Readable = append(r.Readable, slices.DeleteFunc(besides("/", []string{"/dev"}), func(top string) bool { return p.lstat(top).target != "" })...)
		case e.Kind == bind && e.Writer <= access:
			r.Writable = append(r.Writable, path)
		case e.Kind == bind:
			r.Readable, kept = append(r.Readable, path), append(kept, path)
		case e.Kind == pin && e.Writer == never:
			kept = append(kept, path)
		case e.Kind == device && e.Writer <= access:
			r.Devices = append(r.Devices, path)
		case e.Kind == mask:
			hidden = append(hidden, path)
		case e.Kind == memory && path != "/" && p.underWritable(path):
			return r, fmt.Errorf("refusing to run: on macOS the jail cannot hide %s inside a writable directory", path)
		}
	}
	for _, path := range kept {
		if fspath.WithinAny(filepath.Dir(path), r.Writable) {
			r.ReadOnly = append(r.ReadOnly, path)
		}
	}
	r.ReadOnly = slices.Concat(r.ReadOnly, protected, p.spec.OwnFiles)
	for _, project := range p.projects {
		if git := filepath.Join(project, ".git"); p.resolve(git).dir {
			r.Fixed = append(r.Fixed, git)
		} else {
			r.ReadOnly = append(r.ReadOnly, git)
		}
	}
	// A denial outranks every allowance, so it has to go around the jail's own directories.
	state := p.resolve(p.spec.State).path
	own := slices.DeleteFunc(slices.Concat(r.Readable, r.Writable), func(path string) bool { return !fspath.Within(path, state) })
	for _, path := range hidden {
		switch {
		case !fspath.Within(state, path):
			r.Hidden = append(r.Hidden, path)
		case p.underWritable(path):
			return r, fmt.Errorf("refusing to run: on macOS the jail cannot hide %s inside a writable directory; move it with XDG_DATA_HOME", path)
		case fspath.WithinAny(path, r.Readable):
			if _, err := os.ReadDir(path); err != nil {
				return r, err
			}
			r.Hidden = append(r.Hidden, besides(path, own)...)
		}
	}
	return r, nil
}
