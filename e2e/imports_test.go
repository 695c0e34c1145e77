package e2e

import (
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const module = "github.com/plughost/plughost/"

// layers lists the packages from the top down. Each may import only later ones.
func layers() []string {
	return []string{
		"cmd/plughost", "server", "agent", "host", "hotreload", "registry", "loader",
		"internal/observe", "internal/evidence", "internal/names",
		"internal/workcopy", "internal/versions", "internal/record", "internal/statedir", "internal/disk",
		"internal/configedit", "internal/examples", "manifest", "depgraph",
		"internal/reference", "internal/hostevent", "internal/jsondoc", "internal/redact", "internal/suggest",
		"inspect", "internal/wire", "internal/sdkfiles", "sdk", "internal/protocol",
	}
}

func within(pkg, tree string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") }

func layerOf(pkg string) int {
	return slices.IndexFunc(layers(), func(layer string) bool { return within(pkg, layer) })
}

// importFault says why pkg may not import target, or returns "".
func importFault(pkg, target string) string {
	own, ours := strings.CutPrefix(target, module)
	domain, _, _ := strings.Cut(target, "/")
	switch {
	case layerOf(pkg) < 0:
		return "it is in no layer; put it in an internal/ under the package that uses it"
	case ours && layerOf(own) < layerOf(pkg):
		return "that is not below it"
	case !ours && strings.Contains(domain, ".") && layerOf(pkg) >= layerOf("sdk"):
		return "it is built into plugins, so it may use only the standard library"
	}
	return ""
}

func TestImportOrder(t *testing.T) {
	t.Parallel()
	files, err := rig.Sources()
	must(t, err)
	checked := 0
	for _, file := range files {
		top, _, _ := strings.Cut(file, "/")
		if path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || strings.Contains(file, "testdata/") ||
			slices.Contains([]string{"bench", "docs", "e2e", "plugins"}, top) {
			continue
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), filepath.Join(rig.Root(), file), nil, parser.ImportsOnly)
		must(t, err)
		for _, spec := range parsed.Imports {
			target, _ := strconv.Unquote(spec.Path.Value)
			if fault := importFault(path.Dir(file), target); fault != "" {
				t.Errorf("%s imports %s: %s", file, target, fault)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("found no imports to check")
	}
}

func TestImportFault(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		pkg, target string
		allowed     bool
	}{
		{"host", module + "registry", true},
		{"loader", module + "loader/internal/process", true},
		{"loader/internal/process", module + "registry", false},
		{"host", module + "e2e/internal/rig", false},
		{"internal/util", "fmt", false},
		{"sdk/plugin", "encoding/json", true},
		{"sdk/plugin", "github.com/rs/zerolog", false},
		{"internal/protocol", "golang.org/x/sys/unix", false},
	} {
		rig.Equal(t, test.pkg+" may import "+test.target, importFault(test.pkg, test.target) == "", test.allowed)
	}
}
