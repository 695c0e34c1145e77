package jsondoc

import (
	"encoding/json"
	"reflect"
	"testing"
)

// FuzzDisambiguate holds the result to what encoding/json reads in the input.
func FuzzDisambiguate(f *testing.F) {
	for _, text := range []string{
		`{"a": 1, "a": 2}`, `{"a": {"b": 1, "b": 2}, "c": [{"d": "}", "d": ":"}], "\u0061": 3, "a": {"e": 1 , "e": 2}}`,
		`["\ud800", "\ud83d\ude00", "\\ud800", "\udc00\ud800\""]`, "{\"\xff\": 1, \"\xfe\": 2}", `{"\ud800": 1, "\ud801": 2}`, `7`,
		`{"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1,"a":2}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if !json.Valid(text) {
			return
		}
		plain := Disambiguate(text)
		if Ambiguity(text) == nil && len(withoutRepeats(text)) != len(text) {
			t.Errorf("a repeated key in %s was missed", text)
		}
		want, _ := Decode(text)
		got, _ := Decode(plain)
		if !json.Valid(plain) || Ambiguity(plain) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s", text, plain)
		}
	})
}
