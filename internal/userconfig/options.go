// Package userconfig translates what Claude Code plugins and MCP bundles have in
// common: their options become a config schema, and their variables references.
package userconfig

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

// An Option is a value that a plugin asks of its user.
type Option struct {
	Key, Type, Title, Description string
	Required, Sensitive, Multiple bool
	// Default is nil for none. It is as a config holds it, so a string may have references.
	Default any
	// Example is nil, or a value that the user may want but must set.
	Example  any
	min, max json.Number
}

// Options are in the order in which their author wrote them.
type Options []Option

var optionKey = regexp.MustCompile(`^[\w.-]+$`)

// Read reads the options in node, which may be nil. Each string in a default goes through text.
func Read(r jsondoc.Reader, node *jsondoc.Node, text func(string) string) (options Options) {
	for _, member := range r.Object(node, "an object with the options by their names").Members() {
		if !optionKey.MatchString(member.Key) {
			r.Report(member.Fault(`want a name of letters, digits, "_", "-" and "."`))
		}
		fields := r.Object(member, `an object such as {"type": "string", "title": "Token"}`)
		flag := func(name string) bool {
			set, _ := jsondoc.As[bool](r, fields.Field(name), "true or false")
			return set
		}
		o := Option{
			Key: member.Key, Title: r.Text(fields.Field("title")), Description: r.Text(fields.Field("description")),
			Required: flag("required"), Sensitive: flag("sensitive"), Multiple: flag("multiple"), Type: "string",
		}
		const types = `"string", "number", "boolean", "directory" or "file"`
		if kind := r.OneOf(fields.Field("type"), types, "string", "number", "boolean", "directory", "file"); kind == "number" || kind == "boolean" {
			o.Type = kind
		}
		o.min, _ = jsondoc.As[json.Number](r, fields.Field("min"), "a number")
		o.max, _ = jsondoc.As[json.Number](r, fields.Field("max"), "a number")
		if written := fields.Field("default"); written != nil {
			o.Default = o.readDefault(r, written, text)
		}
		options = append(options, o)
	}
	return options
}

// readDefault is lenient: the programs that these files were written for do not hold a default to its type.
func (o Option) readDefault(r jsondoc.Reader, node *jsondoc.Node, text func(string) string) any {
	items := []*jsondoc.Node{node}
	if jsondoc.IsList(node.Value) {
		items = node.Children
	}
	var values []any
	for _, item := range items {
		written, isText := item.Value.(string)
		if !isText {
			written = string(item.JSON())
		}
		_, numberErr := strconv.ParseFloat(written, 64)
		switch {
		case item.Value == nil, written == "" && (o.Type != "string" || o.Required || o.Multiple):
		case o.Type == "string":
			values = append(values, text(written))
		case o.Type == "boolean" && (written == "true" || written == "false"):
			values = append(values, written == "true")
		case o.Type == "number" && numberErr == nil && json.Valid([]byte(written)):
			values = append(values, json.Number(written))
		default:
			r.Report(item.Fault("want a %s, as the option's type says", o.Type))
		}
	}
	switch {
	case values == nil:
		return nil
	case o.Multiple:
		return values
	case len(values) > 1:
		r.Report(node.Fault(`found a list, want one value, or else "multiple": true`))
	}
	return values[0]
}

// With returns the options, and those of more whose keys are new.
func (options Options) With(more Options) Options {
	return append(options, slices.DeleteFunc(more, func(o Option) bool {
		_, known := options.find(o.Key)
		return known
	})...)
}

func (options Options) find(key string) (Option, bool) {
	if i := slices.IndexFunc(options, func(o Option) bool { return o.Key == key }); i >= 0 {
		return options[i], true
	}
	return Option{}, false
}

// Schema returns the schema of a config with these options, which demands the given keys.
func (options Options) Schema(required []string) json.RawMessage {
	properties := make([]string, len(options)) // a map would lose their order
	for i, o := range options {
		properties[i] = string(jsondoc.Encode(o.Key)) + ":" + string(jsondoc.Encode(o.schema()))
	}
	return jsondoc.Encode(struct {
		Type       string          `json:"type"`
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required,omitempty"`
	}{"object", json.RawMessage("{" + strings.Join(properties, ",") + "}"), required})
}

type schema struct {
	Title       string      `json:"title,omitempty"`
	Description string      `json:"description,omitempty"`
	Type        string      `json:"type"`
	Items       *schema     `json:"items,omitempty"`
	MinItems    int         `json:"minItems,omitempty"`
	MinLength   int         `json:"minLength,omitempty"`
	Minimum     json.Number `json:"minimum,omitempty"`
	Maximum     json.Number `json:"maximum,omitempty"`
	Default     any         `json:"default,omitempty"`
	Examples    []any       `json:"examples,omitempty"`
	WriteOnly   bool        `json:"writeOnly,omitempty"`
}

func (o Option) schema() *schema {
	s, least := &schema{Type: o.Type}, 0
	if o.Required {
		least = 1
	}
	switch o.Type {
	case "number":
		s.Minimum, s.Maximum = o.min, o.max
	case "string":
		s.MinLength = least
	}
	if o.Multiple {
		s = &schema{Type: "array", Items: s, MinItems: least}
	}
	s.Title, s.Description, s.Default, s.WriteOnly = o.Title, o.Description, o.Default, o.Sensitive
	if o.Example != nil {
		s.Examples = []any{o.Example}
	}
	return s
}
