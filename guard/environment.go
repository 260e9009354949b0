package guard

import (
	"path"
	"strings"
)

// danger is a set of variables that make programs run or load something.
type danger struct {
	variables string
	programs  string // that obey them; empty for all
	command   bool   // the value is a command
}

var dangers = [...]danger{
	{variables: "LD_PRELOAD LD_AUDIT LD_DEBUG_OUTPUT LD_PROFILE DYLD_INSERT_LIBRARIES GCONV_PATH"},
	{variables: "BASH_ENV ENV ZDOTDIR PROMPT_COMMAND", programs: "sh bash dash zsh ksh ash mksh rbash ldd zgrep zcat"},
	{variables: "PAGER MANPAGER BAT_PAGER LESSOPEN LESSCLOSE", programs: "git man less bat", command: true},
	{variables: `GIT_PAGER GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS SSH_ASKPASS GIT_PROXY_COMMAND
		GIT_EDITOR GIT_SEQUENCE_EDITOR`, programs: "git", command: true},
	{variables: `GIT_EXEC_PATH GIT_CONFIG GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_PARAMETERS GIT_CONFIG_COUNT
		GIT_TEMPLATE_DIR GIT_DIR GIT_COMMON_DIR`, programs: "git"},
	{variables: "MANOPT MANROFFOPT", programs: "man"},
	{variables: "RIPGREP_CONFIG_PATH", programs: "rg"},
	{variables: "TAR_OPTIONS", programs: "tar"},
	{variables: "ZIPOPT UNZIP UNZIPOPT", programs: "zip unzip"},
	{variables: "AWKPATH AWKLIBPATH", programs: "awk"},
	{variables: "MAKEFILES", programs: "make"},
	{variables: "PERL5OPT PERL5DB", programs: "perl shasum cloc"},
	{variables: "CURL_HOME WGETRC", programs: "curl wget"},
}

// harmlessValues switch a helper off, or are what people's own settings hold.
const harmlessValues = "cat less more true false : /dev/null 0 vi vim nvim nano emacs code delta bat ssh lesspipe lesspipe.sh"

// environment raises a command whose variables make it run other code.
func (c *call) environment() {
	for _, entry := range c.env {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" || name == "" || name[0] > 'Z' {
			continue
		}
		switch {
		case in("LD_LIBRARY_PATH DYLD_LIBRARY_PATH", name):
			if c.Class == ReadOnly && c.searchesLocally(value) {
				c.is(Write, "variable", name+" makes it load code from the workspace or scratch")
			}
		case in("HOME XDG_CONFIG_HOME", name):
			if c.name == "git" && value != c.j.Home && c.searchesLocally(value) {
				c.is(Write, "variable", name+" gives it another configuration")
			}
		case name == "GOFLAGS" && c.name == "go" && (strings.Contains(value, "exec") || strings.Contains(value, "-overlay")),
			name == "NODE_OPTIONS" && c.tool && c.preloadsFromScratch(value),
			strings.HasPrefix(name, "BASH_FUNC_") && c.Rule == "shell",
			name == "PS4" && c.Rule == "shell" && strings.ContainsAny(value, "(`"):
			c.is(Write, "variable", name+" makes it run other code")
		case strings.HasPrefix(name, "GIT_TRACE") && c.name == "git" && path.IsAbs(value):
			c.writes(value)
		default:
			c.dangerous(name, value)
		}
	}
}

func (c *call) dangerous(name, value string) {
	for i := range dangers {
		d := &dangers[i]
		switch {
		case !in(d.variables, name) || d.programs != "" && !in(d.programs, c.name):
		case strings.HasSuffix(name, "EDITOR") && c.Class == ReadOnly:
		case d.command && !c.isHarmless(value):
			env := c.env
			c.env = nil // or the command would be raised for the same variable
			c.runsOption(name, strings.TrimLeft(value, "|"))
			c.env = env
		case name == "BASH_ENV" && isForeignFile(value):
			c.runsForeign()
		case !d.command && !in("/dev/null 0", value) && (name != "ENV" || strings.ContainsAny(value, "/.")):
			c.is(Write, "variable", name+" makes it run other code")
		}
	}
}

// isHarmless reports whether a command is an ordinary pager or editor.
func (c *call) isHarmless(command string) bool {
	words := strings.Fields(strings.TrimLeft(command, "|"))
	if len(words) == 0 {
		return true
	}
	for _, word := range words[1:] {
		if word != "%s" && (word[0] != '-' || strings.ContainsAny(word, ";&|<>$`()=") || strings.HasPrefix(word, "-o")) {
			return false
		}
	}
	if program := words[0]; hasPrefixIn("/bin/ /usr/bin/", program) && path.Clean(program) == program && !strings.ContainsAny(program, ";&|<>$`") {
		return in(harmlessValues, path.Base(program))
	}
	return in(harmlessValues, words[0])
}

// searchesLocally reports whether a search path has a directory that the agent can write.
func (c *call) searchesLocally(search string) bool {
	for dir := range strings.SplitSeq(search, ":") {
		if dir != "" && c.j.isLocal(clean(absolute(c.dir, dir))) {
			return true
		}
	}
	return false
}

func (c *call) preloadsFromScratch(options string) bool {
	for word := range strings.FieldsFuncSeq(options, func(r rune) bool { return r == ' ' || r == '=' }) {
		if strings.HasPrefix(word, "data:") || path.IsAbs(word) && c.j.inScratch(path.Clean(word)) {
			return true
		}
	}
	return false
}
