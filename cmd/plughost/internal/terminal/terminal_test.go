package terminal_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/plughost/plughost/cmd/plughost/internal/terminal"
)

func TestTableIsAlignedAndInert(t *testing.T) {
	var out strings.Builder
	terminal.NewPrinter(&out).Table(
		terminal.Heading("NAME", "STATE", "NOTE"),
		terminal.Row{{Text: "blåbær"}, {Text: "ok", Colour: terminal.Green}, {}},
		terminal.Row{{Text: "a\nb"}, {Text: "failed"}, {Text: "one\r\n\x1b[2J\u009b\u202e\rtwo\n"}},
	)
	want := `NAME    STATE   NOTE
blåbær  ok
a\nb    failed  one
                \u001b[2J\u009b\u202e\u000dtwo
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestEscapedJSONKeepsItsMeaning(t *testing.T) {
	const steering = "\x1b\x7f\u009b\u202e\u2066\u2028\r"
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune(steering+`\"`)))).Draw(t, "text")
		var out strings.Builder
		terminal.NewPrinter(&out).JSON(text)
		var back string
		if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text || strings.ContainsAny(out.String(), steering) {
			t.Fatalf("%q was printed as %q (%v)", text, &out, err)
		}
	})
}
