package configedit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
	"pgregory.net/rapid"

	"github.com/plughost/plughost/internal/jsondoc"
)

// drawJSON writes a value with every kind of space and comment between its tokens.
func drawJSON(t *rapid.T, depth int, kinds string) string {
	space := func() string {
		return rapid.SampledFrom([]string{"", "", " ", "\n  ", "\r\n\t", " // a\n", "\n// b\n  ", "/* c */", " /* d\n */ ", "\n\n"}).Draw(t, "space")
	}
	kind := rapid.SampledFrom([]byte(kinds)).Draw(t, "kind")
	if kind == 's' || depth == 0 {
		return rapid.SampledFrom([]string{`1`, `2.50`, `"x"`, `"//"`, `true`}).Draw(t, "scalar")
	}
	var parts []string
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3, rapid.ID).Draw(t, "keys") {
		name := ""
		if kind == '{' {
			name = fmt.Sprintf("%q%s:%s", key, space(), space())
		}
		parts = append(parts, space()+name+drawJSON(t, depth-1, "s{[")+space())
	}
	if parts == nil || rapid.Bool().Draw(t, "trailing comma") {
		parts = append(parts, space())
	}
	return string(kind) + strings.Join(parts, ",") + map[byte]string{'{': "}", '[': "]"}[kind]
}

// The values after a patch are those that hujson's implementation of the standard gives.
func TestPatchesAgreeWithAnotherImplementation(t *testing.T) {
	m := manifestWith(t, "")
	rapid.Check(t, func(r *rapid.T) {
		file := drawJSON(r, 3, "{")
		root, _ := jsondoc.Parse([]byte(file))
		model, _ := hujson.Parse(root.JSON())
		var patch []string
		for range rapid.IntRange(1, 5).Draw(r, "operations") {
			now, _ := jsondoc.Decode(model.Pack())
			var places []string
			jsondoc.Walk(now, func(path jsondoc.Path, _ any) {
				places = append(places, path.Pointer(), path.To("d").Pointer(), path.To("0").Pointer())
			})
			slices.Sort(places)
			place := rapid.SampledFrom(places[1:])
			step := fmt.Sprintf(`{"op": %q, "path": %q, "from": %q, "value": %s}`,
				rapid.SampledFrom([]string{"add", "remove", "replace", "move", "copy"}).Draw(r, "op"), place.Draw(r, "path"), place.Draw(r, "from"), drawJSON(r, 2, "s{["))
			clean, _ := jsondoc.Parse([]byte("[" + step + "]"))
			if next := model.Clone(); next.Patch(clean.JSON()) == nil {
				model, patch = next, append(patch, step)
			}
		}
		if got := edited(t, m, file, file, "["+strings.Join(patch, ",")+"]"); !jsondoc.Same([]byte(got), model.Pack()) {
			r.Fatalf("%s\nafter %s\nis %s\nwant %s", file, patch, got, model.Pack())
		}
		if got := edited(t, m, file, file, model.String()); !jsondoc.Same([]byte(got), model.Pack()) {
			r.Fatalf("%s\nreplaced by %s\nis %s", file, model.Pack(), got)
		}
	})
}
