package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Equal reports whether two decoded values are the same. 1 and 1.0 are.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case json.Number:
		b, ok := b.(json.Number)
		return ok && (a == b || bytes.Equal(appendNumber(nil, string(a)), appendNumber(nil, string(b))))
	}
	return a == b
}

// Key returns a text that two decoded values share exactly if they are [Equal].
func Key(value any) string { return string(appendKey(nil, value)) }

func appendKey(key []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key = appendKey(appendKey(key, name), value[name])
		}
	case []any:
		key = append(key, '[')
		for _, item := range value {
			key = appendKey(key, item)
		}
	case string:
		key = append(strconv.AppendInt(append(key, '"'), int64(len(value)), 10), ':')
		key = append(key, value...)
	case json.Number:
		key = appendNumber(key, string(value))
	default:
		key = fmt.Append(key, value)
	}
	return append(key, ';')
}

// appendNumber writes the sign, the digits without outer zeros, and the exponent.
func appendNumber(key []byte, number string) []byte {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "-0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return append(key, '0')
	}
	if strings.HasPrefix(number, "-") {
		key = append(key, '-')
	}
	exponent, _ := strconv.Atoi(power) // 0 if there is none; CheckNumber has bounded it
	exponent += len(padded) - len(digits) - len(fraction)
	return strconv.AppendInt(append(append(key, digits...), 'e'), int64(exponent), 10)
}
