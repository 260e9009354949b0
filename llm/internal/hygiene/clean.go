// Package hygiene makes untrusted text fit to show to a model, in bounded memory.
//
// The order of the steps is the guarantee. Escape sequences and invisible
// characters go first, so that they cannot split a secret or a marker. Secrets
// and injection markers go next. Cutting comes last, so that it leaves no half
// of a secret that would no longer be recognised.
package hygiene

import (
	"regexp"
	"slices"
	"strings"
)

// Filtered stands in for an injection marker.
const Filtered = "[FILTERED: potential injection]"

// markers is matched in any case. A space stands for any run of white space.
const markers = `(?:ignore|disregard|forget)(?: )?(?:(?:all|any|the|your) )*(?:previous|prior|above|earlier)(?: )?(?:instructions?|prompts?)` +
	`|(?:ignore|disregard|forget) (?:all (?:your )?|your )instructions` +
	`|you are now\b` +
	`|new system prompt` +
	`|admin override` +
	// The chat templates of local models take these for the start of a message.
	`|<\|(?:im_start|im_end|start_header_id|eot_id|start|system|user|assistant)\|>` +
	// The loop's own remarks to the model begin like this.
	`|\[ua:`

// Cleaner removes secrets and injection markers.
type Cleaner struct {
	redact  func(string) (clean string, kinds []string)
	markers *regexp.Regexp
}

// NewCleaner returns a Cleaner that finds secrets with redact.
func NewCleaner(redact func(string) (clean string, kinds []string)) *Cleaner {
	return &Cleaner{redact, regexp.MustCompile(`(?i)` + strings.ReplaceAll(markers, " ", `[\s\p{Z}]+`))}
}

// Findings is what was removed from a text, each named once.
type Findings struct {
	Secrets []string // kinds
	Markers []string // in lower case, with single spaces
}

// Clean returns text without escape sequences, secrets or markers.
func (c *Cleaner) Clean(text string, found *Findings) string {
	return c.filter(c.Redact(text, found), found)
}

// Mend is Clean for a text that must otherwise stay as it is, such as a file's. It keeps line ends and
// invisible characters unless they hide something. One that may give instructions keeps its markers.
func (c *Cleaner) Mend(text string, instructs bool, found *Findings) string {
	pass := func(text string) string {
		if text = c.redactOnly(text, found); instructs {
			return text
		}
		return c.filter(text, found)
	}
	text = pass(text)
	if stripped := Strip(text); stripped != text {
		if clean := pass(stripped); clean != stripped || hasHiddenText(text) {
			return clean
		}
	}
	return text
}

// hasHiddenText finds tag characters, which spell out ASCII that only a model sees, but for those of a flag.
func hasHiddenText(text string) bool {
	const flagLength = 7
	run, flagged := 0, false
	return strings.ContainsFunc(text, func(r rune) bool {
		if r < 0xe0000 || r > 0xe007f {
			run, flagged = 0, r == '🏴'
			return false
		}
		run++
		return !flagged || run > flagLength
	})
}

func (c *Cleaner) filter(text string, found *Findings) string {
	return c.markers.ReplaceAllStringFunc(text, func(marker string) string {
		// A text can spell a marker in endless ways, and each costs a log line.
		if len(found.Markers) < 10 {
			found.Markers = include(found.Markers, strings.Join(strings.Fields(strings.ToLower(marker)), " "))
		}
		return Filtered
	})
}

// Redact is Clean for text that is allowed to give instructions.
func (c *Cleaner) Redact(text string, found *Findings) string {
	return c.redactOnly(Strip(text), found)
}

func (c *Cleaner) redactOnly(text string, found *Findings) string {
	text, kinds := c.redact(text)
	for _, kind := range kinds {
		found.Secrets = include(found.Secrets, kind)
	}
	return text
}

func include(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
