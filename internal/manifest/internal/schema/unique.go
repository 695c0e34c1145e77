package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

const uniqueKeyword = "uniqueItems"

// unique stands in for the library's uniqueItems. The hash of that leaves out
// signs, so a list of vectors can have every pair of its items compared.
type unique struct{}

func replaceUnique(part *jsonschema.Schema) {
	if part.UniqueItems {
		if part.Extensions == nil {
			part.Extensions = map[string]jsonschema.ExtSchema{}
		}
		part.UniqueItems, part.Extensions[uniqueKeyword] = false, unique{}
	}
}

func (unique) Validate(ctx jsonschema.ValidationContext, value any) error {
	items, _ := value.([]any)
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		key := string(appendKey(nil, item))
		if seen[key] {
			return ctx.Error(uniqueKeyword, "an item is there twice")
		}
		seen[key] = true
	}
	return nil
}

// appendKey spells a value so that only equal values are spelled alike.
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
	case bool:
		key = strconv.AppendBool(key, value)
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
	if number[0] == '-' {
		key = append(key, '-')
	}
	exponent, _ := strconv.Atoi(power) // 0 if there is none; CheckNumber has bounded it
	exponent += len(padded) - len(digits) - len(fraction)
	return strconv.AppendInt(append(append(key, digits...), 'e'), int64(exponent), 10)
}
