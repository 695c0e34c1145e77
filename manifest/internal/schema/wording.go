package schema

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/plughost/plughost/internal/jsondoc"
)

// expectation says what one keyword of a schema allows.
func expectation(s *jsonschema.Schema, keyword string) string {
	switch keyword {
	case "type", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		return kinds(s)
	case "multipleOf":
		return "a multiple of " + decimal(s.MultipleOf)
	case "const":
		return choices(s.Constant)
	case "enum":
		return choices(s.Enum)
	case "format":
		return "a string in the format " + jsondoc.Describe(s.Format)
	case "pattern":
		if pattern := s.Pattern.String(); s.Format != "" && jsondoc.Shorten(pattern) != pattern {
			return expectation(s, "format") + ` that matches the schema's "pattern"` // which says more than the start of a long pattern
		}
		return "a string that matches " + jsondoc.Shorten(s.Pattern.String())
	case "minLength", "maxLength":
		return span(s.MinLength, s.MaxLength, "character")
	case "minItems", "maxItems":
		return span(s.MinItems, s.MaxItems, "item")
	case "minProperties", "maxProperties":
		return span(s.MinProperties, s.MaxProperties, "field")
	case "minContains", "maxContains":
		return span(s.MinContains, s.MaxContains, "item") + ` of the kind in the schema's "contains"`
	case "additionalItems":
		return span(-1, len(gather(s.Items)), "item")
	case "uniqueItems":
		return "a list with no item twice"
	case "oneOf":
		return `a value that matches only one of the alternatives in the schema's "oneOf"`
	}
	return fmt.Sprintf("a value that the schema's %q allows", keyword)
}

// sizeText gives the size of a value, for the keywords that limit it.
func sizeText(keyword string, value any, omissions omissions) (string, bool) {
	switch value := value.(type) {
	case string:
		return count(utf8.RuneCountInString(value), "character"), keyword == "minLength" || keyword == "maxLength"
	case []any:
		return count(omissions.length(value), "item"), keyword == "minItems" || keyword == "maxItems" || keyword == "additionalItems"
	case map[string]any:
		return count(len(value), "field"), keyword == "minProperties" || keyword == "maxProperties"
	}
	return "", false
}

// kinds lists the types that a schema allows, numbers with their whole range.
func kinds(s *jsonschema.Schema) string {
	if len(s.Enum) > 0 {
		return choices(s.Enum)
	}
	if len(s.Types) == 0 {
		return "a number" + bounds(s)
	}
	words := map[string]string{
		"null": "null", "boolean": "true or false", "string": "a string", "array": "a list", "object": "an object",
		"integer": "an integer" + bounds(s), "number": "a number" + bounds(s),
	}
	allowed := make([]string, len(s.Types))
	for i, name := range s.Types {
		allowed[i] = words[name]
	}
	return strings.Join(allowed, " or ")
}

func bounds(s *jsonschema.Schema) string {
	var limits []string
	add := func(words string, limit *big.Rat) {
		if limit != nil {
			limits = append(limits, words+decimal(limit))
		}
	}
	add(" of at least ", s.Minimum)
	add(" above ", s.ExclusiveMinimum)
	add(" of at most ", s.Maximum)
	add(" below ", s.ExclusiveMaximum)
	if len(limits) == 2 && s.Minimum != nil && s.Maximum != nil {
		return " from " + decimal(s.Minimum) + " to " + decimal(s.Maximum)
	}
	return strings.Join(limits, " and")
}

func decimal(number *big.Rat) string {
	digits, _ := number.FloatPrec()
	return jsondoc.Shorten(number.FloatString(digits))
}

// span words a range of counts, where -1 is an open end.
func span(least, most int, unit string) string {
	switch {
	case most < 0:
		return "at least " + count(least, unit)
	case least < 0:
		return "at most " + count(most, unit)
	case least == most:
		return count(most, unit)
	}
	return strconv.Itoa(least) + " to " + count(most, unit)
}

func count(n int, unit string) string {
	if n != 1 {
		unit += "s"
	}
	return strconv.Itoa(n) + " " + unit
}

func choices(values []any) string {
	const maxListed = 20
	var listed []string
	for _, value := range values[:min(len(values), maxListed)] {
		listed = append(listed, jsondoc.Shorten(string(jsondoc.Encode(value))))
	}
	switch {
	case len(values) == 1:
		return listed[0]
	case len(values) > maxListed:
		listed = append(listed, fmt.Sprintf("and %d more", len(values)-maxListed))
	}
	return "one of " + strings.Join(listed, ", ")
}
