package jail

import (
	"slices"
	"strings"
)

// Environ returns env with the variables that point a program at the jail's
// own directories.
func (j *Jail) Environ(env []string) []string {
	if j.mode == Off {
		return env
	}
	env = slices.Clone(env)
	set := func(name, value string) {
		env = slices.DeleteFunc(env, func(v string) bool { return strings.HasPrefix(v, name+"=") })
		env = append(env, name+"="+value)
	}
	for _, v := range cacheVariables {
		set(v[0], j.locate(cacheDir)+v[1])
	}
	set("UA_SCRATCH", j.locate(scratchDir))
	if tmp := getenv(env, "TMPDIR"); !j.layers.Namespaces || tmp != "" && !j.everyGrantWrites(tmp) {
		set("TMPDIR", j.locate("/tmp"))
	}
	return env
}

// Scratch returns the directories that every grant may write.
func (j *Jail) Scratch() []string {
	if j.layers.Namespaces || j.mode == Off {
		return ScratchDirs()
	}
	return []string{j.locate("/tmp"), j.locate(scratchDir)}
}

// ScratchDirs is Scratch of any whole jail.
func ScratchDirs() []string { return []string{"/tmp", "/dev/shm", scratchDir, "/var/tmp"} }

// locate returns where commands find one of the jail's own directories.
func (j *Jail) locate(dir string) string {
	if e := j.layout[dir]; !j.layers.Namespaces && e.Source != "" {
		return e.Source
	}
	return dir
}

func (j *Jail) everyGrantWrites(dir string) bool {
	dir, _, exists := j.Files().Stat(dir)
	return exists && j.layout.holder(dir).Writer == Read
}

func getenv(env []string, name string) string {
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
