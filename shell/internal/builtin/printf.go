package builtin

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	outputChunk  = 64 << 10
	maxPrecision = 1 << 24
)

// printer is one run of printf.
type printer struct {
	*Call
	args    []string // those not used yet
	target  string   // of -v
	out     []byte   // not written yet
	count   int      // for %n
	stopped bool     // by \c or a bad format
	failed  bool     // the status is 1
	err     error    // ends printf at once
}

// directive is what stands between a % and its conversion.
type directive struct {
	flags            string
	width, precision int // the precision is negative if there is none
}

func (d directive) has(flag byte) bool { return has(d.flags, flag) }

func printf(c *Call) error {
	options, args, err := c.options("v:")
	if err != nil {
		return err
	}
	p := printer{Call: c}
	for _, o := range options {
		if p.target = o.value; !validTarget(p.target) {
			return c.badName(2, p.target)
		}
	}
	if len(args) == 0 {
		return c.Fail(2, "usage: printf [-v var] format [arguments]")
	}
	for p.args = args[1:]; ; {
		left := len(p.args)
		p.format(args[0])
		if p.stopped || p.err != nil || len(p.args) == 0 || len(p.args) == left {
			break
		}
	}
	p.flush(len(p.out))
	if p.err == nil && p.target != "" {
		p.err = c.Assign(p.target, beforeNUL(string(p.out)))
	}
	if p.err != nil {
		return p.err
	}
	return status(!p.failed)
}

func (p *printer) flush(n int) {
	if n > 0 && p.target == "" && p.err == nil {
		p.err = p.Print(string(p.out[:n]))
		p.out = append(p.out[:0], p.out[n:]...)
	}
}

func (p *printer) write(text string) {
	p.out = append(p.out, text...)
	p.count += len(text)
	if len(p.out) >= outputChunk && p.err == nil {
		p.err = p.Ctx.Err()
		p.flush(len(p.out))
	}
}

// warn prints a message after the whole lines so far, as bash's buffering has it.
func (p *printer) warn(format string, args ...any) {
	p.flush(bytes.LastIndexByte(p.out, '\n') + 1)
	_ = p.Fail(1, format, args...)
}

func (p *printer) abandon(format string, args ...any) {
	p.warn(format, args...)
	p.failed, p.stopped = true, true
}

func (p *printer) next() (arg string) {
	if len(p.args) > 0 {
		arg, p.args = p.args[0], p.args[1:]
	}
	return arg
}

func (p *printer) format(format string) {
	p.count = 0
	for format != "" && !p.stopped && p.err == nil {
		var text string
		switch i := strings.IndexAny(format, `\%`); {
		case i < 0:
			text, format = format, ""
		case i > 0:
			text, format = format[:i], format[i:]
		case format[0] == '\\':
			wide := len(format) > 1 && has("uU", format[1]) && UTF8(p.Vars)
			text, format = escape(format[1:], formatEscapes, wide)
		case strings.HasPrefix(format, "%%"):
			text, format = "%", format[2:]
		default:
			format = p.convert(format[1:])
		}
		p.write(text)
	}
}

// convert prints the conversion that follows a %, and returns the rest of the format.
func (p *printer) convert(format string) string {
	d, rest := p.directive(format)
	if p.err != nil {
		return ""
	}
	if rest == "" {
		p.abandon("`%%%s': missing format character", format)
		return ""
	}
	switch verb := rest[0]; verb {
	case 's':
		p.text(d, p.next())
	case 'c':
		p.pad(d, (p.next() + "\x00")[:1])
	case 'b':
		var text string
		text, p.stopped = unescape(p.next(), argumentEscapes, UTF8(p.Vars))
		p.text(d, text)
		p.failed = p.failed && !p.stopped // bash forgets earlier invalid numbers
	case 'q':
		p.text(d, quoteWord(p.next(), UTF8(p.Vars)))
	case 'Q':
		// Only a precision in digits applies to the argument. A bare one empties the result.
		switch _, precision, _ := strings.Cut(format[:len(format)-len(rest)], "."); {
		case precision == "":
			p.text(d, quoteWord(p.next(), UTF8(p.Vars)))
		case precision[0] == '*':
			p.pad(d, quoteWord(p.next(), UTF8(p.Vars)))
		default:
			p.pad(d, quoteWord(d.truncate(p.next()), UTF8(p.Vars)))
		}
	case 'n':
		if name := p.next(); syntax.ValidName(name) {
			_ = p.Assign(name, strconv.Itoa(p.count)) // bash too reports it and goes on
		} else if name != "" {
			p.abandon("`%s': not a valid identifier", name)
		}
	case '(':
		layout, after, ok := cutTimeLayout(rest)
		if !ok {
			p.warn("warning: invalid time format specification")
			p.write("%")
			return format
		}
		p.time(d, layout)
		return after
	case 'd', 'i', 'o', 'u', 'x', 'X', 'a', 'A', 'e', 'E', 'f', 'F', 'g', 'G':
		if d.precision > maxPrecision {
			p.err = Unsupported("printf with a precision of many millions")
		} else if has("diouxX", verb) {
			p.integer(d, verb)
		} else {
			p.float(d, verb)
		}
	default:
		p.abandon("`%s': invalid format character", rest[:1])
	}
	return rest[1:]
}

func (p *printer) directive(format string) (d directive, rest string) {
	d.flags, rest = span(format, "#'-+ 0")
	if d.width, rest = p.size(rest); d.width < 0 {
		d.flags, d.width = d.flags+"-", -d.width
	}
	d.precision = -1
	if strings.HasPrefix(rest, ".-") {
		p.err = Unsupported("printf with a negative precision in its format")
	} else if strings.HasPrefix(rest, ".") {
		d.precision, rest = p.size(rest[1:])
	}
	return d, strings.TrimLeft(rest, "hjlLtz")
}

// size reads a width or a precision.
func (p *printer) size(format string) (int, string) {
	var n int64
	rest, star := strings.CutPrefix(format, "*")
	if star {
		n = p.signed()
	} else if number, after := span(format, digits); number != "" {
		n, _ = strconv.ParseInt(number, 10, 64)
		rest = after
	}
	if n > math.MaxInt32 || n < -math.MaxInt32 {
		p.err = Unsupported("printf with a width or precision beyond 31 bits")
	}
	return int(n), rest
}

func (d directive) truncate(text string) string {
	if d.precision >= 0 && d.precision < len(text) {
		return text[:d.precision]
	}
	return text
}

func (p *printer) text(d directive, text string) { p.pad(d, d.truncate(text)) }

func (p *printer) pad(d directive, text string) {
	if !d.has('-') {
		p.repeat(" ", d.width-len(text))
	}
	p.write(text)
	if d.has('-') {
		p.repeat(" ", d.width-len(text))
	}
}

func (p *printer) repeat(filler string, n int) {
	for ; n > 0 && p.err == nil; n -= outputChunk {
		p.write(strings.Repeat(filler, min(n, outputChunk)))
	}
}

// number pads a number, with any zeros between its prefix and its digits.
func (p *printer) number(d directive, prefix, body string) {
	if !d.has('0') || d.has('-') {
		p.pad(d, prefix+body)
		return
	}
	p.write(prefix)
	p.repeat("0", d.width-len(prefix)-len(body))
	p.write(body)
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

func (p *printer) integer(d directive, verb byte) {
	var prefix, body string
	switch verb {
	case 'd', 'i':
		n := p.signed()
		prefix, body = d.sign(n < 0), strings.TrimPrefix(strconv.FormatInt(n, 10), "-")
	case 'u':
		body = strconv.FormatUint(p.unsigned(), 10)
	case 'o':
		body = strconv.FormatUint(p.unsigned(), 8)
	default:
		if body = strconv.FormatUint(p.unsigned(), 16); d.has('#') && body != "0" {
			prefix = "0x"
		}
	}
	if d.precision >= 0 {
		body = strings.TrimPrefix(body, "0")
		body = strings.Repeat("0", max(0, d.precision-len(body))) + body
		d.flags = strings.ReplaceAll(d.flags, "0", "")
	}
	if verb == 'o' && d.has('#') && !strings.HasPrefix(body, "0") {
		body = "0" + body
	}
	if verb == 'X' {
		prefix, body = strings.ToUpper(prefix), strings.ToUpper(body)
	}
	p.number(d, prefix, body)
}

func (p *printer) signed() int64 {
	arg := p.next()
	n, negative, overflow := p.magnitude(arg)
	limit := uint64(math.MaxInt64)
	if negative {
		limit++
	}
	if overflow || n > limit {
		p.outOfRange(arg)
		n = limit
	}
	if negative {
		n = -n
	}
	return int64(n)
}

func (p *printer) unsigned() uint64 {
	arg := p.next()
	n, negative, overflow := p.magnitude(arg)
	if overflow {
		p.outOfRange(arg)
	} else if negative {
		n = -n
	}
	return n
}

// magnitude reads as much of an argument as is an integer in C's syntax.
func (p *printer) magnitude(arg string) (n uint64, negative, overflow bool) {
	if code, ok := p.charCode(arg); ok {
		return uint64(code), false, false
	}
	text, negative := cutSign(strings.TrimLeft(arg, spaces))
	base, set := 10, digits
	if len(text) > 2 && strings.EqualFold(text[:2], "0x") && has(hexDigits, text[2]) {
		base, set, text = 16, hexDigits, text[2:]
	} else if strings.HasPrefix(text, "0") {
		base, set = 8, octalDigits
	}
	number, rest := span(text, set)
	if number == "" || rest != "" {
		p.invalidNumber(arg)
	}
	n, err := strconv.ParseUint(number, base, 64)
	return n, negative, errors.Is(err, strconv.ErrRange)
}

// charCode gives the value of an argument that is empty or begins with a quote.
func (p *printer) charCode(arg string) (code rune, ok bool) {
	if arg != "" && !has(`'"`, arg[0]) {
		return 0, false
	}
	if len(arg) > 1 {
		if code, _ = firstChar(arg[1:], UTF8(p.Vars)); isStray(code) {
			code -= strayByte
		}
	}
	return code, true
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && has("+-", text[0]) {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func (p *printer) invalidNumber(arg string) {
	p.warn("%s: invalid number", arg)
	p.failed = true
}

func (p *printer) outOfRange(arg string) {
	p.warn("warning: %s: Numerical result out of range", arg)
}
