package builtin

import (
	"fmt"
	"math/big"
	"runtime"
	"strconv"
	"strings"
)

// The binary exponents of a normal long double, for a mantissa in [0.5, 1).
const minExponent, maxExponent = -16381, 16384

// longDouble gives the bits in the mantissa of C's long double, and how many of
// them %a puts before the point.
func longDouble() (bits, leading int) {
	if runtime.GOARCH == "amd64" {
		return 64, 4
	}
	return 113, 1
}

func (p *printer) float(d directive, verb byte) {
	x, negative := p.real(p.next())
	prefix, body, lower := d.sign(negative), "nan", verb|0x20
	switch {
	case x == nil || x.IsInf():
		if x != nil {
			body = "inf"
		}
		d.flags = strings.ReplaceAll(d.flags, "0", "")
	case lower == 'a':
		prefix, body = prefix+"0x", hexFloat(d, x)
	default:
		body = decimalFloat(d, lower, x)
	}
	if verb != lower {
		prefix, body = strings.ToUpper(prefix), strings.ToUpper(body)
	}
	p.number(d, prefix, body)
}

// real reads as much of an argument as strtold does. The magnitude is nil for NaN.
func (p *printer) real(arg string) (magnitude *big.Float, negative bool) {
	bits, _ := longDouble()
	x := new(big.Float).SetPrec(uint(bits))
	if code, ok := p.charCode(arg); ok {
		return x.SetInt64(int64(code)), false
	}
	text, negative := cutSign(strings.ToLower(strings.TrimLeft(arg, spaces)))
	number, rest := cutFloat(text)
	if number == "" || rest != "" {
		p.invalidNumber(arg)
	}
	switch number {
	case "":
		return x, false
	case "nan":
		return nil, negative
	case "inf":
		return x.SetInf(false), negative
	}
	_, _, _ = x.Parse(number, 0) // cutFloat has checked it
	switch exponent := x.MantExp(nil); {
	case exponent > maxExponent:
		p.outOfRange(arg)
		x.SetInf(false)
	case exponent < minExponent-bits:
		p.outOfRange(arg)
		x.SetInt64(0)
	case exponent < minExponent:
		p.err = Unsupported("printf of a subnormal long double")
	}
	return x, negative
}

// cutFloat cuts an unsigned number from the start of a text in lower case.
func cutFloat(text string) (number, rest string) {
	if rest, ok := strings.CutPrefix(text, "inf"); ok {
		return "inf", strings.TrimPrefix(rest, "inity")
	}
	if rest, ok := strings.CutPrefix(text, "nan"); ok {
		if strings.HasPrefix(rest, "(") && strings.HasSuffix(rest, ")") {
			rest = ""
		}
		return "nan", rest
	}
	prefix, set, mark := "", digits, "e"
	if after, ok := strings.CutPrefix(text, "0x"); ok {
		if first := strings.TrimPrefix(after, "."); first != "" && has(hexDigits, first[0]) {
			prefix, set, mark, text = "0x", hexDigits, "p", after
		}
	}
	whole, rest := span(text, set)
	fraction := ""
	if strings.HasPrefix(rest, ".") {
		fraction, rest = span(rest[1:], set)
	}
	if whole+fraction == "" {
		return "", text
	}
	number = prefix + "0" + whole + "." + fraction
	if after, ok := strings.CutPrefix(rest, mark); ok {
		after, negative := cutSign(after)
		if exponent, after := span(after, digits); exponent != "" {
			n, _ := strconv.ParseInt(exponent, 10, 24) // clamped, yet far out of range
			if negative {
				n = -n
			}
			return number + mark + strconv.FormatInt(n, 10), after
		}
	}
	return number, rest
}

func decimalFloat(d directive, verb byte, x *big.Float) string {
	precision, general := d.precision, verb == 'g'
	if precision < 0 {
		precision = 6
	}
	if general {
		verb, precision = 'e', max(precision, 1)-1
		_, text, _ := strings.Cut(x.Text('e', precision), "e")
		if exponent, _ := strconv.Atoi(text); exponent >= -4 && exponent <= precision {
			verb, precision = 'f', precision-exponent
		}
	}
	mantissa, exponent := span(x.Text(verb, precision), digits+".")
	if precision == 0 && d.has('#') {
		mantissa += "."
	} else if precision > 0 && general && !d.has('#') {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	return mantissa + exponent
}

func hexFloat(d directive, x *big.Float) string {
	bits, leading := longDouble()
	places := (bits - leading) / 4
	if d.precision >= 0 {
		places = min(places, d.precision)
	}
	text, exponent := "0", 0
	if x.Sign() != 0 {
		exponent = x.MantExp(nil) - leading
		scaled := new(big.Float).SetMantExp(x, 4*places-exponent)
		n, _ := scaled.SetPrec(uint(leading + 4*places)).Int(nil)
		if text = n.Text(16); len(text) > places+1 { // rounding carried into a new digit
			text, exponent = "1", exponent+4
		}
	}
	fraction := strings.TrimRight(text[1:], "0")
	fraction += strings.Repeat("0", max(0, d.precision-len(fraction)))
	if fraction != "" || d.has('#') {
		fraction = "." + fraction
	}
	return fmt.Sprintf("%s%sp%+d", text[:1], fraction, exponent)
}
