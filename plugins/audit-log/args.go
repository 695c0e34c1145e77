package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// What a line keeps of a call's arguments. Those in show_args are not counted, so none can be crowded out.
const (
	maxNames = 64
	maxName  = 128
	maxValue = 8 << 10
)

// summarize returns the arguments as they are logged, and whether none was left out or cut.
func summarize(args json.RawMessage, show []string) (kept map[string]any, whole bool) {
	kept, whole = map[string]any{}, true
	decoder := json.NewDecoder(bytes.NewReader(args))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, true
	}
	for decoder.More() && (whole || len(show) > 0 || len(kept) < maxNames) {
		var value json.RawMessage
		token, _ := decoder.Token()
		name, isName := token.(string)
		if !isName || decoder.Decode(&value) != nil {
			return kept, false
		}
		switch shown := slices.Contains(show, name); {
		case shown && len(value) <= maxValue:
			kept[name] = value
		case shown:
			kept[name], whole = fmt.Sprintf("[cut: %d bytes]", len(value)), false
		case len(kept) < maxNames && len(name) <= maxName:
			kept[name] = "[hidden]"
		default:
			whole = false
		}
	}
	return kept, whole
}
