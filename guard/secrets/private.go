package secrets

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var privateDirs = [...]string{".ssh", ".gnupg", ".aws"}

// What AddPrivateFiles reads at most.
const (
	maxFileBytes  = 64 << 10
	maxDirBytes   = 1 << 20
	maxDirEntries = 512
)

// AddPrivateFiles teaches r the contents of .ssh, .gnupg and .aws in home:
// each file whole, and those of its lines and values that would not turn up in
// other text. It reads a bounded amount and skips what it cannot read.
func (r *Redactor) AddPrivateFiles(home string) {
	if home == "" {
		return
	}
	for _, dir := range privateDirs {
		// Breadth first, so that a deep cache cannot crowd out the keys.
		queue, budget := []string{filepath.Join(home, dir)}, maxDirBytes
		for i := 0; i < len(queue) && budget > 0; i++ {
			content, names := readPrivate(queue[i], maxDirEntries-len(queue))
			for _, name := range names {
				queue = append(queue, filepath.Join(queue[i], name))
			}
			budget -= len(content)
			r.AddFile(content)
		}
	}
}

// readPrivate returns a file's first bytes or a directory's first names.
func readPrivate(path string, maxNames int) (content string, names []string) {
	// Opening a device can act on it, and opening a FIFO wakes its writer.
	if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return "", nil
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return "", nil
	}
	defer f.Close()
	switch info, err := f.Stat(); {
	case err != nil:
	case info.Mode().IsRegular():
		data, _ := io.ReadAll(io.LimitReader(f, maxFileBytes))
		content = string(data)
	case info.IsDir() && maxNames > 0:
		names, _ = f.Readdirnames(maxNames)
		slices.Sort(names)
	}
	return content, names
}

// AddFile teaches r one such file.
func (r *Redactor) AddFile(content string) {
	content = strings.TrimSpace(content)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(content) >= minLineLen && strings.Contains(content, "\n") || isDistinctive(content) {
		r.known.add(kindPrivateFile, content)
	}
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, dashes) {
			continue
		}
		fields := strings.FieldsFunc(line, func(c rune) bool { return strings.ContainsRune(" \t=:,\"'#()", c) })
		// "IdentitiesOnly yes" is in every manual too.
		plainSetting := len(fields) <= 2 && letter.all(strings.Join(fields, ""))
		endOfKey := len(line) >= minInnerLen && len(fields) == 1 && padded.all(line) && strings.HasSuffix(line, "=")
		if len(line) >= minLineLen && !plainSetting || endOfKey {
			r.known.add(kindPrivateFile, line)
		}
		name := ""
		for _, field := range fields {
			if isDistinctive(field) || isSecretName(name) && !isPlaceholder(field) && (len(field) >= 12 || digit.count(field) > 0) {
				r.known.add(kindPrivateFile, field)
			}
			name = field
		}
	}
}

// isDistinctive tells a value from the words, host names, paths and names of
// algorithms that config files share with other text.
func isDistinctive(s string) bool {
	return len(s) >= 12 && !isFilePath(s) && !strings.ContainsAny(s, "@. ") && !strings.Contains(s, "-sha") &&
		(!isWords(s) || len(s) >= minLineLen && lower.count(s) == 0)
}

// NamesPrivateFile reports whether a command that starts in dir names, among
// its args, something in .ssh, .gnupg or .aws in home. It follows links, and
// looks into options such as --file=x and into scripts given as arguments.
func NamesPrivateFile(args []string, dir, home string) bool {
	if home == "" {
		return false
	}
	var roots []string
	for _, name := range privateDirs {
		root := filepath.Join(home, name)
		roots = append(roots, root)
		if resolved, err := filepath.EvalSymlinks(root); err == nil && resolved != root {
			roots = append(roots, resolved)
		}
	}
	seen := map[string]bool{"": true}
	private := func(word string) bool {
		if seen[word] {
			return false
		}
		seen[word] = true
		path := absolute(word, dir, home)
		if isUnder(filepath.Clean(path), roots) {
			return true
		}
		resolved, err := filepath.EvalSymlinks(path)
		return err == nil && isUnder(resolved, roots)
	}
	for _, arg := range args {
		if private(arg) {
			return true
		}
		arg = strings.NewReplacer(`"`, "", "'", "").Replace(arg)
		for word := range strings.FieldsFuncSeq(arg, func(c rune) bool { return strings.ContainsRune(" \t\n`=:,;@<>|&()", c) }) {
			if private(word) || len(word) > 2 && word[0] == '-' && private(word[2:]) {
				return true
			}
		}
	}
	return false
}

// absolute leaves the path uncleaned, because link/.. is not where it seems.
func absolute(word, dir, home string) string {
	switch first, rest, _ := strings.Cut(word, "/"); first {
	case "":
		return word
	case "~", "$HOME", "${HOME}", "~" + filepath.Base(home):
		return home + "/" + rest
	}
	return dir + "/" + word
}

// isUnder reports whether path, which may be a glob, is in one of the roots.
func isUnder(path string, roots []string) bool {
	parts := strings.Split(path, "/")
	return slices.ContainsFunc(roots, func(root string) bool {
		names := strings.Split(root, "/")
		return len(parts) >= len(names) && slices.EqualFunc(parts[:len(names)], names, matchesName)
	})
}

// matchesName matches as a shell does, where no wildcard stands for a leading dot.
func matchesName(pattern, name string) bool {
	if pattern == name {
		return true
	}
	ok, _ := filepath.Match(pattern, name)
	return ok && strings.HasPrefix(pattern, ".") == strings.HasPrefix(name, ".")
}

// AddAssignments teaches r the values in a file such as .env, but for plain words and numbers.
func (r *Redactor) AddAssignments(content string) {
	for line := range strings.Lines(content) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if value = strings.TrimSpace(value); value != "" && (value[0] == '"' || value[0] == '\'') {
			value, _, _ = strings.Cut(value[1:], value[:1])
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		if isSecretName(strings.TrimSpace(name)) || !letter.all(value) && digit.count(value) < len(value) {
			r.Add(kindPrivateFile, value)
		}
	}
}
