package guard

import (
	"strings"
	"unicode"

	"github.com/unixagent/ua/guard/internal/inline"
	"github.com/unixagent/ua/internal/getopt"
)

// The words in the names of a project's tasks.
const (
	publishingTasks = "publish deploy release push upload ship"
	discardingTasks = "uninstall destroy drop reset nuke purge wipe delete remove rm prune truncate teardown rollback"
	editingTasks    = "fmt format fix write apply generate gen codegen migrate seed bump version update upgrade install exec"
	checkingTasks   = "check checks test tests lint verify validate dry"
	compilingTasks  = "build compile assemble bundle package"
	buildingTasks   = `ci typecheck types type tsc vet unit integration e2e spec cover coverage bench benchmark all docs doc
		clean dev start serve watch preview eslint jest vitest pytest mypy clippy smoke analyze audit`
)

// taskClass judges a task by the words of its name, such as "lint:fix".
func taskClass(task string, otherwise Class) Class {
	words := taskWords(task)
	has := func(list string) bool { return anyIn(list, words) }
	switch {
	case len(words) == 0:
		return otherwise
	case has("fix autofix"), has("update") && has("snapshot snapshots golden"):
		return Write
	case has("dry check"):
		return BuildTest
	case in(publishingTasks, words[0]) && !has("build local"):
		return Network
	case has(discardingTasks) && !in(checkingTasks, words[0]):
		return Destructive
	case has(checkingTasks):
		return BuildTest
	// "assembleRelease" names a kind of build, and "build-and-push" a second step.
	case has(publishingTasks) && !has("local") && (!has(compilingTasks) || has("push publish upload")):
		return Network
	case has(editingTasks):
		return Write
	case has(buildingTasks) || has(compilingTasks):
		return BuildTest
	}
	return otherwise
}

// taskWords splits a name at punctuation and before capitals. The name of a file has no words.
func taskWords(task string) []string {
	if strings.ContainsAny(task, "/.") && !strings.Contains(task, ":") {
		return nil
	}
	var spaced strings.Builder
	previous := ' '
	for _, r := range task {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return strings.ContainsRune(":-_# ", r) })
}

// everyTask judges the operands of make and its like, which are tasks or variables.
func (t *tool) everyTask(operands []string) Class {
	class := BuildTest
	for _, task := range operands {
		name, value, assigns := strings.Cut(task, "=")
		switch {
		case in(t.builds, task):
		case in(t.writes, task):
			class = max(class, Write)
		case !assigns:
			class = max(class, taskClass(task, BuildTest))
		case in("SHELL .SHELLFLAGS MAKE", strings.TrimRight(name, ":+?")) || strings.HasSuffix(name, "!") ||
			inline.ContainsAny(value, "$(shell ${shell $$( ; && `"):
			class = max(class, Write)
		}
	}
	return class
}

// firstTask judges the task in operand i. What follows may be its arguments or
// more tasks, so it counts only if it plainly publishes or discards.
func firstTask(o getopt.Parsed, i int, otherwise Class) Class {
	if o.Operand(i) == "" {
		return BuildTest
	}
	class, rest := taskClass(o.Operand(i), otherwise), o.After(i+1)
	if o.Dashes >= 0 {
		rest = rest[:max(0, o.Dashes-i-1)]
	}
	if anyIn("publish deploy", rest) {
		return Network
	}
	if anyIn("uninstall destroy nuke db:drop db:reset", rest) {
		return max(class, Destructive)
	}
	return class
}
