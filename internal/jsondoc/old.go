package jsondoc

import "github.com/tailscale/hujson"

// Edit sets the value at Path, or removes it.
type Edit struct {
	Path   Path
	Value  any
	Remove bool
}

// Apply returns source, which Parse has accepted, with the edits made. The
// result is UTF-8 and keeps the comments and the layout.
func Apply(source []byte, edits []Edit) ([]byte, error) {
	tree, err := hujson.Parse(decode(source))
	if err != nil {
		return nil, err
	}
	for _, edit := range edits {
		if edit.Remove {
			err = tree.Patch(Encode([]any{map[string]any{"op": "remove", "path": edit.Path.Pointer()}}))
		} else if place := tree.Find(edit.Path.Pointer()); place != nil {
			place.Value = hujson.Literal(Encode(edit.Value)) // packed as it is, whatever its kind
		}
		if err != nil {
			return nil, err
		}
	}
	return tree.Pack(), nil
}
