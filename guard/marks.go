package guard

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Before a script runs, some of its text is not known. A mark stands in its
// place, so that one set of rules serves both judgements and a mark survives
// being parsed again by eval. Marks are Unicode noncharacters, and are removed
// from all input.
const (
	unknown  = "\ufdd0" // any text
	foreign  = "\ufdd1" // text that was downloaded or decoded
	wildcard = "\ufdd2" // an unquoted *

	markLead = "\xef\xb7" // the bytes that the marks begin with
	marks    = unknown + foreign + wildcard

	// ownProcess stands for $$ and $!, in the form of a job's name.
	ownProcess = "%" + unknown
)

// contents stands for the text of a file, and keeps its name for a warning.
func contents(file string) string {
	if !known(file) || strings.ContainsAny(file, "'\n") {
		return derived(file)
	}
	return unknown + "'" + file + "'" + unknown
}

// fileOf returns the file whose contents text is, or "".
func fileOf(text string) string {
	file, ok := strings.CutPrefix(text, unknown+"'")
	if file, end := strings.CutSuffix(file, "'"+unknown); ok && end && known(file) {
		return file
	}
	return ""
}

// nameless drops the name from the contents of a file.
func nameless(text string) string {
	if fileOf(text) != "" {
		return unknown
	}
	return text
}

// known reports whether text holds no mark.
func known(text string) bool {
	return !strings.Contains(text, markLead) || !strings.ContainsAny(text, marks)
}

func isForeign(text string) bool { return strings.Contains(text, foreign) }

// leadsForeign reports whether code is foreign from its start, rather than a
// program that has foreign data in it.
func leadsForeign(code string) bool {
	return strings.HasPrefix(strings.TrimLeft(code, " \t\n"+unknown), foreign)
}

// derived returns the mark for text that is computed from sources.
func derived(sources ...string) string {
	if slices.ContainsFunc(sources, isForeign) {
		return foreign
	}
	return unknown
}

func replaceMarks(text, hidden, star string) string {
	if known(text) {
		return text
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, unknown, hidden), foreign, hidden)
	return strings.ReplaceAll(text, wildcard, star)
}

func unmarked(text string) string { return replaceMarks(text, "\ufffd", "\ufffd") }

func allUnmarked(words []string) []string {
	clean := make([]string, len(words))
	for i, word := range words {
		clean[i] = unmarked(word)
	}
	return clean
}

// shown is text as people see it.
func shown(text string) string { return replaceMarks(text, "…", "*") }

// shownArgs writes arguments as a shell would read them back.
func shownArgs(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = shown(arg)
		if arg == "" || strings.ContainsFunc(arg, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'\\$`;&|<>()*?#", r) }) {
			if quoted, err := syntax.Quote(words[i], syntax.LangBash); err == nil {
				words[i] = quoted
			}
		}
	}
	return strings.Join(words, " ")
}
