package e2e

import (
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/plughost/plughost/e2e/internal/rig"
)

const module = "github.com/plughost/plughost/"

// layers lists the packages from the top down. Each may import only later ones.
type layers []string

func architecture(t *testing.T) string {
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs/architecture.md"))
	must(t, err)
	return string(page)
}

// readLayers takes them from the first column of the manual's table of packages.
func readLayers(t *testing.T) (l layers) {
	_, table, _ := strings.Cut(architecture(t), "| Package |")
	table, _, _ = strings.Cut(table, "\n\n")
	for _, row := range strings.Split(table, "\n")[2:] {
		for _, name := range strings.Split(strings.Split(row, "|")[1], ",") {
			l = append(l, strings.Trim(name, " `"))
		}
	}
	return l
}

func within(pkg, tree string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") }

func (l layers) of(pkg string) int {
	return slices.IndexFunc(l, func(layer string) bool { return within(pkg, layer) })
}

// importFault says why pkg may not import target, or returns "".
func (l layers) importFault(pkg, target string) string {
	own, ours := strings.CutPrefix(target, module)
	domain, _, _ := strings.Cut(target, "/")
	switch {
	case l.of(pkg) < 0:
		return "it is not in docs/architecture.md; put it in an internal/ under the package that uses it"
	case ours && within(pkg, "agent") && within(own, "internal"):
		return "it may use only what any embedder can"
	case ours && l.of(own) < l.of(pkg):
		return "that is not below it"
	case !ours && strings.Contains(domain, ".") && l.of(pkg) >= l.of("sdk"):
		return "it is built into plugins, so it may use only the standard library"
	}
	return ""
}

func TestImportOrder(t *testing.T) {
	t.Parallel()
	files, err := rig.Sources()
	must(t, err)
	l, checked := readLayers(t), 0
	for _, layer := range l {
		if !slices.ContainsFunc(files, func(file string) bool { return within(file, layer) }) {
			t.Errorf("docs/architecture.md lists %s, which does not exist", layer)
		}
	}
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
			if fault := l.importFault(path.Dir(file), target); fault != "" {
				t.Errorf("%s imports %s: %s", file, target, fault)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("found no imports to check")
	}
}

func TestOnlyTheProgramLinksSQLite(t *testing.T) {
	t.Parallel()
	for packages, want := range map[string]bool{"./host ./agent ./server": false, "./cmd/plughost": true} {
		list := exec.Command("go", append([]string{"list", "-deps"}, strings.Fields(packages)...)...)
		list.Dir = rig.Root()
		linked, err := list.Output()
		must(t, err)
		rig.Equal(t, packages+" links SQLite", strings.Contains(string(linked), "modernc.org/"), want)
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
		{"agent", module + "internal/jsondoc", false},
		{"internal/util", "fmt", false},
		{"sdk/plugin", "encoding/json", true},
		{"sdk/plugin", "github.com/rs/zerolog", false},
		{"internal/protocol", "golang.org/x/sys/unix", false},
	} {
		rig.Equal(t, test.pkg+" may import "+test.target, readLayers(t).importFault(test.pkg, test.target) == "", test.allowed)
	}
}

// A line that links to Go files may name only what one of them has.
func TestArchitectureNamesWhatTheCodeHas(t *testing.T) {
	t.Parallel()
	link, name := regexp.MustCompile(`\]\(\.\./([^)]+\.go)\)`), regexp.MustCompile("`(?:\\w+\\.)?([A-Za-z]+)`")
	checked := 0
	for line := range strings.Lines(architecture(t)) {
		var code []byte
		for _, match := range link.FindAllStringSubmatch(line, -1) {
			text, err := os.ReadFile(filepath.Join(rig.Root(), match[1]))
			must(t, err)
			code = append(code, text...)
		}
		for _, match := range name.FindAllStringSubmatch(line, -1) {
			if code == nil || match[1] == "go" {
				continue
			}
			if checked++; !regexp.MustCompile(`\b` + match[1] + `\b`).Match(code) {
				t.Errorf("docs/architecture.md names %s, which is in none of the files of this line:\n%s", match[0], line)
			}
		}
	}
	if checked == 0 {
		t.Error("found no names to check")
	}
}
