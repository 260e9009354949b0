// Package seatbelt writes the profile under which macOS's sandbox-exec runs a
// program, and checks that the kernel holds to one. What a profile does not
// allow is denied. Paths are parameters, so none can be read as a rule.
package seatbelt

import (
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// Rules say what a program and its descendants may do. Every path is absolute, and need not exist.
type Rules struct {
	// Readable and Writable are trees or files.
	Readable, Writable []string
	// Hidden and ReadOnly outrank those. The directories and links on the way cannot be
	// renamed, and the first that is missing cannot be made.
	Hidden, ReadOnly []string
	// Fixed directories cannot be renamed, removed or replaced. Nor can the top of a writable tree.
	Fixed   []string
	Devices []string
	// Terminal is the pty, if any. It must be the program's controlling terminal, which /dev/tty opens.
	Terminal string
	// ProxyPort is the one TCP port of the loopback that can be reached, or 0.
	ProxyPort    uint16
	Sockets      []string
	MachServices []string
}

// Profile is Rules as sandbox-exec takes them.
type Profile struct {
	text  string
	paths []string
}

// Command returns the arguments, from the program's path on, that run argv under the profile.
func (p *Profile) Command(argv ...string) []string {
	command := []string{"/usr/bin/sandbox-exec", "-p", p.text}
	for i, path := range p.paths {
		command = append(command, "-D", fmt.Sprintf("P%d=%s", i, path))
	}
	return slices.Concat(command, []string{"--"}, argv)
}

//go:embed base.sb
var base string

// A rule for one operation can outrank a later one for its whole family, so a
// denial names every operation that any allowance does.
const (
	looking = "file-read-metadata file-test-existence"
	reading = "file-read* file-read-data " + looking + " file-map-executable file-clone process-exec"
	writing = "file-write* file-write-data file-write-create file-write-unlink file-link"
	moving  = "file-write-create file-write-unlink"
	driving = "file-read* file-write-data file-ioctl"
)

// Build looks the paths up, so a profile holds for the files as they are now.
func Build(r Rules) (*Profile, error) { return build(r, locate) }

func build(r Rules, locate func(string) (place, error)) (*Profile, error) {
	if err := CheckMachServices(r.MachServices); err != nil {
		return nil, err
	}
	b := &builder{locate: locate, numbers: map[string]int{}}
	b.text.WriteString(base)
	readable, writable, devices, sockets := b.find(r.Readable), b.find(r.Writable), b.find(r.Devices), b.find(r.Sockets)
	hidden, readOnly := b.find(r.Hidden), b.find(r.ReadOnly)
	if r.Terminal != "" {
		devices = append(devices, b.find([]string{r.Terminal, "/dev/tty"})...)
	}

	b.rule("allow "+looking, b.each("(literal %s)", above(slices.Concat(readable, writable, devices, sockets))))
	b.rule("allow "+reading, b.each("(subpath %s)", paths(slices.Concat(readable, writable))))
	b.rule("allow "+writing, b.each("(subpath %s)", paths(writable)))
	b.rule("allow "+looking+" file-read-data "+driving, b.each("(literal %s)", paths(devices)))
	b.rule("allow "+looking, b.each("(literal %s)", paths(sockets)))
	b.rule("allow network-outbound", b.each("(remote unix-socket (path-literal %s))", paths(sockets)))
	if r.ProxyPort != 0 {
		b.rule("allow network-outbound", []string{fmt.Sprintf(`(remote tcp "localhost:%d")`, r.ProxyPort)})
	}
	var services []string
	for _, name := range r.MachServices {
		services = append(services, `(global-name "`+name+`")`)
	}
	b.rule("allow mach-lookup", services)

	// The last rule that matches decides.
	guarded, fixed := slices.Concat(hidden, readOnly), slices.Concat(writable, b.find(r.Fixed))
	outside := func(path string) bool { return !fspath.WithinAny(path, paths(writable)) }
	b.rule("deny "+moving, b.each("(literal %s)", slices.DeleteFunc(append(paths(fixed), above(slices.Concat(fixed, guarded))...), outside)))
	b.rule("deny "+writing, b.each("(subpath %s)", paths(guarded)))
	var missing []string
	for _, p := range guarded {
		if p.missing != "" && !outside(p.found) {
			missing = append(missing, b.anySpelling(p))
		}
	}
	b.rule("deny "+writing, missing)
	b.rule("deny "+reading, b.each("(subpath %s)", paths(hidden)))
	b.rule("deny "+reading+" "+writing, []string{`(subpath "` + dataVolume + `")`})
	b.text.WriteString(last)
	if b.err != nil {
		return nil, b.err
	}
	return &Profile{b.text.String(), b.paths}, nil
}

// last denies what would get around the rules for paths, and TIOCSTI.
const last = `
; A clone of a directory would hold what is hidden in it.
(deny file-clone (vnode-type DIRECTORY))
; A flag or an ACL could keep ua from putting a file back.
(deny file-write-flags file-write-acl)
; F_MAKECOMPRESSED and F_TRANSFEREXTENTS write through a descriptor that is open for reading.
(deny system-fcntl (fcntl-command 80 110))
; TIOCSTI, by a number because older systems lack the name.
(deny file-ioctl (ioctl-command 2147578994))
`

type builder struct {
	locate  func(string) (place, error)
	text    strings.Builder
	paths   []string
	numbers map[string]int
	err     error
}

func (b *builder) find(paths []string) (places []place) {
	for _, path := range paths {
		p, err := place{}, errors.New("it is not an absolute path")
		if filepath.IsAbs(path) && !strings.Contains(path, "\x00") {
			p, err = b.locate(path)
		}
		if err == nil && fspath.Within(p.path(), dataVolume) {
			err = errors.New("it is known only by a name under " + dataVolume)
		}
		if err != nil {
			b.err = errors.Join(b.err, fmt.Errorf("no sandbox rule can name %q: %w", path, err))
			continue
		}
		places = append(places, p)
	}
	return places
}

func (b *builder) parameter(path string) string {
	if _, known := b.numbers[path]; !known {
		b.numbers[path], b.paths = len(b.paths), append(b.paths, path)
	}
	return fmt.Sprintf(`(param "P%d")`, b.numbers[path])
}

func (b *builder) each(filter string, paths []string) (filters []string) {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		filters = append(filters, fmt.Sprintf(filter, b.parameter(path)))
	}
	return filters
}

// rule writes nothing for no filters, since a rule without any matches everything.
func (b *builder) rule(head string, filters []string) {
	if len(filters) > 0 {
		fmt.Fprintf(&b.text, "\n(%s\n  %s)\n", head, strings.Join(filters, "\n  "))
	}
}

// anySpelling matches the first missing name of a path. Most volumes ignore case,
// so claude.md would pass for CLAUDE.md. A name that is not plain is matched as it is.
func (b *builder) anySpelling(p place) string {
	name, _, _ := strings.Cut(p.missing, "/")
	pattern := "^" + strings.Repeat("/[^/]+", strings.Count(strings.TrimSuffix(p.found, "/"), "/")) + "/"
	for _, c := range strings.Split(name, "") {
		switch {
		case !isPlain(c):
			return "(subpath " + b.parameter(filepath.Join(p.found, name)) + ")"
		case c == ".":
			pattern += "[.]"
		case strings.ToLower(c) != strings.ToUpper(c):
			pattern += "[" + strings.ToLower(c) + strings.ToUpper(c) + "]"
		default:
			pattern += c
		}
	}
	return fmt.Sprintf(`(require-all (subpath %s) (regex #"%s(/.*)?$"))`, b.parameter(p.found), pattern)
}

func isPlain(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") == ""
}
