// Command manual writes ua's man page and its completions for bash, zsh and
// fish, all from the command tree, into a directory such as ~/.local/share:
//
//	go run ./scripts/manual [-version VERSION] [-date DATE] DIR
package main

import (
	"bytes"
	"embed"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/unixagent/ua/internal/cli"
)

//go:embed *.tmpl
var templates embed.FS

var outputs = map[string]string{
	"man.tmpl":  "man/man1/ua.1",
	"bash.tmpl": "bash-completion/completions/ua",
	"zsh.tmpl":  "zsh/site-functions/_ua",
	"fish.tmpl": "fish/vendor_completions.d/ua.fish",
}

var functions = template.FuncMap{
	"join":    func(words []string) string { return strings.Join(words, " ") },
	"replace": strings.ReplaceAll,
	"lines":   lines,
	"roff":    roff,
	"zsh":     strings.NewReplacer(`'`, `'\''`, `\`, `\\`, `[`, `\[`, `]`, `\]`, `:`, `\:`, `$`, `\$`).Replace,
	"fish":    strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
}

func main() {
	version, date := flag.String("version", "", "the man page's version"), flag.String("date", "", "the man page's date")
	if flag.Parse(); flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: go run ./scripts/manual [-version VERSION] [-date DATE] DIR")
		os.Exit(2)
	}
	if err := write(flag.Arg(0), *version, *date); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func write(dir, version, date string) error {
	all, err := template.New("").Funcs(functions).ParseFS(templates, "*.tmpl")
	if err != nil {
		return err
	}
	data := map[string]any{"Version": version, "Date": date, "Commands": commandsOf(cli.Tree())}
	for name, path := range outputs {
		var text bytes.Buffer
		if err := all.ExecuteTemplate(&text, name, data); err != nil {
			return err
		}
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func lines(text string) (trimmed []string) {
	for line := range strings.Lines(text) {
		trimmed = append(trimmed, strings.TrimSpace(line))
	}
	return trimmed
}

// roff keeps text from being read as a request, and its quotes and dashes fit to paste.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`).Replace(text)
}
