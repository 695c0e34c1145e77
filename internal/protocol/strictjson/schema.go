package strictjson

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Parameters is what a JSON Schema says about the names of arguments.
type Parameters struct {
	shape *Shape   // as far as "properties" and "items" lead
	names []string // of all properties, at any depth
}

func ReadParameters(schema json.RawMessage) *Parameters {
	var root any
	_ = json.Unmarshal(schema, &root) // what is left out declares nothing
	p := &Parameters{shape: schemaShape(root)}
	p.collect(root)
	slices.Sort(p.names)
	p.names = slices.Compact(p.names)
	return p
}

func schemaShape(schema any) *Shape {
	keywords, ok := schema.(map[string]any)
	if !ok {
		return nil
	}
	s := &Shape{each: schemaShape(keywords["items"])}
	properties, _ := keywords["properties"].(map[string]any)
	for name, property := range properties {
		s.fields = append(s.fields, field{name, true, schemaShape(property)})
	}
	return s
}

func (p *Parameters) collect(schema any) {
	switch schema := schema.(type) {
	case []any:
		for _, item := range schema {
			p.collect(item)
		}
	case map[string]any:
		properties, _ := schema["properties"].(map[string]any)
		for name := range properties {
			p.names = append(p.names, name)
		}
		required, _ := schema["required"].([]any)
		for _, name := range required {
			if name, ok := name.(string); ok {
				p.names = append(p.names, name)
			}
		}
		for _, value := range schema {
			p.collect(value)
		}
	}
}

// Check refuses arguments that spell a name of the schema in another case.
func (p *Parameters) Check(args []byte) error { return p.shape.check(args, p) }

// spelling returns the one name in JSON of a field that has no tag.
func (p *Parameters) spelling(field string) (found string, err error) {
	for _, name := range p.names {
		if !strings.EqualFold(name, field) {
			continue
		}
		if found != "" {
			return "", fmt.Errorf("the field %s could be %q or %q: give it a json tag", field, found, name)
		}
		found = name
	}
	if found == "" {
		return lowerCamel(field), nil
	}
	return found, nil
}

// lowerCamel turns Path into path, IDs into ids, and URLPath into urlPath.
func lowerCamel(name string) string {
	letters := []rune(name)
	for i, letter := range letters {
		rest := letters[i+1:]
		plural := len(rest) > 0 && rest[0] == 's' && (len(rest) == 1 || !unicode.IsLower(rest[1]))
		if !unicode.IsUpper(letter) || i > 0 && len(rest) > 0 && unicode.IsLower(rest[0]) && !plural {
			break
		}
		letters[i] = unicode.ToLower(letter)
	}
	return string(letters)
}
