package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/build"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/loader/internal/realpath"
)

func (*Launcher) checkGo(_ context.Context, plugins []Source) (found []error, _ error) {
	for _, p := range plugins {
		found = append(found, parseProgram(p.Dir, p.Entry))
	}
	return found, nil
}

// parseProgram parses the entry's package, and those of its module that it imports.
func parseProgram(dir, entry string) error {
	root := moduleRoot(Plugin{Dir: dir, Entry: entry})
	goMod, _ := jsondoc.ReadFile(filepath.Join(root, "go.mod"))
	module := cmp.Or(directive(goMod, "module"), defaultModule)
	queue := []string{filepath.Join(dir, filepath.Dir(entry))}
	for i := 0; i < len(queue); i++ {
		imports, err := parsePackage(queue[i], dir)
		if wanted := "go" + directive(goMod, "go"); err != nil && version.Compare(version.Lang(wanted), version.Lang(goruntime.Version())) > 0 {
			return unchecked(fmt.Errorf("it is for %s, and the parser of %s says: %w", wanted, goruntime.Version(), err))
		} else if err != nil {
			return err
		}
		for _, path := range imports {
			if below, own := strings.CutPrefix(path+"/", module+"/"); own && !slices.Contains(queue, filepath.Join(root, below)) {
				queue = append(queue, filepath.Join(root, below))
			}
		}
	}
	return nil
}

func directive(goMod []byte, name string) string {
	if match := regexp.MustCompile(`(?m)^` + name + `\s+"?([^\s"]+)`).FindSubmatch(goMod); match != nil {
		return string(match[1])
	}
	return ""
}

// parsePackage parses the files of dir that would be built here, if they are inside the plugin's folder.
func parsePackage(dir, folder string) (imports []string, _ error) {
	here := build.Default
	here.GOOS, here.GOARCH = goruntime.GOOS, goruntime.GOARCH
	entries, _ := os.ReadDir(dir) // the compiler reports a missing package
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") ||
			jsondoc.CheckRegular(os.Stat(path)) != nil || !realpath.Within(realpath.Of(path), realpath.Of(folder)) {
			continue
		}
		if built, err := here.MatchFile(dir, name); !built && err == nil {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			return nil, list[0]
		} else if err != nil {
			return nil, unchecked(err)
		}
		for _, spec := range file.Imports {
			path, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			imports = append(imports, path)
		}
	}
	return imports, nil
}
