package e2e

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// TestTopPackagesAreDocumented wants of each of the five packages a package
// comment, and Examples that another module could paste and run.
func TestTopPackagesAreDocumented(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"manifest", "loader", "registry", "depgraph", "hotreload"} {
		t.Run(name, func(t *testing.T) {
			files := parseFolder(t, filepath.Join(rig.Root(), name))
			if !slices.ContainsFunc(files, func(file *ast.File) bool {
				return file.Name.Name == name && strings.HasPrefix(file.Doc.Text(), "Package "+name+" ")
			}) {
				t.Errorf("%s has no package comment", name)
			}
			examples := doc.Examples(files...)
			if !slices.ContainsFunc(examples, func(example *doc.Example) bool { return example.Output != "" }) {
				t.Errorf("%s has no Example with output", name)
			}
			for _, example := range examples {
				// Play is the example as a program, if its file holds all that it uses.
				if example.Play == nil {
					t.Errorf("Example%s does not run by itself: put it in package %s_test, with its helpers in its own file", example.Name, name)
					continue
				}
				for _, path := range importsOf(example.Play) {
					if strings.Contains(path, "/internal/") {
						t.Errorf("Example%s imports %s, which another module cannot", example.Name, path)
					}
				}
			}
		})
	}
}

func parseFolder(t *testing.T, dir string) (files []*ast.File) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	must(t, err)
	positions := token.NewFileSet()
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, nil, parser.ParseComments)
		must(t, err)
		files = append(files, file)
	}
	return files
}

// importsOf reads the declarations, since go/doc leaves Imports empty in a file that it makes.
func importsOf(file *ast.File) (paths []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		if spec, ok := node.(*ast.ImportSpec); ok {
			path, _ := strconv.Unquote(spec.Path.Value)
			paths = append(paths, path)
		}
		return true
	})
	return paths
}
