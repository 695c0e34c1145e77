package jsondoc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/protocol/jsonscan"
)

// Lookup returns what is at path in a decoded value.
func Lookup(value any, path Path) (found any, ok bool) {
	if len(path) == 0 {
		return value, true
	}
	switch value := value.(type) {
	case map[string]any:
		if member, ok := value[path[0]]; ok {
			return Lookup(member, path[1:])
		}
	case []any:
		if i, ok := index(path[0], len(value)); ok {
			return Lookup(value[i], path[1:])
		}
	}
	return nil, false
}

func index(key string, length int) (int, bool) {
	i, err := strconv.Atoi(key)
	return i, err == nil && i >= 0 && i < length
}

// Rewrite returns a deep copy of value. Wherever replace, which sees the outer
// values first, returns true, its result stands in for the value at that path.
func Rewrite(value any, replace func(path Path, value any) (any, bool)) any {
	var walk func(Path, any) any
	walk = func(path Path, value any) any {
		if replacement, ok := replace(path, value); ok {
			return replacement
		}
		switch value := value.(type) {
		case map[string]any:
			object := make(map[string]any, len(value))
			for key, member := range value {
				object[key] = walk(path.To(key), member)
			}
			return object
		case []any:
			list := make([]any, len(value))
			for i, item := range value {
				list[i] = walk(path.To(strconv.Itoa(i)), item)
			}
			return list
		}
		return value
	}
	return walk(nil, value)
}

// Walk visits value and everything in it, in no fixed order.
func Walk(value any, visit func(path Path, value any)) {
	Rewrite(value, func(path Path, value any) (any, bool) {
		visit(path, value)
		return nil, false
	})
}

// IsObject reports whether a value, decoded or still JSON text, is an object.
func IsObject(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return true
	case json.RawMessage:
		return bytes.HasPrefix(bytes.TrimSpace(value), []byte("{"))
	case []byte:
		return bytes.HasPrefix(bytes.TrimSpace(value), []byte("{"))
	}
	return false
}

func IsList(value any) bool {
	_, is := value.([]any)
	return is
}

func IsContainer(value any) bool { return IsObject(value) || IsList(value) }

// TextOf returns a decoded string or number as text, and "" for any other value.
func TextOf(value any) string {
	if number, ok := value.(json.Number); ok {
		return number.String()
	}
	text, _ := value.(string)
	return text
}

// Decode reads the first value of standard JSON, and keeps its numbers exact.
func Decode(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// NewEncoder returns an encoder that leaves "<", ">" and "&" as they are.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Encode returns compact JSON with sorted keys. It is for a value that cannot
// fail to encode, such as one that was decoded or is made of checked JSON.
func Encode(value any) json.RawMessage {
	var text bytes.Buffer
	_ = NewEncoder(&text).Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// Members splits valid JSON into its members. What is not an object has none.
func Members(object json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(object, &members)
	return members
}

// CountValues returns about how many values a JSON text has, by its commas and
// opening brackets. Decoded, each takes up to a few hundred bytes however short
// it was written, so count before decoding untrusted text.
func CountValues(text []byte) (count int) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = jsonscan.End(text, i) - 1
		case ',', '[', '{':
			count++
		}
	}
	return count
}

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
