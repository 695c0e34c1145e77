package exact

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// safeDigits is how many digits a float64 always holds.
const safeDigits = 15

// infinity is how the SDKs write a number that was too large for a float64.
const infinity = "1e999"

// A decimal is a number's value, whatever its spelling: 0.digits times 10^exponent.
type decimal struct {
	negative bool
	digits   string
	exponent int
}

func decimalOf(literal []byte) decimal {
	text, negative := strings.CutPrefix(strings.ToLower(string(literal)), "-")
	mantissa, power, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		return decimal{}
	}
	exponent, _ := strconv.ParseInt(power, 10, 32) // 0 if there is none, and the nearest if it is vast
	return decimal{negative, strings.TrimRight(digits, "0"), int(exponent) + len(digits) - len(fraction)}
}

func floatOf(literal []byte) float64 {
	f, _ := strconv.ParseFloat(string(literal), 64) // infinite if it is out of range
	return f
}

// isLong reports whether a number is of a size or precision at which a float64
// may not hold it. Nobody writes such a number as a constant by chance.
func isLong(literal []byte) bool {
	if len(literal) < safeDigits && !bytes.ContainsAny(literal, "eE") {
		return false
	}
	d := decimalOf(literal)
	return len(d.digits) >= safeDigits || d.exponent > safeDigits || d.exponent < -300
}

// fitsFloat reports whether a number has the same value after it was read as a
// float64 and written again.
func fitsFloat(literal []byte) bool {
	if !isLong(literal) {
		return true
	}
	f := floatOf(literal)
	if math.IsInf(f, 0) {
		return strings.TrimPrefix(string(literal), "-") == infinity
	}
	return decimalOf(literal) == decimalOf(strconv.AppendFloat(nil, f, 'e', -1, 64))
}

// mayBeRespelled is false for a number that every language writes as it read it.
func mayBeRespelled(literal []byte) bool {
	whole, fraction, _ := bytes.Cut(literal, []byte("."))
	return len(literal) >= safeDigits || bytes.ContainsAny(literal, "eE") || string(whole) == "-0" ||
		bytes.HasSuffix(fraction, []byte("0")) || bytes.HasPrefix(fraction, []byte("000"))
}

func isInteger(value []byte) bool { return !bytes.ContainsAny(value, ".eE") }

func anyNumber(b []byte, test func(literal []byte) bool) bool {
	for i := 0; i < len(b); {
		switch start := i; {
		case b[i] == '"':
			i = jsonscan.End(b, i)
		case jsonscan.IsNumber(b[i:]):
			if i = jsonscan.End(b, i); test(b[start:i]) {
				return true
			}
		default:
			i++
		}
	}
	return false
}
