package secrets

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// The kinds of personal data.
const (
	kindEmail = "email"
	kindPhone = "phone"
	kindCard  = "credit_card"
	kindSSN   = "ssn"
)

// PersonalKinds returns all that are built in.
func PersonalKinds() []string { return []string{kindEmail, kindPhone, kindCard, kindSSN} }

// Personal says which personal data a Redactor replaces beside the secrets.
type Personal struct {
	Kinds    []string // of PersonalKinds
	Patterns []Pattern
	// Keep lists what stays all the same, in the syntax of path.Match and in any case.
	Keep []string
}

// Pattern is a user's own kind. If the expression has a group named "redact", only that is replaced.
type Pattern struct {
	Kind   string
	Regexp *regexp.Regexp
}

// SetPersonal makes r replace personal data too.
func (r *Redactor) SetPersonal(p Personal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.personal = p
	r.known.kinds = append(r.known.kinds, p.Kinds...)
	for _, pattern := range p.Patterns {
		r.known.kinds = append(r.known.kinds, pattern.Kind)
	}
}

// find appends the personal data of a text that holds no secret and begins at offset.
func (p *Personal) find(found []span, text string, offset int) []span {
	var spans []span
	if len(p.Kinds) > 0 {
		spans = slices.DeleteFunc(findNumbers(findEmails(nil, text), text), func(s span) bool { return !slices.Contains(p.Kinds, s.kind) })
	}
	for _, pattern := range p.Patterns {
		group := 2 * max(0, pattern.Regexp.SubexpIndex("redact"))
		for _, at := range pattern.Regexp.FindAllStringSubmatchIndex(text, -1) {
			if at[group] < at[group+1] {
				spans = append(spans, span{at[group], at[group+1], pattern.Kind})
			}
		}
	}
	for _, s := range merge(slices.DeleteFunc(spans, func(s span) bool { return p.keeps(text[s.start:s.end]) })) {
		found = append(found, span{offset + s.start, offset + s.end, s.kind})
	}
	return found
}

func (p *Personal) keeps(value string) bool {
	return slices.ContainsFunc(p.Keep, func(pattern string) bool {
		ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(value))
		return ok
	})
}
