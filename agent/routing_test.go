package agent

import "testing"

func TestAKeywordMatchesTheStartOfAWord(t *testing.T) {
	for _, test := range []struct {
		text, keyword string
		want          bool
	}{
		{"Notes on tea", "note", true},
		{"a footnote", "note", false},
		{"a footnote, a (note)", "note", true},
		{"LOOK \n\t up", "look up", true},
		{"lookup", "look up", false},
		{"use c++", "C++", true},
		{"ΟΔΟΣ", "οδος", true},
		{"éte", "te", false},
		{"今天天气", "天气", true},
		{"anything", " ", false},
	} {
		if got := mentions(fold(test.text), fold(test.keyword)); got != test.want {
			t.Errorf("%q in %q: got %v", test.keyword, test.text, got)
		}
	}
}
