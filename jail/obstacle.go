package jail

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/unixagent/ua/internal/fspath"
)

// Rule is the reason for which a jail keeps a command from a path.
type Rule string

// The rules, by their names in the log.
const (
	WorkspaceSecret Rule = "workspace-secret"
	HiddenPath      Rule = "hidden-path" // a store of credentials, or a denied path
	NotShown        Rule = "not-shown"
	NoDevice        Rule = "no-device"
	ReadOnlyPath    Rule = "read-only-path"
	ProtectedFile   Rule = "protected-file"
	GitDirectory    Rule = "git-directory"
	ReadOnlyGrant   Rule = "read-only-grant"
	FileRule        Rule = "file-rule" // its Subject is the rule's file and line
)

// Obstacle is what stands between a command and a path.
type Obstacle struct {
	Rule Rule
	// Path is the one that was touched, with its links resolved.
	Path string
	// Subject is the one that the rule is about, which exists on the host.
	Subject string
}

// ReadObstacle tells whether the jail keeps the host's file at an absolute path from all commands.
func (j *Jail) ReadObstacle(path string) (_ Obstacle, found bool) {
	if !j.layers.Confines() {
		return Obstacle{}, false
	}
	p := j.planned()
	path, mode, exists := j.Files().Stat(path)
	if at := p.ruled.pointAt(path); at.level == unreadable {
		return Obstacle{FileRule, path, at.source}, true
	}
	if exists && mode.Perm() == 0 && slices.Contains(j.Secrets(), path) {
		return Obstacle{WorkspaceSecret, path, path}, true
	}
	base := p.base(path)
	if p.located[path] != "" && base.Kind == mask {
		return Obstacle{NotShown, path, path}, true
	} else if base.Kind == mask {
		return Obstacle{HiddenPath, path, base.Path}, true
	}
	if p.shows(path) || base.Kind != bind && base.Kind != memory || fspath.WithinAny(path, []string{"/run/ua", "/dev/shm"}) {
		return Obstacle{}, false
	}
	// The jail may have made a directory only to hold what it shows.
	if exists && (base.Writer != never || !mode.IsDir() || slices.Contains([]string{"/", "/dev", "/run", "/var"}, path)) {
		return Obstacle{}, false
	}
	host := resolver{}
	subject := host.resolve(host.nearest(path)).path
	if _, _, alsoHere := j.Files().Stat(host.nearest(path)); alsoHere && !exists {
		return Obstacle{}, false
	}
	if dir, hidden := p.hider(subject); hidden {
		return Obstacle{HiddenPath, path, dir}, true
	} else if strings.HasPrefix(subject, "/dev/") {
		return Obstacle{NoDevice, path, subject}, true
	}
	return Obstacle{NotShown, path, subject}, true
}

// WriteObstacle tells whether the jail keeps a grant from writing at an absolute path.
func (j *Jail) WriteObstacle(path string, g Grant) (_ Obstacle, found bool) {
	o, found := j.ReadObstacle(path)
	if found && o.Rule != NotShown || !j.layers.Confines() {
		return o, found
	}
	path, _, _ = j.Files().Stat(path)
	if at := j.planned().ruled.pointAt(path); at.level == unchangeable {
		return Obstacle{FileRule, path, at.source}, true
	}
	o = Obstacle{Path: path, Subject: resolver{}.nearest(path)}
	present, _ := j.ProtectedPaths()
	guarding := slices.IndexFunc(present, func(dir string) bool { return fspath.Within(path, dir) })
	inGit := slices.ContainsFunc(j.projects, func(project string) bool { return fspath.Within(path, project+"/.git") })
	switch base := j.planned().base(path); {
	case base.Writer == never && base.Kind != processes:
		o.Rule = ReadOnlyPath
	case base.Writer == Read && !found || base.Kind == processes:
		return o, false
	case found:
		o.Rule = NotShown
	case guarding >= 0 && !slices.Contains(g.Files, path):
		o.Rule, o.Subject = ProtectedFile, present[guarding]
	case g.Access == Read:
		o.Rule = ReadOnlyGrant
	case g.Access < Write && (inGit || base.Writer == Write), inGit && slices.Contains(j.projects, filepath.Dir(path)) && o.Subject == path:
		o.Rule = GitDirectory
	}
	return o, o.Rule != ""
}

// nearest returns a path, or the deepest directory above it that exists.
func (r resolver) nearest(path string) string {
	for path != "/" && !r.resolve(path).exists {
		path = filepath.Dir(path)
	}
	return path
}
