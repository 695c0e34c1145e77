package jsondoc

import "encoding/json"

// Members splits valid JSON into its members. What is not an object has none.
func Members(object json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(object, &members)
	return members
}

// CountValues returns about how many values a JSON text has, by its commas and
// opening brackets. Decoded, each takes up to a few hundred bytes however short
// it was written, so count before decoding untrusted text.
func CountValues(text []byte) (count int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}
