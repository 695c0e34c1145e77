package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/plughost/plughost/internal/jsondoc"
)

var (
	anyName   = rapid.SampledFrom([]string{"a", "b", "ab", "x1", "x2", "x3", "y1", "y2", `q"é`})
	anyScalar = rapid.SampledFrom([]any{
		nil, true, false, "", "a", "ab", "a longer text", `a"\`,
		json.Number("0"), json.Number("1"), json.Number("1.0"), json.Number("-1"), json.Number("2.5"), json.Number("1e1"), json.Number("10"),
		json.Number("1.000000001"), json.Number("0.99999999999999999999"), json.Number("1.00000000000000000001"), json.Number("1e400"), json.Number("3"),
	})
)

func drawValue(t *rapid.T, depth int) any {
	inner := rapid.Custom(func(t *rapid.T) any { return drawValue(t, depth-1) })
	switch kind := rapid.IntRange(0, 4).Draw(t, "kind"); {
	case depth == 0 || kind == 4:
		return anyScalar.Draw(t, "scalar")
	case kind%2 == 0:
		return append([]any{}, rapid.SliceOfN(inner, 0, 8).Draw(t, "list")...)
	}
	return rapid.MapOfN(anyName, inner, 0, 6).Draw(t, "object")
}

func drawSchema(t *rapid.T, depth int) map[string]any {
	inner := func() any {
		if rapid.IntRange(0, 9).Draw(t, "boolean") == 9 {
			return rapid.Bool().Draw(t, "always")
		}
		return drawSchema(t, depth-1)
	}
	small := func() any { return rapid.IntRange(0, 5).Draw(t, "bound") }
	name := func() string { return anyName.Draw(t, "name") }
	two := func() any { return []any{inner(), inner()} }
	type keyword struct {
		name string
		draw func() any
	}
	keywords := []keyword{
		{"type", func() any {
			return rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"array", "object", "integer", "number", "string", "null"}), 1, 4, rapid.ID).Draw(t, "types")
		}},
		{"minItems", small}, {"maxItems", small}, {"minContains", small}, {"maxContains", small},
		{"minProperties", small}, {"maxProperties", small}, {"minimum", small}, {"exclusiveMaximum", small}, {"maxLength", small},
		{"uniqueItems", func() any { return true }},
		{"const", func() any { return drawValue(t, 1) }},
		{"required", func() any { return []string{name()} }},
		{"dependentRequired", func() any { return map[string]any{name(): []string{name()}} }},
	}
	if depth > 0 {
		keywords = append([]keyword{
			{"items", inner}, {"additionalProperties", inner}, {"contains", inner}, {"not", inner}, {"anyOf", two}, {"oneOf", two},
			{"prefixItems", two}, {"unevaluatedItems", inner}, {"unevaluatedProperties", inner}, {"propertyNames", inner},
			{"allOf", two}, {"if", inner}, {"then", inner}, {"else", inner},
			{"items", func() any { return map[string]any{"$ref": "#"} }},
			{"properties", func() any { return map[string]any{name(): inner()} }},
			{"patternProperties", func() any { return map[string]any{"^x": inner(), "1$": inner()} }},
			{"dependentSchemas", func() any { return map[string]any{name(): inner()} }},
		}, keywords...)
	}
	schema := map[string]any{}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(keywords)-1), 1, 3).Draw(t, "keywords") {
		schema[keywords[i].name] = keywords[i].draw()
	}
	return schema
}

func compileText(t rapid.TB, text []byte) *Schema {
	node, _ := jsondoc.Parse(text)
	return (&Compiler{Report: func(_ string, fault jsondoc.Fault) { t.Fatalf("%s: %v", text, fault) }}).Compile(node)
}

func TestASampleIsCheckedLikeTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := jsondoc.Encode(drawSchema(t, 3))
		schema := compileText(t, source)
		for range 10 {
			text, _ := json.MarshalIndent(drawValue(t, 3), "", rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent"))
			whole, sampled := schema.checkArgs(text, len(text)), schema.checkArgs(text, rapid.IntRange(0, len(text)/4).Draw(t, "head"))
			if (whole == nil) != (sampled == nil) {
				t.Fatalf("%s against %s: the whole has the faults %v, and the sample %v", text, source, whole, sampled)
			}
		}
	})
}

func TestUniqueItemsAreThoseThatDiffer(t *testing.T) {
	schema := compileText(t, []byte(`{"uniqueItems": true}`))
	number := rapid.Custom(func(t *rapid.T) any {
		return json.Number(rapid.StringMatching(`-?(0|10?0?)(\.[01]{1,2})?([eE][+-]?0?[012])?`).Draw(t, "number"))
	})
	rapid.Check(t, func(t *rapid.T) {
		item := rapid.OneOf(number, rapid.Custom(func(t *rapid.T) any { return drawValue(t, 1) }))
		items, twice := rapid.SliceOfN(item, 2, 12).Draw(t, "items"), false
		for i, one := range items {
			twice = twice || slices.ContainsFunc(items[:i], func(other any) bool { return jsondoc.Equal(one, other) })
		}
		if faults := schema.CheckArgs(jsondoc.Encode(items)); twice != (faults != nil) {
			t.Fatalf("%s: got %v", jsondoc.Encode(items), faults)
		}
	})
}

func TestOneOddItemAmongManyIsFound(t *testing.T) {
	many := func(format string) string {
		var text strings.Builder
		for i := range 3000 {
			fmt.Fprintf(&text, format+",", i)
		}
		return text.String()
	}
	halves, members := many("0.5%d"), many(`"x%d": 1`)
	for _, test := range [][3]string{
		{`{"items": {"type": "number"}}`, `[` + halves + `"1", 2]`, `[3000]: found "1", want a number`},
		{`{"items": {"maximum": 1}}`, `[` + halves + `1, 1.00000000000000000001]`, `[3001]: found 1.00000000000000000001, want a number of at most 1`},
		{`{"items": {"type": "integer"}}`, `[` + many("%d.0") + `7.00000000000000000001]`, `[3000]: found 7.00000000000000000001, want an integer`},
		{`{"items": {"multipleOf": 2}}`, `[` + many("1%d0") + `3]`, `[3000]: found 3, want a multiple of 2`},
		{`{"items": {"pattern": "^a"}}`, `[` + many(`"a%d"`) + `"b"]`, `[3000]: found "b", want a string that matches ^a`},
		{`{"items": {"properties": {"v": {"items": {"minimum": 0}}}}}`, `[` + many(`{"v": [%d]}`) + `{"v": [1, 2, -3]}]`, `[3000].v[2]: found -3, want a number of at least 0`},
		{`{"maxItems": 3000}`, `[` + halves + halves + `1]`, `: found 6001 items, want at most 3000 items`},
		{`{"minItems": 3002}`, `[` + halves + `1]`, `: found 3001 items, want at least 3002 items`},
		{`{"minItems": 3001, "maxItems": 3001}`, `[` + halves + `1]`, ``},
		{`{"uniqueItems": true}`, `[` + many("%d") + `29.99e2]`, `: found a list, want a list with no item twice`},
		{`{"propertyNames": {"maxLength": 5}}`, `{` + members + `"longer": 1}`, `longer: found this name, want at most 5 characters`},
		{`{"patternProperties": {"^x": {}}, "additionalProperties": false}`, `{` + members + `"y": 1}`, `y: unknown field; remove it`},
		{`{"required": ["last"]}`, `{` + members + `"last": 1}`, ``},
		{`{"additionalProperties": {"type": "number"}}`, `{"x": "a", ` + members + `"x": 1}`, `: the name "x" is in one object twice`},
		{`{}`, `[` + halves + `1e999999999]`, `: the number is past the limit of 1000 digits and exponents from -1000 to 1000`},
		{`{}`, `[` + halves + strings.Repeat("[", 101) + strings.Repeat("]", 102), `: nested deeper than the limit of 100 levels`},
	} {
		var got []string
		for _, fault := range compileText(t, []byte(test[0])).CheckArgs([]byte(test[1])) {
			got = append(got, fault.Field+": "+fault.Message)
		}
		if strings.Join(got, "\n") != test[2] {
			t.Errorf("%s: got %q, want %q", test[0], got, test[2])
		}
	}
}
