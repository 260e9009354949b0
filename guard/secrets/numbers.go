package secrets

import (
	"slices"
	"strings"
)

// number is groups of digits with single separators between them.
type number struct {
	start  int
	groups []group
}

type group struct {
	start, end int
	before     byte // the separator, or 0
}

// maxGroups is as many as a phone number in pairs has.
const maxGroups = 8

// findNumbers finds card, social security and phone numbers.
func findNumbers(spans []span, text string) []span {
	var room [maxGroups]group
	for i := 0; i < len(text); i++ {
		if text[i]-'0' > 9 {
			continue
		}
		n := readNumber(text, i, room[:0])
		if i = n.groups[0].end; n.groups[len(n.groups)-1].end-n.start < len("5551234") || !standsApart(text, n.start) {
			continue
		}
		if s, found := n.identify(text); found {
			spans, i = append(spans, s), s.end
		}
	}
	return spans
}

func readNumber(text string, i int, groups []group) number {
	for before := byte(0); ; {
		end := digit.skip(text, i)
		if groups = append(groups, group{i, end, before}); len(groups) == maxGroups || end == len(text) {
			break
		}
		if before, i = text[end], end+1; before != ' ' && before != '-' && before != '.' && before != ')' && before != '(' {
			break
		} else if before == ' ' && strings.HasPrefix(text[i:], "(") || before == ')' && (strings.HasPrefix(text[i:], " ") || strings.HasPrefix(text[i:], "-")) {
			i++
		}
		if !digit.at(text, i) {
			break
		}
	}
	return number{groups[0].start, groups}
}

// standsApart is false within a name, a fraction or a longer code.
func standsApart(text string, i int) bool {
	if i == 0 {
		return true
	}
	c := text[i-1]
	if c == '-' && digit.at(text, i-2) { // grep's line number, as in notes.txt-13-
		before := strings.TrimRight(text[max(0, i-16):i-1], "0123456789")
		return strings.HasSuffix(before, "-") && letter.at(before, len(before)-2) && strings.Contains(before, ".")
	}
	return startsWord(text, i) && c != '_' && (c != '.' && c != '-' || !digit.at(text, i-2) && (c == '-' || letter.at(text, i-2)))
}

func endsApart(text string, i int) bool {
	isExtension := strings.HasPrefix(text[i:], "x") && digit.at(text, i+1) && i >= 5 && text[i-5] == '-'
	return isExtension || !identifier.at(text, i) && (!digit.at(text, i+1) || text[i] != '.' && text[i] != '-')
}

// shaped returns the end of the first groups if they have these lengths, and one of the separators throughout.
func (n number) shaped(text, separators string, lengths ...int) (end int, ok bool) {
	if len(n.groups) < len(lengths) {
		return 0, false
	}
	for i, g := range n.groups[:len(lengths)] {
		if g.end-g.start != lengths[i] || i > 0 && (g.before != n.groups[1].before || strings.IndexByte(separators, g.before) < 0) {
			return 0, false
		}
		end = g.end
	}
	return end, endsApart(text, end)
}

// identify wants a label for the longest cards in one piece, which 64-bit constants resemble.
func (n number) identify(text string) (span, bool) {
	for _, lengths := range [...][]int{{n.groups[0].end - n.start}, {4, 4, 4, 4, 3}, {4, 4, 4, 4}, {4, 6, 5}, {4, 6, 4}, {4, 4, 4, 3}} {
		if end, ok := n.shaped(text, " -.", lengths...); ok && isCard(text[n.start:end]) && (lengths[0] <= 16 || isLabelled(text[:n.start], "card", "pan", "cc")) {
			return span{n.start, end, kindCard}, true
		}
	}
	end, ok := n.shaped(text, "- ", 3, 2, 4)
	if !ok {
		end, ok = n.shaped(text, "", 9)
	}
	if ok && isSSN(digitsOf(text[n.start:end])) && (text[n.start+3] == '-' || isLabelled(text[:n.start], "ssn", "social security")) {
		return span{n.start, end, kindSSN}, true
	}
	return n.phone(text)
}

func digitsOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// issuers are the ranges of the card networks, by their first digits.
var issuers = [...]struct {
	from, to          string
	shortest, longest int
}{
	{"4", "4", 16, 16}, {"4", "4", 13, 13}, {"4", "4", 19, 19}, // Visa
	{"51", "55", 16, 16}, {"2221", "2720", 16, 16}, // Mastercard
	{"34", "34", 15, 15}, {"37", "37", 15, 15}, // American Express
	{"300", "305", 14, 16}, {"36", "36", 14, 16}, {"38", "39", 14, 16}, // Diners Club
	{"3528", "3589", 16, 19},                   // JCB
	{"2200", "2204", 16, 19},                   // Mir
	{"50", "50", 16, 19}, {"56", "67", 16, 19}, // Maestro, Discover, UnionPay, RuPay
}

func isCard(text string) bool {
	if len(text) < 13 || len(text) > 23 {
		return false
	}
	digits, sum := digitsOf(text), 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	for _, r := range issuers {
		if head := digits[:len(r.from)]; r.from <= head && head <= r.to && r.shortest <= len(digits) && len(digits) <= r.longest {
			return sum%10 == 0
		}
	}
	return false
}

// isSSN takes the area 9xx too, which taxpayer numbers have.
func isSSN(digits string) bool {
	return digits[:3] != "000" && digits[:3] != "666" && digits[3:5] != "00" && digits[5:] != "0000"
}

// isLabelled looks for one of the words shortly before the end of a line.
func isLabelled(before string, words ...string) bool {
	before = before[max(0, len(before)-28):]
	before = before[strings.LastIndexAny(before, "\n0123456789")+1:]
	lowered := strings.ToLower(before)
	return len(lowered) == len(before) && slices.ContainsFunc(words, func(word string) bool {
		i := strings.LastIndex(lowered, word)
		return i >= 0 && (!letter.at(before, i-1) || upper.at(before, i)) && !lower.at(before, i+len(word))
	})
}

func (n number) phone(text string) (span, bool) {
	start, opened := n.start, n.start > 0 && text[n.start-1] == '('
	if opened && len(n.groups) > 1 && n.groups[1].before == ')' {
		start--
	}
	if plus := n.start - 1; plus >= 0 && text[plus] == '+' && text[n.start] != '0' && !identifier.at(text, plus-1) && !strings.HasSuffix(text[:plus], ")") {
		if plus > 0 && text[plus-1] == '(' && len(n.groups) > 1 && n.groups[1].before == ')' {
			plus--
		}
		country := n.groups[0].end - n.start
		end, count := n.upTo(text, 15)
		isFraction := len(n.groups) > 1 && n.groups[1].before == '.' && (len(n.groups) == 2 || n.groups[2].before != '.')
		if !isFraction && (count >= 11 || count >= 9 && country <= 3) && (text[n.start] != '1' || count == 11) {
			return span{plus, end, kindPhone}, true
		}
	}
	if end, ok := n.northAmerican(text); ok {
		return span{start, end, kindPhone}, true
	}
	end, count := n.upTo(text, 13)
	_, isDate := n.shaped(text, "-.", 4, 2, 2)
	return span{start, end, kindPhone}, count >= 7 && !isDate && isLabelled(text[:n.start], "phone", "telephone", "tel", "mobile", "fax", "whatsapp")
}

// upTo takes as many groups as have at most so many digits.
func (n number) upTo(text string, limit int) (end, count int) {
	sum := 0
	for _, g := range n.groups {
		if sum += g.end - g.start; sum > limit {
			break
		} else if endsApart(text, g.end) {
			end, count = g.end, sum
		}
		if sum == 11 && text[n.start] == '1' {
			break
		}
	}
	return end, count
}

// northAmerican knows three, three and four digits, after an optional 1.
func (n number) northAmerican(text string) (end int, ok bool) {
	g := n.groups
	if len(g) > 3 && text[g[0].start:g[0].end] == "1" {
		g = g[1:]
	}
	if len(g) < 3 || g[0].end-g[0].start != 3 || g[1].end-g[1].start != 3 || g[2].end-g[2].start != 4 || text[g[0].start] == '0' || !endsApart(text, g[2].end) {
		return 0, false
	}
	if g[1].before == ' ' && g[2].before == ' ' { // or it is a row of a table
		return g[2].end, len(g) == 3 && text[g[0].start] != '1' && !digit.at(text, space.skipBack(text, n.start)-1)
	}
	return g[2].end, g[1].before == g[2].before || g[1].before == ')' || g[1].before == ' ' && g[2].before == '-'
}
