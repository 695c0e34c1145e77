package jsondoc

import (
	"encoding/json"
	"math/big"
	"testing"

	"pgregory.net/rapid"
)

func TestNumbersAreEqualAsFractionsAre(t *testing.T) {
	number := rapid.StringMatching(`-?(0|10?0?)(\.[01]{1,2})?([eE][+-]?0?[012])?`)
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOfN(number, 12, 12).Draw(t, "numbers")
		for _, a := range numbers {
			for _, b := range numbers {
				x, _ := new(big.Rat).SetString(a)
				y, _ := new(big.Rat).SetString(b)
				want := x.Cmp(y) == 0
				if Equal(json.Number(a), json.Number(b)) != want || (Key(json.Number(a)) == Key(json.Number(b))) != want {
					t.Fatalf("%s and %s: equal is not %v", a, b, want)
				}
			}
		}
	})
}

func TestIsObjectTakesTextAndDecodedValues(t *testing.T) {
	for text, want := range map[string]bool{" \n{}": true, `{"a": 1}`: true, `[{}]`: false, `"{"`: false, `null`: false, ``: false} {
		decoded, _ := Decode([]byte(text))
		for _, value := range []any{decoded, json.RawMessage(text), []byte(text)} {
			if IsObject(value) != want {
				t.Errorf("%q as a %T: want %v", text, value, want)
			}
		}
	}
}
