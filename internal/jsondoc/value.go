package jsondoc

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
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
		return ok && (a == b || exact(a).Cmp(exact(b)) == 0)
	}
	return a == b
}

func exact(number json.Number) *big.Rat {
	value, _ := new(big.Rat).SetString(string(number)) // CheckNumber has passed it
	return value
}

// Decode reads the first value of standard JSON, and keeps its numbers exact.
func Decode(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}

// Encode returns a decoded value as compact JSON with sorted keys.
func Encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded always encodes
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}
