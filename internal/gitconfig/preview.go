package gitconfig

import (
	"cmp"
	"slices"
	"strings"
)

// valued are the options of the subcommands below that take the next word, and it no revision.
const valued = "-b -B -c -C --orphan --create --force-create -m --message -F --file -X --strategy-option --strategy --conflict -x --exec --mainline --depth -j"

// Previews returns the arguments of the git commands that list, with NULs, the
// files that a subcommand may rewrite. Each takes the paths of interest after
// it. One that names no revision just fails. git runs one and returns its output.
func Previews(verb string, args []string, git func(args ...string) string) (previews [][]string) {
	var operands, paths []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		source, joined := strings.CutPrefix(arg, "--source=")
		switch onto, _ := strings.CutPrefix(arg, "--onto="); {
		case arg == "--":
			paths, i = args[i+1:], len(args)
		case verb == "restore" && joined:
			operands = append([]string{source}, operands...)
		case verb == "restore" && (arg == "-s" || arg == "--source") && i+1 < len(args):
			i++
			operands = append([]string{args[i]}, operands...)
		case slices.Contains(strings.Fields(valued), arg) && (arg != "-m" || verb != "checkout" && verb != "switch" && verb != "rebase") && (arg != "-x" || verb == "rebase"):
			i++
		case arg == "-":
			operands = append(operands, "@{-1}")
		case !strings.HasPrefix(onto, "-"):
			operands = append(operands, onto)
		}
	}
	has := func(options ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(options, arg) })
	}
	operand := func(i int) string { return append(operands, "", "")[i] }
	diff := func(revisions ...string) {
		previews = append(previews, append([]string{"diff", "--name-only", "-z", "--no-renames", "--no-relative"}, revisions...))
	}
	log := func(revisions ...string) {
		previews = append(previews, append([]string{"log", "--name-only", "-z", "--no-renames", "--no-relative", "--format=", "--no-show-signature"}, revisions...))
	}
	switch first := operand(0); {
	case has("--abort", "--continue", "--skip"):
		diff("HEAD")
		log("HEAD...ORIG_HEAD")
	case verb == "restore" && has("--staged", "-S") && !has("--worktree", "-W"):
	case verb == "restore" || verb == "checkout" && (len(paths) > 0 || len(operands) > 1 || first == "."):
		// Other paths are the command's targets, and so named already.
		if !slices.ContainsFunc(append(paths, operands...), func(path string) bool { return path == "." || strings.ContainsAny(path, "*:") }) {
			return nil
		}
		if diff(); first != "." && first != "" {
			diff(first)
		}
	case verb == "checkout" || verb == "switch":
		if first != "" && git("rev-parse", "--quiet", "--verify", first) == "" { // git makes a branch for a remote's
			first = strings.TrimSpace(git("for-each-ref", "--count=1", "--format=%(refname)", "refs/remotes/*/"+first))
		}
		if first != "" {
			diff("HEAD", first)
		}
		if has("-f", "--force", "--discard-changes") {
			diff("HEAD")
		}
	case verb == "reset" && has("--hard", "--merge", "--keep"):
		diff(cmp.Or(first, "HEAD"))
	case verb == "merge" || verb == "rebase" || verb == "pull":
		if verb == "pull" && len(operands) > 1 {
			operands = []string{first + "/" + operand(1)}
		} else if verb == "pull" || first == "" {
			operands = []string{"@{upstream}"}
		}
		for _, other := range operands {
			if diff("HEAD..." + other); verb == "rebase" || verb == "pull" && has("-r", "--rebase") {
				log(other + "..HEAD")
			}
		}
		if has("--autostash") {
			diff("HEAD")
		}
	case (verb == "cherry-pick" || verb == "revert") && first != "":
		log(append([]string{"--no-walk", "-m"}, operands...)...)
	case verb == "stash" && (first == "pop" || first == "apply"):
		stash := cmp.Or(operand(1), "0")
		if strings.Trim(stash, "0123456789") == "" {
			stash = "stash@{" + stash + "}"
		}
		diff(stash+"^", stash)
		log("--root", stash+"^3") // its untracked files
	case verb == "stash" && (first == "" || first == "save" || first == "push" && len(operands) == 1) && len(paths) == 0:
		if diff("HEAD"); has("-u", "--include-untracked") {
			previews = append(previews, []string{"ls-files", "-z", "--others", "--exclude-standard", "--full-name"})
		}
	}
	return previews
}
