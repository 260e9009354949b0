package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/unixagent/ua/guard"
)

// command is what the templates know of one command. What its operands and
// its options' values may be is read from its help.
type command struct {
	Path, Summary, Synopsis, About, Examples string
	Options                                  []option
	Below                                    []*cli.Command
	Keywords                                 []string // a first operand, as in `ua allow read`
	TakesFiles, TakesProgram                 bool
}

type option struct {
	Names                 []string // with their dashes
	Value, Usage, Default string
	Kind                  string // of its value: file, directory, choice or text
	Choices               []string
}

// commandsOf lists the tree with the root first.
func commandsOf(app *cli.App) []command {
	root := &cli.Command{Usage: app.Usage, UsageText: app.UsageText, Description: app.Description, Subcommands: app.Commands}
	// ua is also the shell, whose flags may come before any command.
	root.Flags = append(slices.Clone(app.Command("sh").Flags), &cli.BoolFlag{Name: "version", Usage: "print the version, the commit and the Go release of this build"})
	return flatten("ua", root)
}

func flatten(path string, c *cli.Command) []command {
	about := regexp.MustCompile(`(?s)^(.*?)\s*(?:Examples?:\n(.*))?$`).FindStringSubmatch(c.Description)
	this := command{Path: path, Summary: c.Usage, Synopsis: c.UsageText, About: about[1], Examples: about[2], Below: c.Subcommands}
	if this.Synopsis == "" && len(c.Subcommands) > 0 {
		this.Synopsis = path + " COMMAND"
	} else if this.Synopsis == "" {
		this.Synopsis = path + " [OPTION...]"
	}
	flags := slices.Clone(c.Flags)
	if strings.Contains(c.UsageText, " -c SCRIPT") {
		flags = append(flags, &cli.StringFlag{Name: "c", Usage: "run `SCRIPT`"})
	}
	for _, f := range append(flags, cli.HelpFlag) {
		this.Options = append(this.Options, optionOf(f.(cli.DocGenerationFlag)))
	}
	this.readOperands()
	all := []command{this}
	for _, below := range c.Subcommands {
		all = append(all, flatten(path+" "+below.Name, below)...)
	}
	return all
}

func (c *command) readOperands() {
	words := strings.Fields(c.Synopsis)
	for i, word := range words[1:] {
		before, name := strings.TrimPrefix(words[i], "["), strings.Trim(word, "[].")
		switch {
		case before == "--":
			c.TakesProgram = c.TakesProgram || name == "TOOL" || name == "SERVER"
		case strings.HasPrefix(before, "-") && !strings.HasSuffix(before, "]"): // an option's value
		case kindOf(name) != "text":
			c.TakesFiles = c.TakesFiles || len(c.Below) == 0
		case word != "ua" && regexp.MustCompile(`^[a-z]+(\|[a-z]+)*$`).MatchString(word) && (before == "|" || strings.HasSuffix(before, "]")):
			c.Keywords = append(c.Keywords, strings.Split(word, "|")...)
		}
	}
	slices.Sort(c.Keywords)
	c.Keywords = slices.Compact(c.Keywords)
}

func kindOf(placeholder string) string {
	switch {
	case placeholder == "DIR" || placeholder == "WORKSPACE":
		return "directory"
	case placeholder == "PATH" || strings.HasSuffix(placeholder, "FILE"):
		return "file"
	}
	return "text"
}

func optionOf(f cli.DocGenerationFlag) option {
	o := option{Usage: strings.ReplaceAll(f.GetUsage(), "`", "")}
	for _, name := range f.Names() {
		o.Names = append(o.Names, "--"[:min(len(name), 2)]+name)
	}
	if !f.TakesValue() {
		return o
	}
	_, rest, _ := strings.Cut(f.GetUsage(), "`")
	placeholder, rest, _ := strings.Cut(rest, "`")
	o.Value, o.Kind, o.Default = cmp.Or(placeholder, "VALUE"), kindOf(placeholder), f.GetDefaultText()
	if o.Choices = choices(placeholder, rest); o.Choices != nil {
		o.Kind = "choice"
	}
	return o
}

// choices reads a list that follows a placeholder, such as ": day, run or model".
func choices(placeholder, rest string) (words []string) {
	if highest, ok := map[string]guard.Class{"CLASS": guard.Denied, "CLASSES": guard.Denied - 1}[placeholder]; ok {
		for class := range highest + 1 {
			words = append(words, class.String())
		}
		return words
	}
	rest = strings.Replace(regexp.MustCompile(` \(.*?\)`).ReplaceAllString(rest, ""), " or ", ", ", 1)
	if !regexp.MustCompile(`^: \w+(, \w+)+$`).MatchString(rest) {
		return nil
	}
	return strings.Split(rest[2:], ", ")
}
