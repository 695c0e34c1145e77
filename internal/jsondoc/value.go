package jsondoc

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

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

// IsList reports whether a decoded value is a list.
func IsList(value any) bool {
	_, is := value.([]any)
	return is
}

// IsContainer reports whether a decoded value is an object or a list.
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
