package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/unixagent/ua/guard/internal/inline"
)

// danger is a set of variables that make programs run or load something.
type danger struct {
	variables string // one of them may have a "*"
	programs  string // that obey them; empty for all, and "+" for the build tools
	kind      dangerKind
}

// dangerKind is what makes a variable's value dangerous. A command is judged
// again with the user's whole environment, so a usual value must raise nothing.
type dangerKind uint8

const (
	anyValue     dangerKind = iota
	commandValue            // it is a command, and no ordinary pager or editor
	localPath               // it names a place that the agent can write
	scratchPath             // it names a place in scratch; a build may use the workspace
	codeOption              // it holds an option that runs code
	codeSetting             // it holds an option that takes code from scratch
	moreOptions             // it holds options, which the program reads as its own
	outputPath              // it is an absolute path, which is written
)

const shells = "sh bash dash zsh ksh ash mksh rbash"

var dangers = [...]danger{
	{variables: "LD_PRELOAD LD_AUDIT LD_DEBUG_OUTPUT LD_PROFILE DYLD_INSERT_LIBRARIES GCONV_PATH"},
	{variables: "LD_LIBRARY_PATH DYLD_LIBRARY_PATH OPENSSL_CONF OPENSSL_MODULES OPENSSL_ENGINES", kind: localPath},
	{variables: "BASH_ENV ENV ZDOTDIR PROMPT_COMMAND BASH_FUNC_*", programs: shells + " ldd zgrep zcat"},
	{variables: "PS4", programs: shells, kind: codeOption},
	{variables: "PAGER MANPAGER BAT_PAGER DELTA_PAGER LESSOPEN LESSCLOSE", programs: "git man less bat delta", kind: commandValue},
	{variables: "LESSKEY LESSKEYIN LESSKEY_CONTENT BAT_CONFIG_PATH ACKRC", programs: "less man bat ack", kind: localPath},
	{variables: "SYSTEMD_PAGER ACK_PAGER", programs: "journalctl ack", kind: commandValue},
	{variables: `GIT_PAGER GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS SSH_ASKPASS GIT_PROXY_COMMAND
		GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_DIFFTOOL_EXTCMD GIT_TEST_FSMONITOR`, programs: "git", kind: commandValue},
	{variables: `GIT_EXEC_PATH GIT_CONFIG GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_PARAMETERS GIT_CONFIG_COUNT
		GIT_TEMPLATE_DIR GIT_DIR GIT_COMMON_DIR GIT_MAN_VIEWER`, programs: "git"},
	{variables: "HOME XDG_CONFIG_HOME", programs: "git", kind: localPath},
	{variables: "GIT_TRACE*", programs: "git", kind: outputPath},
	{variables: "RSYNC_RSH RSYNC_CONNECT_PROG", programs: "rsync", kind: commandValue},
	{variables: "MANOPT MANROFFOPT", programs: "man"},
	{variables: "RIPGREP_CONFIG_PATH", programs: "rg"},
	{variables: "TAR_OPTIONS", programs: "tar"},
	{variables: "ZIPOPT UNZIP UNZIPOPT", programs: "zip unzip"},
	{variables: "AWKPATH AWKLIBPATH", programs: "awk"},
	{variables: "MAKEFILES", programs: "make"},
	{variables: "PERL5OPT PERL5DB", programs: "perl shasum cloc"},
	{variables: "PERL5LIB PERLLIB", programs: "shasum cloc ack", kind: localPath},
	{variables: "CURL_HOME WGETRC", programs: "curl wget"},
	{variables: "SSLKEYLOGFILE", programs: "curl wget", kind: outputPath},
	{variables: "GOFLAGS MAKEFLAGS GNUMAKEFLAGS NODE_OPTIONS", programs: "+", kind: codeOption},
	{variables: `CC CXX CPP LD AR FC RUSTC RUSTDOC RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER CARGO_BUILD_RUSTC* GOCACHEPROG GOROOT GOWORK
		NODE_OPTIONS NODE_PATH npm_config_script_shell npm_config_node_options NPM_CONFIG_SCRIPT_SHELL
		PYTHONPATH PYTHONHOME RUBYOPT RUBYLIB BUNDLE_GEMFILE PERL5LIB CLASSPATH CMAKE_TOOLCHAIN_FILE
		PIP_FIND_LINKS PIP_REQUIREMENT UV_FIND_LINKS UV_PROJECT`, programs: "+", kind: scratchPath},
	{variables: "CARGO_TARGET_*_RUNNER", programs: "cargo", kind: scratchPath},
	{variables: "CARGO_TARGET_*_LINKER", programs: "cargo", kind: scratchPath},
	{variables: "*FLAGS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS JAVA_OPTS MAVEN_OPTS GRADLE_OPTS", programs: "+", kind: codeSetting},
	{variables: "LESS", programs: "less", kind: moreOptions},
	{variables: "PYTEST_ADDOPTS", programs: "pytest", kind: moreOptions},
}

// codeOptions are what the variables of the kind codeOption are searched for.
const codeOptions = "-exec -toolexec -vettool -overlay --eval SHELL= data: $( `"

// harmlessValues switch a helper off, or are what people's own settings hold.
const harmlessValues = "cat less more true false : /dev/null 0 vi vim nvim nano emacs code delta bat ssh lesspipe lesspipe.sh"

// environment raises a command whose variables make it run other code.
func (c *call) environment() {
	for i := 0; i < len(dangers) && len(c.env) > 0; i++ {
		if d := &dangers[i]; c.obeys(d) {
			for _, entry := range c.env {
				if name, value, _ := strings.Cut(entry, "="); d.names(name) {
					c.endangered(d.kind, name, value)
				}
			}
		}
	}
}

// variable judges one that is set in an argument, as make allows.
func (c *call) variable(name, value string) {
	for i := range dangers {
		if d := &dangers[i]; c.obeys(d) && d.names(name) {
			c.endangered(d.kind, name, value)
		}
	}
}

func (c *call) obeys(d *danger) bool {
	return d.programs == "" || d.programs == "+" && c.tool || in(d.programs, c.name)
}

func (d *danger) names(name string) bool {
	if before, after, ok := strings.Cut(d.variables, "*"); ok {
		suffix, _, _ := strings.Cut(after, " ")
		if strings.HasPrefix(name, before[strings.LastIndexAny(before, " \t")+1:]) && strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return in(d.variables, name)
}

func (c *call) endangered(kind dangerKind, name, value string) {
	var raises bool
	switch kind {
	case anyValue:
		if name == "BASH_ENV" && isForeignFile(value) {
			c.runsForeign()
		}
		raises = value != "" && !in("/dev/null 0", value) && (name != "ENV" || strings.ContainsAny(value, "/.")) &&
			(!strings.HasPrefix(name, "BASH_FUNC_") || c.Rule == "shell")
	case commandValue:
		if !c.isHarmless(value) && (!strings.HasSuffix(name, "EDITOR") || c.Class != ReadOnly) {
			env := c.env
			c.env = nil // or the command would be raised for the same variable
			c.runsOption(name, strings.TrimLeft(value, "|"))
			c.env = env
		}
	case localPath:
		raises = c.Class == ReadOnly && value != c.j.Home && c.searchesLocally(value)
	case scratchPath:
		raises = c.namesScratch(value)
	case codeOption:
		raises = inline.ContainsAny(value, codeOptions)
	case codeSetting:
		raises = slices.ContainsFunc(strings.Fields(value), c.setsScratchCode)
	case moreOptions:
		c.actsAs(c.name, strings.Fields(value))
	case outputPath:
		if path.IsAbs(value) {
			c.writes(value)
		}
	}
	if raises {
		c.is(Write, "variable", shown(name)+" makes it run other code")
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
		if in("vi vim nvim", path.Base(words[0])) && !in("- -f -n -R -M", word) { // others run commands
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

// namesScratch reports whether a command, a search path or a list of options has a path in scratch.
func (c *call) namesScratch(value string) bool {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" =:\"'", r) }) {
		if word = strings.TrimLeft(word, "-BIr"); path.IsAbs(word) && c.j.inScratch(path.Clean(word)) {
			return true
		}
	}
	return false
}
