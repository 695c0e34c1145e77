package jsonscan

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// The scanner agrees with encoding/json.
func FuzzMembers(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"result":{"a":[1,-2.5e+3,true,false,null,"\u00e9\n"]}}`,
		` { "a\\" : "\\\"]}" , "\u0062" : [ { } , [ "[" ] ] , "c":-0 } `,
		`{"a":"\u00e"}`, `{"a":"\x"}`, `{"a":"\"}`, `{"a":NaN,"b":1}`, `[1,"]"]`, "plain text \xff", "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		if Valid(line) != json.Valid(line) {
			t.Fatalf("Valid is %v, and encoding/json disagrees", Valid(line))
		}
		start := SkipSpace(line, 0)
		if end := End(line, start); end > len(line) || json.Valid(line) && end != len(bytes.TrimRight(line, " \t\r\n")) {
			t.Fatalf("End is %d", end)
		}
		got := map[string]string{}
		valid := Members(line, func(key, value []byte) {
			var name string
			_ = json.Unmarshal(slices.Concat([]byte(`"`), key, []byte(`"`)), &name)
			got[name] = string(value)
		})
		var want map[string]json.RawMessage
		if err := json.Unmarshal(line, &want); valid != (err == nil && want != nil) {
			t.Fatalf("valid is %v, and encoding/json says %v", valid, err)
		}
		walked := map[string]string{}
		if valid {
			Each(line[start:], func(key, value []byte) {
				var name string
				_ = json.Unmarshal(key, &name)
				walked[name] = string(value)
			})
		}
		for key, value := range want {
			if got[key] != string(value) || walked[key] != string(value) {
				t.Errorf("%q is %s, and for Each %s; want %s", key, got[key], walked[key], value)
			}
		}
	})
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for _, filler := range []string{"x", "#", "]", " ", `\`, "\xa2", "\xff"} {
		for place := range 24 {
			for c := range 256 {
				text := []byte(`"` + strings.Repeat(filler, 24) + `"`)
				if text[1+place] = byte(c); Valid(text) != json.Valid(text) {
					t.Fatalf("Valid(%q) is %v, and encoding/json disagrees", text, Valid(text))
				}
			}
		}
	}
}
