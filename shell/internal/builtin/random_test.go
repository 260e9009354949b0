package builtin

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// dice draws the parts of random commands from a fixed seed.
type dice struct{ *rand.Rand }

func (d dice) one(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) some(most int, choices ...string) (parts []string) {
	for range d.IntN(most + 1) {
		parts = append(parts, d.one(choices...))
	}
	return parts
}

func (d dice) word(most int, choices ...string) string {
	return Quote(strings.Join(d.some(most, choices...), ""), true)
}

func (d dice) test() string {
	words := d.some(7, "!", "'('", "')'", "-a", "-o", "-n", "-z", "=", "!=", "-eq", "-lt", "1", "x", "''", "-d", ".", "-t")
	return "test " + strings.Join(words, " ") + "; show"
}

func (d dice) printf() string {
	format := "%" + strings.Join(d.some(2, "-", "+", " ", "#", "0"), "") + d.one("", "", "1", "7", "25") +
		d.one("", "", ".", ".0", ".1", ".3", ".22") + d.one(strings.Split("diouxXeEfFgGscbq", "")...)
	arg := d.one("0", "-0", "1", "-1", "255", "010", "0x1F", "0.5", "2.5", "2.675", "0.1", "1e10", "1e-5", "99999.96",
		"123456789.125", "inf", "-nan", "''", "1x", ".5e", "0x1.8p1", "9223372036854775808", "-9223372036854775809")
	return fmt.Sprintf("printf '[%s]' %s; show", format, arg)
}

func (d dice) read() string {
	return fmt.Sprintf("a= b= c=; IFS=%s read %s %s <<<%s; show \"${a[@]}\" \"$b\" \"$c\" \"$REPLY\"; unset a",
		d.one("' '", "':'", "' :'", "''", "':,'", `$' \t\n'`), d.one("", "", "-r", "-n3", "-N4", "-d,", "-d ''"),
		d.one("", "a", "a b", "a b c", "-a a"), d.word(9, "x", "y", "é", " ", " ", ":", ":", ",", "\t", `\x`, `\:`, "\\\n"))
}

func (d dice) match() string {
	return fmt.Sprintf("unset BASH_REMATCH; match %s %s; show \"${BASH_REMATCH[0]}\"", d.word(6, "a", "a", "b", " ", "-", "]", "é", `\`),
		d.word(5, "a", "b", ".", "*", "+", "?", "|", "(", ")", "(a|ab)", "[", "]", "[^a]", "-", "^", "$", "{2}", "{,1}", "{", `\w`, `\.`))
}

func (d dice) getopts() string {
	return fmt.Sprintf(`OPTIND=1; while getopts %s o %s; do printf '%%s ' "$o${OPTARG-U}$OPTIND"; done; show "$o" "${OPTARG-U}" $OPTIND`,
		d.one("ab", "a:b", ":ab:", "''", ":"), strings.Join(d.some(4, "-a", "-b", "-ab", "-bax", "-", "--", "x", "''", "-:", "--a"), " "))
}

func TestRandomCommandsAgainstBash(t *testing.T) {
	needBash(t)
	for name, command := range map[string]func(dice) string{
		"test": dice.test, "printf": dice.printf, "read": dice.read, "match": dice.match, "getopts": dice.getopts,
	} {
		t.Run(name, func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(1, 2))}
			for range 10 {
				var script strings.Builder
				for range 300 {
					line := command(d)
					fmt.Fprintf(&script, "printf '%%s => ' %s; %s\n", Quote(line, true), line)
				}
				compare(t, script.String())
			}
		})
	}
}
