package e2e

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

var updateAPI = flag.Bool("update-api", false, "add the new exported names to api.txt")

// TestExportedAPI holds the Go API to api.txt. Lines may be added to that list
// with -update-api, and never taken out.
func TestExportedAPI(t *testing.T) {
	t.Parallel()
	found := surface{}
	for _, pkg := range publicPackages(t) {
		own := surface{}
		for _, name := range pkg.Scope().Names() {
			own.addObject(pkg.Scope().Lookup(name))
		}
		maps.Copy(found, own)
		// These two are useful without a host, so none of its internal types may show in them.
		for line := range own {
			if (pkg.Name() == "manifest" || pkg.Name() == "depgraph") && !strings.HasPrefix(line, pkg.Name()+".") {
				t.Errorf("the API of %s exposes this, which is internal: %s", pkg.Name(), line)
			}
		}
	}
	promised := strings.FieldsFunc(readPage(t, "api.txt"), func(c rune) bool { return c == '\n' })
	for _, line := range promised {
		if !found[line] {
			t.Errorf("this was released, and is gone or changed: %s", line)
		}
	}
	lines := slices.Sorted(maps.Keys(found))
	if *updateAPI && !t.Failed() {
		must(t, os.WriteFile(filepath.Join(rig.Root(), "api.txt"), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
		return
	}
	for _, line := range lines {
		if !slices.Contains(promised, line) {
			t.Errorf("this is new; unexport it, or promise it with -update-api: %s", line)
		}
	}
}

// publicPackages returns the packages whose API is a promise.
func publicPackages(t *testing.T) (public []*types.Package) {
	list := exec.Command("go", "list", rig.RaceFlag(), "-export", "-deps", "-f", "{{.ImportPath}} {{.Name}} {{len .GoFiles}} {{.Export}}", "./...")
	list.Dir, list.Stderr = rig.Root(), os.Stderr
	output, err := list.Output()
	must(t, err)
	var paths []string
	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 4)
		path, name, files := fields[0], fields[1], fields[2]
		exports[path] = fields[3]
		if strings.HasPrefix(path, module) && !isInternal(path) && name != "main" && files != "0" {
			paths = append(paths, path)
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		must(t, err)
		public = append(public, pkg)
	}
	return public
}

// isInternal reports whether a package may change. The parts of the host can be
// imported, but programs are to use them through package host.
func isInternal(path string) bool {
	return strings.Contains(path, "/internal/") || strings.Contains(path, "/testdata/") || slices.Contains([]string{"hotreload", "loader", "registry"}, strings.TrimPrefix(path, module))
}

// isForTheHost reports whether a name is exported only because the host is in
// another package. Its doc comment says that it may change.
func isForTheHost(name string) bool { return name == "sdk.Source" || name == "plugin.Plugin.Bind" }

// surface is a set of lines, one for each thing that a program can depend on.
type surface map[string]bool

func (s surface) addObject(object types.Object) {
	name := object.Pkg().Name() + "." + object.Name()
	if !object.Exported() || isForTheHost(name) {
		return
	}
	switch object := object.(type) {
	case *types.Const:
		s.add("%s const %s = %s", name, s.spell(object.Type()), object.Val())
	case *types.TypeName:
		if object.IsAlias() {
			s.add("%s = %s", name, s.spell(types.Unalias(object.Type())))
		} else {
			s.addType(name, object.Type().(*types.Named))
		}
	default:
		s.add("%s %s", name, s.spell(object.Type()))
	}
}

func (s surface) addType(name string, named *types.Named) {
	if s[name+" type"] {
		return
	}
	s.add("%s type", name)
	if structure, ok := named.Underlying().(*types.Struct); ok {
		for field := range structure.Fields() {
			if field.Exported() {
				s.add("%s.%s field %s", name, field.Name(), s.spell(field.Type()))
			}
		}
	} else {
		s.add("%s underlying %s", name, s.spell(named.Underlying()))
	}
	for method := range named.Methods() {
		if method.Exported() && !isForTheHost(name+"."+method.Name()) {
			s.add("%s.%s %s", name, method.Name(), s.spell(method.Type()))
		}
	}
}

// spell names a type. An internal one is part of the API from then on.
func (s surface) spell(t types.Type) string {
	switch t := t.(type) {
	case *types.Named:
		if pkg := t.Obj().Pkg(); pkg != nil && strings.HasPrefix(pkg.Path(), module) && isInternal(pkg.Path()) {
			s.addObject(t.Obj())
		}
	case interface{ Elem() types.Type }:
		s.spell(t.Elem())
	case *types.Signature:
		for _, variable := range slices.Concat(slices.Collect(t.Params().Variables()), slices.Collect(t.Results().Variables())) {
			s.spell(variable.Type())
		}
	}
	return types.TypeString(t, (*types.Package).Name)
}

func (s surface) add(format string, args ...any) { s[fmt.Sprintf(format, args...)] = true }
