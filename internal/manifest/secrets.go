package manifest

import (
	"encoding/json"
	"slices"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/internal/manifest/internal/schema"
)

// placeholder stands for a secret wherever a config is shown.
const placeholder = "[redacted]"

// redact returns value without its secrets, and the strings and numbers in them.
func redact(value any, secrets schema.Secrets) (redacted any, hidden []string) {
	if len(secrets) == 0 {
		return value, nil
	}
	redacted = jsondoc.Rewrite(value, func(path jsondoc.Path, value any) (any, bool) {
		if !secrets[path.Pointer()] {
			return nil, false
		}
		jsondoc.Walk(value, func(_ jsondoc.Path, value any) {
			switch value := value.(type) {
			case string:
				hidden = append(hidden, value)
			case json.Number:
				hidden = append(hidden, value.String())
			}
		})
		return placeholder, true
	})
	return redacted, hidden
}

// KeepSecrets returns the text to save for an edit that was made from
// [Config.Redacted]. Each "[redacted]" takes the value, or the ${env:NAME}
// reference, that is at the same place in previous, the text of the config in
// force. Comments and layout stay as they are in edit.
func KeepSecrets(edit, previous []byte) ([]byte, error) {
	var problems Problems
	edited, faults := parseConfig(edit)
	if problems.add(ConfigFileName, faults...); len(problems) > 0 {
		return nil, problems.asError()
	}
	places := placeholders(edited)
	if len(places) == 0 {
		return edit, nil
	}
	before, faults := parseConfig(previous)
	var edits []jsondoc.Edit
	for _, place := range places {
		path := place.Path()
		if kept := before.Find(path...); kept != nil {
			edits = append(edits, jsondoc.Edit{Path: path, Value: kept.Value})
		} else if len(faults) == 0 && cameFromDefault(path, edited, before) {
			edits = append(edits, jsondoc.Edit{Path: path, Remove: true})
		} else {
			problems.add(ConfigFileName, place.Fault("found %q, but there is no earlier value here to keep; write the value itself", placeholder))
		}
	}
	if err := problems.asError(); err != nil {
		return nil, err
	}
	return jsondoc.Apply(edit, edits)
}

func placeholders(node *jsondoc.Node) (places []*jsondoc.Node) {
	if node.Value == placeholder {
		return []*jsondoc.Node{node}
	}
	for _, child := range node.Children {
		places = append(places, placeholders(child)...)
	}
	return places
}

// cameFromDefault reports whether a secret that the earlier text lacks can be
// left to the schema's default again. If the edit drops a field on the way to
// it, the secret may have been moved instead, and would be lost.
func cameFromDefault(path jsondoc.Path, edited, before *jsondoc.Node) bool {
	inObject := false
	for _, key := range path {
		if before != nil && slices.ContainsFunc(before.Children, func(field *jsondoc.Node) bool { return edited.Find(field.Key) == nil }) {
			return false
		}
		_, inObject = edited.Value.(map[string]any)
		edited, before = edited.Find(key), before.Find(key)
	}
	return inObject
}
