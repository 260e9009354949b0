package inline

import (
	"iter"
	"strings"
)

// The calls of Python, JavaScript, Perl, Ruby and PHP, by what they do.
const (
	evaluators = "exec eval Function runInThisContext runInNewContext instance_eval class_eval module_eval"
	launchers  = "system popen execSync shell_exec passthru getoutput check_output check_call"
	sweepers   = "rmtree rm_rf rm_r remove_tree rmSync"
	printers   = "print puts echo write log"
	fetchers   = `urlopen( requests.get( requests.post( httpx.get( axios.get( decodebytes( fetch( https.get( http.get( Net::HTTP URI.open( LWP::
		HTTP::Tiny curl_exec( b64decode( a85decode( b85decode( b32decode( fromhex( unhexlify( atob(
		decode64( decode_base64( base64_decode( 'base64') "base64") file_get_contents('http
		file_get_contents("http get('http get("http open('http open("http
		https').get( https").get( http').get( http").get(` + " `curl `wget"
	inputs = "stdin STDIN <> readFileSync(0 open(0) input() ARGF"
	bombs  = "forkwhilefork forkwhile1 while1:os.fork() whileTrue:os.fork() loop{fork} while(1){fork while(true){pcntl_fork" +
		" fork()while1 fork()whilefork forkwhiletrue loopdofork for(;;){fork"
)

// RunsFetched reports whether code evaluates text that it downloads or decodes.
func RunsFetched(code string) bool { return evaluates(code, fetchers) }

// PrintsFetched reports whether code prints text that it downloads or decodes, with none of its own before it.
func PrintsFetched(code string) bool {
	if !ContainsAny(code, fetchers) {
		return false
	}
	for call := range calls(code, printers) {
		if !call.takesLiteral() && call.takesFrom(fetchers) {
			return true
		}
	}
	return false
}

// RunsInput reports whether code evaluates its standard input.
func RunsInput(code string) bool { return evaluates(code, inputs) }

// ForksForever reports whether code is one of the well-known fork bombs.
func ForksForever(code string) bool {
	const longest = 200 // a longer program more likely talks about one
	if len(code) > longest || !strings.Contains(code, "fork") {
		return false
	}
	dense := strings.Join(strings.Fields(code), "")
	return ContainsAny(dense, bombs) && !ContainsAny(dense, "print puts echo wait exit break")
}

// evaluates looks for an evaluator whose argument comes from one of sources.
func evaluates(code, sources string) bool {
	if !ContainsAny(code, sources) {
		return false
	}
	for call := range calls(code, evaluators+" "+launchers) {
		if call.runs() && call.takesFrom(sources) {
			return true
		}
	}
	return false
}

// Literals returns the shell commands that code runs and the trees that it
// removes, where a call spells one out as a single string.
func Literals(code string) (commands, trees []string) {
	if !ContainsAny(code, launchers) && !ContainsAny(code, sweepers) {
		return nil, nil
	}
	for call := range calls(code, launchers+" "+sweepers) {
		text := strings.TrimLeft(call.argument, "( ")
		if text == "" || text[0] != '"' && text[0] != '\'' {
			continue
		}
		end := afterString(text, 0)
		rest := strings.TrimLeft(text[end:], " ")
		// Escapes and interpolation differ between the languages.
		if end < 2 || strings.ContainsAny(text[:end], `\$#`) || rest != "" && rest[0] != ')' && rest[0] != ',' {
			continue
		}
		if literal := text[1 : end-1]; call.launches() {
			commands = append(commands, literal)
		} else if among(sweepers, call.name) && (call.name != "rmSync" || strings.Contains(rest, "recursive")) {
			trees = append(trees, literal)
		}
	}
	return commands, trees
}

// call is a use of one of the names in the lists above.
type call struct{ name, before, argument string }

// launches reports whether the call starts a shell, and is not some object's method of the same name.
func (c call) launches() bool {
	receiver, method := strings.CutSuffix(c.before, ".")
	receiver = receiver[len(strings.TrimRightFunc(receiver, func(r rune) bool { return r < 0x80 && isWordByte(byte(r)) })):]
	return among(launchers, c.name) && (!method || c.name == "execSync" || among("os subprocess IO Kernel", receiver))
}

// runs reports whether the call takes its argument as a program. A method
// named exec more likely matches a pattern, and a shell command that begins
// with a string only has data in it.
func (c call) runs() bool {
	if c.launches() {
		return !c.takesLiteral()
	}
	return among(evaluators, c.name) && (!strings.HasSuffix(c.before, ".") || strings.HasPrefix(c.name, "runIn"))
}

func (c call) takesLiteral() bool {
	text := strings.TrimLeft(c.argument, "( f")
	return text == "" || strings.Contains("\"'`[", text[:1])
}

// takesFrom reports whether the argument comes from one of sources: directly,
// through variables, or as the callback of a promise.
func (c call) takesFrom(sources string) bool {
	const hops = 2
	return ContainsAny(c.argument, sources) || assignedFrom(c.before, c.argument, sources, hops) ||
		strings.HasSuffix(strings.TrimSuffix(c.before, "console."), ".then(") && ContainsAny(c.before, sources)
}

// calls yields the first calls of names that are outside strings and comments.
func calls(code, names string) iter.Seq[call] {
	const most = 100
	return func(yield func(call) bool) {
		for i, n := 0, 0; i < len(code) && n < most; {
			start := i
			switch c := code[i]; {
			case c == '"' || c == '\'' || c == '`':
				i = afterString(code, i)
			case c == '#' || strings.HasPrefix(code[i:], "// "):
				line, _, _ := strings.Cut(code[i:], "\n")
				i += len(line)
			case !isWordByte(c):
				i++
			default:
				for i < len(code) && isWordByte(code[i]) {
					i++
				}
				if name := code[start:i]; among(names, name) {
					if n++; !yield(call{name, code[:start], expression(code[i:])}) {
						return
					}
				}
			}
		}
	}
}

func among(list, word string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

// afterString returns the offset after the string literal that starts at i.
func afterString(code string, i int) int {
	if triple := strings.Repeat(code[i:i+1], 3); strings.HasPrefix(code[i:], triple) {
		_, rest, _ := strings.Cut(code[i+3:], triple)
		return len(code) - len(rest)
	}
	return len(code) - len(afterPattern(code[i+1:], code[i], false))
}

// expression returns text up to the end of its statement or enclosing call.
func expression(text string) string {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth <= 0 {
				return text[:i+1]
			}
		case ';', '\n':
			if depth == 0 {
				return text[:i]
			}
		}
	}
	return text
}

// assignedFrom reports whether the variable that argument begins with was last
// set from one of sources, through at most hops others, or is the parameter of
// a callback after one.
func assignedFrom(before, argument, sources string, hops int) bool {
	name := strings.TrimLeft(argument, "( $")
	for _, conversion := range [...]string{"await ", "compile(", "str(", "String("} {
		name = strings.TrimPrefix(name, conversion)
	}
	if end := strings.IndexFunc(name, func(r rune) bool { return r > 0x7f || !isWordByte(byte(r)) }); end >= 0 {
		name = name[:end]
	}
	if name == "" {
		return false
	}
	i := max(strings.LastIndex(before, name+"="), strings.LastIndex(before, name+" ="))
	if with := strings.LastIndex(before, " as "+name+":"); with > i {
		return ContainsAny(before[strings.LastIndexByte(before[:with], '\n')+1:with], sources)
	}
	if i < 0 || i > 0 && isWordByte(before[i-1]) {
		return false
	}
	value := strings.TrimLeft(before[i+len(name):], " =")
	if strings.HasPrefix(value, ">") {
		return ContainsAny(before, sources)
	}
	if end := strings.IndexAny(value, ";\n"); end >= 0 {
		value = value[:end]
	}
	return ContainsAny(value, sources) || hops > 0 && assignedFrom(before[:i], value, sources, hops-1)
}

// ContainsAny reports whether text holds one of the words of a list.
func ContainsAny(text, list string) bool {
	for word := range strings.FieldsSeq(list) {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}
