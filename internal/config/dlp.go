package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/unixagent/ua/guard/secrets"
)

// DLP is the [dlp] table: what is kept from a model beside secrets.
type DLP struct {
	Enabled bool
	secrets.Personal
	Attachments string
	LogBodies   bool
}

func (d *DLP) keys() []key {
	return []key{
		{"dlp.enabled", boolean(&d.Enabled)},
		{"dlp.kinds", list(&d.Kinds, func(to *string) setter { return oneOf(to, secrets.PersonalKinds()...) })},
		{"dlp.patterns", d.addPatterns},
		{"dlp.keep", list(&d.Keep, func(to *string) setter { return checked(to, checkKept) })},
		{"dlp.attachments", oneOf(&d.Attachments, "refuse", "pass")},
		{"dlp.log_bodies", boolean(&d.LogBodies)},
	}
}

func (d *DLP) addPatterns(table *node, name string) error {
	if _, ok := table.value.(map[string]any); !ok {
		return table.wrongType(name, `a table, such as { employee = 'E-\d{6}' }`)
	}
	for _, n := range table.children {
		p := secrets.Pattern{Kind: n.name}
		if !isPlainName(n.name, 32) {
			return n.errorf("%s: %q must be at most 32 letters, digits, - and _", name, n.name)
		} else if err := parsed(&p.Regexp, parseExpression)(n, name+"."+n.name); err != nil {
			return err
		}
		d.Patterns = append(slices.Clip(d.Patterns), p)
	}
	return nil
}

func parseExpression(s string) (*regexp.Regexp, error) {
	r, err := regexp.Compile(s)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w (the syntax is RE2's, which has no look-around)", err)
	case slices.Contains([]byte(s), '\b'):
		return nil, errors.New(`in double quotes \b is a backspace: put the pattern in single quotes`)
	case r.MatchString(""):
		return nil, errors.New("it matches the empty text")
	}
	return r, nil
}

func checkKept(s string) error {
	if _, err := path.Match(s, ""); err != nil || s == "" {
		return fmt.Errorf("%q is neither a value nor a pattern such as *@example.com", s)
	}
	return nil
}

// undoTightening takes back what makes d stricter than before.
func (d *DLP) undoTightening(before DLP) {
	later(&d.Enabled, before.Enabled, false, true)
	later(&d.Attachments, before.Attachments, "pass", "refuse")
	fewer(&d.Keep, before.Keep)
	if isSubset(before.Kinds, d.Kinds) {
		d.Kinds = before.Kinds
	}
}
