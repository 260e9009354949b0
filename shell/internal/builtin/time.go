package builtin

import (
	"cmp"
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/unixagent/ua/internal/fspath"
)

// timeBuffer is the size of bash's buffer for %(...)T. A text that does not fit is dropped.
const timeBuffer = 128

// cutTimeLayout cuts "(layout)T" from the start of a format.
func cutTimeLayout(format string) (layout, rest string, ok bool) {
	depth := 0
	for i, b := range []byte(format) {
		switch b {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			rest, ok = strings.CutPrefix(format[i+1:], "T")
			return format[1:i], rest, ok
		}
	}
	return "", "", false
}

func (p *printer) time(d directive, layout string) {
	t := time.Now()
	if len(p.args) > 0 {
		switch seconds := p.signed(); {
		case seconds == -2:
			p.err = Unsupported("printf '%(...)T' -2")
			return
		case seconds > 1<<56 || seconds < -1<<56: // the year overflows an int
			t = time.Unix(0, 0)
		case seconds != -1:
			t = time.Unix(seconds, 0)
		}
	}
	text := strftime(cmp.Or(layout, "%X"), t.In(p.zone()))
	if len(text) >= timeBuffer {
		text = ""
	}
	p.text(d, text)
}

// zone is the one that TZ names, if it is exported.
func (c *Call) zone() *time.Location {
	name := "/etc/localtime"
	if tz := c.Vars.Get("TZ"); tz.Exported && tz.IsSet() {
		name = cmp.Or(strings.TrimPrefix(tz.String(), ":"), "UTC")
	}
	path := fspath.Join("/usr/share/zoneinfo", name)
	data := zoneOfRule(name)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() < 1<<20 {
		data, _ = os.ReadFile(path)
	} else if name == "/etc/localtime" {
		return time.UTC
	}
	if zone, err := time.LoadLocationFromTZData(name, data); err == nil {
		return zone
	}
	return time.UTC
}

// zoneOfRule wraps a POSIX rule such as "EST5EDT" in a zone file, the only place
// where package time reads one. An invalid rule is UTC under its first word.
func zoneOfRule(rule string) []byte {
	name := rule[:strings.IndexFunc(rule+" ", func(r rune) bool { return r|0x20 < 'a' || r|0x20 > 'z' })]
	if len(name) < 3 {
		name = ""
	}
	block := append([]byte("TZif2"), make([]byte, 15+4*4)...)
	block = binary.BigEndian.AppendUint32(block, 1)
	block = binary.BigEndian.AppendUint32(block, uint32(len(name)+1))
	block = append(block, "\x00\x00\x00\x00\x00\x00"+name+"\x00"...)
	return []byte(string(block) + string(block) + "\n" + rule + "\n")
}

// strftime is glibc's, in the C locale.
func strftime(layout string, t time.Time) string {
	var out strings.Builder
	for {
		plain, spec, found := strings.Cut(layout, "%")
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		flags, rest := span(spec, "_-0^#")
		number, rest := span(rest, digits)
		width, _ := strconv.Atoi(number)
		width = min(width, timeBuffer)
		if len(rest) > 1 && (rest[0] == 'E' && has("cCxXyY", rest[1]) || rest[0] == 'O' && has("bBhdeHIklmMSuUVwWy", rest[1])) {
			rest = rest[1:]
		}
		if rest == "" {
			return out.String() + "%" + spec
		}
		verb := rest[0]
		layout = rest[1:]
		text, natural, filler := timeField(verb, t)
		if text == "" && verb != 'Z' {
			text = "%" + spec[:len(spec)-len(layout)]
		}
		if has(flags, '#') && has("pZ", verb) {
			text = strings.ToLower(text)
		} else if has(flags, '^') && verb != 'P' || has(flags, '#') && has("aAbBh", verb) {
			text = strings.ToUpper(text)
		}
		if i := strings.LastIndexAny(flags, "_-0"); i >= 0 {
			if filler = " "; flags[i] == '0' {
				filler = "0"
			} else if flags[i] == '-' {
				natural = 0
			}
		}
		if verb == 'z' {
			out.WriteString(t.Format("-0700")[:1])
		}
		out.WriteString(strings.Repeat(filler, max(0, max(width, natural)-len(text))) + text)
	}
}

// timeField returns a field's text, and the width to which it is filled by default.
func timeField(verb byte, t time.Time) (text string, width int, filler string) {
	isoYear, isoWeek := t.ISOWeek()
	weekday, hour12 := int(t.Weekday()), (t.Hour()+11)%12+1
	_, offset := t.Zone()
	minutes := max(offset, -offset) / 60
	for _, f := range []struct {
		verb         byte
		value, width int
		filler       string
	}{
		{'C', t.Year() / 100, 2, "0"},
		{'d', t.Day(), 2, "0"},
		{'e', t.Day(), 2, " "},
		{'g', isoYear % 100, 2, "0"},
		{'G', isoYear, 1, "0"},
		{'H', t.Hour(), 2, "0"},
		{'I', hour12, 2, "0"},
		{'j', t.YearDay(), 3, "0"},
		{'k', t.Hour(), 2, " "},
		{'l', hour12, 2, " "},
		{'m', int(t.Month()), 2, "0"},
		{'M', t.Minute(), 2, "0"},
		{'s', int(t.Unix()), 1, " "},
		{'S', t.Second(), 2, "0"},
		{'u', (weekday+6)%7 + 1, 1, "0"},
		{'U', (t.YearDay() + 6 - weekday) / 7, 2, "0"},
		{'V', isoWeek, 2, "0"},
		{'w', weekday, 1, "0"},
		{'W', (t.YearDay() + 6 - (weekday+6)%7) / 7, 2, "0"},
		{'y', t.Year() % 100, 2, "0"},
		{'Y', t.Year(), 1, "0"},
		{'z', minutes/60*100 + minutes%60, 4, "0"},
	} {
		if f.verb == verb {
			return strconv.Itoa(f.value), f.width, f.filler
		}
	}
	return timeWords(verb, t), 0, " "
}

func timeWords(verb byte, t time.Time) string {
	switch verb {
	case 'a':
		return t.Format("Mon")
	case 'A':
		return t.Format("Monday")
	case 'b', 'h':
		return t.Format("Jan")
	case 'B':
		return t.Format("January")
	case 'c':
		return strftime("%a %b %e %T %Y", t)
	case 'D', 'x':
		return t.Format("01/02/06")
	case 'F':
		return strftime("%Y-%m-%d", t)
	case 'n':
		return "\n"
	case 'p':
		return t.Format("PM")
	case 'P':
		return t.Format("pm")
	case 'r':
		return t.Format("03:04:05 PM")
	case 'R':
		return t.Format("15:04")
	case 't':
		return "\t"
	case 'T', 'X':
		return t.Format("15:04:05")
	case 'Z':
		name, _ := t.Zone()
		return name
	case '%':
		return "%"
	}
	return ""
}
