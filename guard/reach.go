package guard

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/unixagent/ua/internal/getopt"
)

// Reach is what a command needs of the network and of the user's credentials.
type Reach struct {
	// Fetches marks a package manager, or a build tool that fetches its own dependencies.
	Fetches bool
	// OnlyReads marks a network command that changes nothing at the other end.
	OnlyReads bool
	// Plain tells that no argument makes git, gh or ssh run another program or show a credential.
	Plain bool
	// Verb is the subcommand of git, or that of gh in two words.
	Verb string
	// Dir is where git or gh looks for a repository, if that is known.
	Dir string
	// Remote is git's, or the hosts of ssh and its like, as they were written.
	Remote string
	// Port is the one that ssh is given.
	Port string
}

const fetchers = `npm npx pnpm pnpx yarn corepack bun bunx deno pip pip-compile pip-sync uv uvx pipx poetry pipenv pdm hatch rye tox nox build
	cargo go gem bundle bundler mvn mvnw gradle gradlew sbt mill lein golangci-lint`

// fetches notes a tool that may download what the project depends on.
func (c *call) fetches(name string) { c.Reach.Fetches = c.Reach.Fetches || in(fetchers, name) }

// gitReach is given git's own options, and the subcommand's arguments.
func (c *call) gitReach(o getopt.Parsed, verb string, args []string) {
	r := &c.Reach
	if r.Verb = verb; known(c.dir) {
		r.Dir = c.dir
	}
	r.Plain = !slices.ContainsFunc(o.Options, func(option getopt.Option) bool {
		return !in("C P no-pager", option.Name) && (option.Name != "c" || !hasPrefixIn(gitSafeKeys, strings.ToLower(option.Value)))
	})
	switch verb {
	case "clone":
		r.Plain = r.Plain && !getopt.Parse(getopt.GNU, args, "b|branch= o|origin= depth= j=", "u|upload-pack= c|config= template=").From(1)
	case "rebase":
		r.Plain = r.Plain && !getopt.Parse(getopt.GNU, args, "s= X= onto=", "x|exec=").From(1)
	case "fetch", "ls-remote":
		rest := getopt.Parse(getopt.GNU, args, "depth= j|jobs= filter=", "upload-pack= refmap= stdin u|update-head-ok P|prune-tags")
		writesBranches := slices.ContainsFunc(rest.After(1), func(refspec string) bool { return strings.Contains(refspec, ":") || !known(refspec) })
		r.OnlyReads = r.Plain && !rest.From(1) && !writesBranches
	}
}

// The subcommands of gh that may have the user's login, and those that only read.
const (
	ghWithLogin = "api attestation cache gist issue label org pr project release repo ruleset run search secret status variable workflow"
	ghReads     = "list ls view status diff checks watch"
)

func (c *call) ghReach() {
	options := "R|repo= X|method= H|header= q|jq= t|template= json= L|limit= hostname="
	if slices.Index(c.args, "api") == 0 {
		options += " p|preview= cache="
	}
	o := getopt.Parse(getopt.GNU|getopt.Exact, c.args, options, "f|raw-field= F|field= input=")
	r, verb := &c.Reach, o.Operand(0)
	if r.Verb = strings.TrimSpace(verb + " " + o.Operand(1)); known(c.dir) {
		r.Dir = c.dir
	}
	showsToken := func(arg string) bool { return strings.Contains(arg, "/proc/") || strings.Contains(arg, "$ENV") }
	// After an option that is not known here, a word may be its value and not the subcommand.
	r.Plain = (in(ghWithLogin, verb) && c.args[0] == verb || slices.Equal(c.args, []string{"auth", "status"})) && o.Dashes < 0 &&
		!slices.ContainsFunc(c.args, showsToken) && !slices.ContainsFunc(o.Values("q"), mentionsEnv)
	switch method := strings.ToUpper(o.Value("X")); {
	case !r.Plain || slices.ContainsFunc(c.args, func(arg string) bool { return !known(arg) }):
	case verb != "api":
		r.OnlyReads = in("search status", verb) || len(c.args) > 1 && in(ghReads, c.args[1])
	case o.Has("input", "H") && !onlyAccepts(o) || slices.ContainsFunc(o.Values("F"), func(field string) bool { return strings.Contains(field, "=@") }):
	case o.Operand(1) == "graphql":
		r.OnlyReads = !slices.ContainsFunc(c.args, func(arg string) bool { return strings.Contains(arg, "mutation") })
	default:
		r.OnlyReads = in("GET HEAD", method) || method == "" && !o.From(1)
	}
}

// onlyAccepts tells that no header or body can change what a request does.
func onlyAccepts(o getopt.Parsed) bool {
	return !o.Has("input") && !slices.ContainsFunc(o.Values("H"), func(header string) bool {
		return !hasPrefixIn("accept: x-github-api-version:", strings.ToLower(header))
	})
}

// mentionsEnv finds jq's function of that name, and not a field.
func mentionsEnv(program string) bool {
	words := strings.FieldsFunc(program, func(r rune) bool { return r != '.' && r != '_' && !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return word == "env" || strings.HasPrefix(word, "env.") })
}

// sshReach is given the options of ssh, scp, sftp or rsync, once the destinations are known.
func (c *call) sshReach(o getopt.Parsed) {
	if c.Reach.Remote = strings.Join(c.Destinations, " "); c.name == "rsync" {
		c.Reach.Plain = !o.Has("e")
		return
	}
	if c.Reach.Port = o.Value("P"); c.name == "ssh" {
		c.Reach.Port = o.Value("p")
	}
	for _, setting := range o.Values("o") {
		if words := strings.Fields(strings.Replace(setting, "=", " ", 1)); len(words) == 2 && strings.EqualFold(words[0], "port") {
			c.Reach.Port = cmp.Or(c.Reach.Port, words[1])
		}
	}
	for _, operand := range o.Operands {
		if u, err := url.Parse(operand); err == nil && in("ssh scp sftp", u.Scheme) {
			c.Reach.Port = cmp.Or(c.Reach.Port, u.Port())
		}
	}
	c.Reach.Plain = !o.Has("A", "F", "I", "J", "e", "D", "M", "S", "R", "b") && !slices.ContainsFunc(o.Values("o"), func(setting string) bool {
		return !hasPrefixIn("stricthostkeychecking userknownhostsfile batchmode connecttimeout serveralive loglevel port user identitiesonly", strings.ToLower(setting))
	})
}
