package secrets

import (
	"slices"
	"strings"
)

// role is what a word says about the value after it.
type role uint8

const (
	noRole       role = iota
	passwordRole      // chosen by a person, so it may be short and plain
	tokenRole         // generated, so it is long and mixed
	headerRole        // an Authorization header
	bearerRole
	userRole // curl's user:password
)

// maxHeadLen is how much of a value is judged, which bounds the cost of a failure.
const maxHeadLen = 96

// roleOf goes by the end of a name, which is where its noun is.
func roleOf(name string) role {
	if len(name) < len("auth") && name != "-u" {
		return noRole
	}
	switch name[len(name)-1] | 0x20 {
	case 'd':
		if hasSuffixFold(name, "password") || hasSuffixFold(name, "passwd") || hasSuffixFold(name, "_pwd") {
			return passwordRole
		}
	case 'e':
		if hasSuffixFold(name, "passphrase") {
			return passwordRole
		}
		if hasSuffixFold(name, "cookie") || hasSuffixFold(name, "key_base") || hasSuffixFold(name, "amz-signature") {
			return tokenRole
		}
	case 'h':
		if hasSuffixFold(name, "_auth") || name == "auth" {
			return tokenRole
		}
	case 'n':
		if hasSuffixFold(name, "token") && !isCursor(name) {
			return tokenRole
		}
		if hasSuffixFold(name, "authorization") {
			return headerRole
		}
	case 'r':
		if name == "Bearer" {
			return bearerRole
		}
		if name == "--user" {
			return userRole
		}
	case 's':
		if hasSuffixFold(name, "_pass") || name == "SSHPASS" {
			return passwordRole
		}
		if hasSuffixFold(name, "credentials") {
			return tokenRole
		}
	case 't':
		if hasSuffixFold(name, "secret") || strings.HasSuffix(name, "_PAT") {
			return tokenRole
		}
	case 'u':
		if name == "-u" {
			return userRole
		}
	case 'y':
		if hasSuffixFold(name, "key") && isSecretKey(name) {
			return tokenRole
		}
	}
	return noRole
}

// isCursor tells the name of a place in a listing, which a model must give back to get the next page.
func isCursor(name string) bool {
	if hasSuffixFold(name, "token") {
		name = strings.TrimRight(name[:len(name)-len("token")], "_-")
		return slices.ContainsFunc([]string{"page", "next", "continuation", "pagination", "sync", "starting"}, func(word string) bool { return hasSuffixFold(name, word) }) && lower.count(name) > 0
	}
	return hasSuffixFold(name, "cursor") && lower.count(name) > 0
}

// keyQualifiers tell a credential from the key of a map, a cache or a keyboard.
var keyQualifiers = [...]string{
	"api", "access", "secret", "private", "account", "auth", "app", "client",
	"master", "signing", "encryption", "license", "subscription",
}

func isSecretKey(name string) bool {
	stem := strings.TrimRight(name[:len(name)-len("key")], "_-.")
	for _, qualifier := range keyQualifiers {
		if hasSuffixFold(stem, qualifier) {
			return true
		}
	}
	return strings.HasSuffix(name, "_KEY") && isSecretName(name)
}

// namedValue looks at what follows the name in text[start:end].
func (s *scanner) namedValue(r role, start, end int) {
	text, name := s.text, s.text[start:end]
	i, separator := skipSeparator(text, end)
	isFlag := strings.HasPrefix(name, "-")
	switch {
	case r == bearerRole || r == userRole:
		if separator != " " {
			return
		}
	case separator == "", separator == " " && !isFlag && name != "password": // the last is .netrc
		return
	}
	i, opener := skipQuote(text, i)
	hasScheme := false
	if scheme := letter.skip(text, i); r == headerRole && scheme-i <= 10 && space.at(text, scheme) {
		i, hasScheme = space.skip(text, scheme), true
	}
	value := readValue(text[i:min(len(text), i+maxHeadLen)], opener)
	if r == userRole {
		user, password, _ := strings.Cut(value, ":")
		i, value = i+len(user)+1, password
	}
	if value == "" || isPlaceholder(value) {
		return
	}

	// In a command or an environment, a bare value is no variable's name.
	command := isFlag || separator == "=" && (lower.count(name) == 0 || start > 0 && strings.IndexByte("?&;", text[start-1]) >= 0)
	if !command && opener == 0 && r <= tokenRole && isExpression(value) {
		return
	}
	digits, letters := digit.count(value), letter.count(value)
	mixed := digits > 0 && letters > 0
	var kind string
	switch r {
	case passwordRole:
		plain := command && separator == "=" || isFlag && len(value) >= 8 || opener != 0 && len(value) >= 12 && !isWords(value)
		if len(value) >= minKnownLen && (plain || digits > 0 && (separator != " " || isFlag || len(value) >= 8)) {
			kind = kindPassword
		}
	case userRole:
		if len(value) >= minKnownLen && mixed {
			kind = kindPassword
		}
	case tokenRole:
		if command && len(value) >= 8 && (mixed || len(value) >= 16 && !isWords(value)) || len(value) >= 12 && mixed && !isWords(value) || looksRandom(value) && len(value) >= 20 {
			kind = kindSecret
		}
	case headerRole, bearerRole:
		bothCases := upper.count(value[1:]) > 0 && lower.count(value) > 0
		opaque := digits > 0 || len(value) >= 20 && !isWords(value) || r == headerRole && bothCases && hasScheme
		if len(value) >= 8 && opaque && !strings.ContainsAny(value, "([{") {
			kind = kindAuthorization
		}
	}
	if kind != "" {
		s.valueEnd = i + len(readValue(text[i:], opener))
		s.add(i, s.valueEnd, kind)
	}
}

// skipSeparator passes what joins a name to its value. It returns "=" for a
// lone equals sign, " " for white space alone, ":" for any other assignment,
// and "" if no value follows.
func skipSeparator(text string, end int) (next int, separator string) {
	i, closer := skipQuote(text, end)
	if closer != 0 && strings.HasPrefix(text[i:], "]") {
		i++
	}
	i = space.skip(text, i)
	switch rest := text[i:]; {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"):
		return i, ""
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"):
		return space.skip(text, i+2), ":"
	case i == end && strings.HasPrefix(rest, "="):
		return i + 1, "="
	case strings.HasPrefix(rest, "="), strings.HasPrefix(rest, ":"), i == end && strings.HasPrefix(rest, ">"):
		return space.skip(text, i+1), ":"
	case closer == 0 && i > end:
		return i, " "
	}
	return i, ""
}

// skipQuote passes a quotation mark, also one that JSON has escaped.
func skipQuote(text string, i int) (next int, mark byte) {
	j := i
	for j < len(text) && j < i+3 && text[j] == '\\' {
		j++
	}
	if quote.at(text, j) {
		return j + 1, text[j]
	}
	return i, 0
}

// readValue returns the word that text begins with. It stops before anything
// that a shell would run, so that a marker never hides a command.
func readValue(text string, opener byte) string {
	for i := range len(text) {
		c := text[i]
		if c <= ' ' || c == '\\' || quote.has(c) || strings.HasPrefix(text[i:], "$(") || opener == 0 && strings.IndexByte(";&|<>,)}", c) >= 0 {
			return text[:i]
		}
	}
	return text
}

// isPlaceholder reports whether a value stands for a secret without being one.
func isPlaceholder(value string) bool {
	return isReference(value) || isCommon(value) || strings.Contains(value, "://")
}

// isCommon reports whether a value would turn up where it is no secret.
func isCommon(value string) bool {
	switch strings.ToLower(value) {
	case "password", "secret", "example", "changeme", "postgres", "default", "disabled", "enabled",
		"required", "optional", "undefined", "localhost", "development", "production", "redacted", "string":
		return true
	}
	return isFilePath(value)
}

// isReference recognises variables, templates, format verbs and masks.
func isReference(value string) bool {
	if strings.Trim(value, "*xX.") == "" || strings.IndexByte("{<[(", value[0]) >= 0 {
		return true
	}
	switch rest := value[1:]; value[0] {
	case '$':
		return strings.HasPrefix(rest, "{") || identifier.all(rest)
	case '%':
		return len(rest) == 1 || strings.HasSuffix(rest, "%") || strings.HasPrefix(rest, "(")
	}
	return false
}

func isFilePath(value string) bool {
	return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") ||
		strings.HasPrefix(value, "$") && strings.Contains(value, "/") && isReference(value[:strings.IndexByte(value, '/')]) ||
		strings.HasPrefix(value, "/") && isPath(value)
}

// isExpression recognises source code where a bare value would stand.
func isExpression(value string) bool {
	return strings.ContainsAny(value, "([{") || value[0] == '*' ||
		strings.Contains(value, ".") && dotted.all(value) && letter.has(value[0]) && isWords(value)
}

// isWords reports whether a value is made of words, as a name is.
func isWords(value string) bool {
	if !dotted.all(value) {
		return false
	}
	parts := 0
	for i := 0; i < len(value); i++ {
		if !alnum.has(value[i]) {
			continue
		}
		end := digit.skip(value, i)
		if end == i {
			end = lower.skip(value, upper.skip(value, i))
		}
		if end-i > 15 || digit.has(value[i]) && end-i > 5 {
			return false
		}
		parts++
		i = end - 1
	}
	return parts*4 <= len(value)
}

// urlPassword looks for user:password@ at i, where a URL's authority begins.
func (s *scanner) urlPassword(i int) {
	text, at := s.text, -1
	for j := i; j < len(text) && text[j] > ' ' && strings.IndexByte("/\\\"'`<>|;", text[j]) < 0; j++ {
		if text[j] == '@' {
			at = j
		}
	}
	if at < 0 {
		return
	}
	user, password, _ := strings.Cut(text[i:at], ":")
	if len(user) >= 20 && alnum.all(user) && !isWords(user) {
		s.add(i, i+len(user), kindURLPassword) // a token in the user's place
	}
	// In host:80?to=a@b the colon starts a port.
	port := digit.skip(password, 0)
	if password == "" || isReference(password) || strings.Contains(password, "$(") ||
		port > 0 && port < len(password) && strings.IndexByte("?#,", password[port]) >= 0 {
		return
	}
	s.add(at-len(password), at, kindURLPassword)
}
