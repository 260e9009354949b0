package inline

import "strings"

// The calls of Python, JavaScript, Perl, Ruby and PHP, by what they do.
const (
	evaluators = "exec eval Function runInThisContext runInNewContext instance_eval"
	fetchers   = `urlopen( requests.get( httpx.get( fetch( https.get( http.get( Net::HTTP URI.open( LWP::
		HTTP::Tiny curl_exec( b64decode( a85decode( b85decode( b32decode( fromhex( unhexlify( atob(
		decode64( decode_base64( base64_decode( 'base64') "base64") file_get_contents('http
		file_get_contents("http get('http get("http open('http open("http`
	inputs = "stdin STDIN <> readFileSync(0 open(0) input() ARGF"
	bombs  = "forkwhilefork forkwhile1 while1:os.fork() whileTrue:os.fork() loop{fork} while(1){fork while(true){pcntl_fork"
)

// RunsFetched reports whether code evaluates text that it downloads or decodes.
func RunsFetched(code string) bool { return evaluates(code, fetchers) }

// RunsInput reports whether code evaluates its standard input.
func RunsInput(code string) bool { return evaluates(code, inputs) }

// ForksForever reports whether code is one of the well-known fork bombs.
func ForksForever(code string) bool {
	const longest = 200 // a longer program more likely talks about one
	if len(code) > longest || !strings.Contains(code, "fork") {
		return false
	}
	dense := strings.Join(strings.Fields(code), "")
	return containsAny(dense, bombs) && !containsAny(dense, "print puts echo wait exit break")
}

// evaluates looks for an evaluator whose argument comes from one of sources:
// directly, through one variable, or as the callback of a promise.
func evaluates(code, sources string) bool {
	if !containsAny(code, sources) {
		return false
	}
	const mostCalls = 100
	calls := 0
	for i := 0; i < len(code) && calls < mostCalls; {
		start := i
		switch c := code[i]; {
		case c == '"' || c == '\'':
			i = afterString(code, i)
			continue
		case c == '#':
			line, _, _ := strings.Cut(code[i:], "\n")
			i += len(line)
			continue
		case !isWordByte(c):
			i++
			continue
		}
		for i < len(code) && isWordByte(code[i]) {
			i++
		}
		word, before := code[start:i], code[:start]
		method := strings.HasSuffix(before, ".") && !strings.HasPrefix(word, "runIn")
		if method || !strings.Contains(" "+evaluators+" ", " "+word+" ") {
			continue
		}
		calls++
		argument := expression(code[i:])
		if containsAny(argument, sources) || assignedFrom(before, argument, sources) ||
			strings.HasSuffix(before, ".then(") && containsAny(before, sources) {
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

// assignedFrom reports whether the variable that argument begins with was
// last set from one of sources, or is the parameter of a callback after one.
func assignedFrom(before, argument, sources string) bool {
	name := strings.TrimLeft(argument, "( $")
	if end := strings.IndexFunc(name, func(r rune) bool { return r > 0x7f || !isWordByte(byte(r)) }); end >= 0 {
		name = name[:end]
	}
	i := max(strings.LastIndex(before, name+"="), strings.LastIndex(before, name+" ="))
	if name == "" || i < 0 || i > 0 && isWordByte(before[i-1]) {
		return false
	}
	value := strings.TrimLeft(before[i+len(name):], " =")
	if strings.HasPrefix(value, ">") {
		return containsAny(before, sources)
	}
	if end := strings.IndexAny(value, ";\n"); end >= 0 {
		value = value[:end]
	}
	return containsAny(value, sources)
}

func containsAny(text, list string) bool {
	for word := range strings.FieldsSeq(list) {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}
