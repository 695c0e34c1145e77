// Package scaffold writes a small working plugin.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/plughost/plughost/internal/examples"
	"github.com/plughost/plughost/internal/sdkfiles"
	"github.com/plughost/plughost/loader"
	"github.com/plughost/plughost/manifest"
)

//go:embed template
var templates embed.FS

type Plugin struct {
	Name  string `json:"name"`
	Dir   string `json:"dir"`
	Entry string `json:"entry"`
}

// CheckName refuses a name that cannot be a plugin's and its folder's.
func CheckName(name string) error {
	_, err := manifest.Parse([]byte(`{"version": "1.0.0", "name": ` + strconv.Quote(name) + `}`))
	if err != nil || strings.HasPrefix(name, "_") || name == "node_modules" {
		return fmt.Errorf(`%q cannot name a plugin's folder: use up to 100 ASCII letters, digits, "-", "_" and ".", and start with a letter or digit`, name)
	}
	return nil
}

// Write makes a plugin's folder in the first of directories, whole or not at all.
func Write(name string, language Language, directories []string) (Plugin, error) {
	dir, err := filepath.Abs(filepath.Join(directories[0], name))
	if err != nil {
		return Plugin{}, err
	}
	if err := checkFree(name, dir, directories); err != nil {
		return Plugin{}, err
	}
	entry, files := language.files()
	for _, file := range []string{manifest.FileName, manifest.ConfigFileName, examples.FileName} {
		files[file] = template(file)
	}
	files[manifest.FileName] = []byte(strings.NewReplacer("$ENTRY", entry, "$NAME", name).Replace(string(files[manifest.FileName])))
	files[editorDir+"manifest.schema.json"] = manifest.Schema()
	return Plugin{name, dir, entry}, writeFolder(dir, files)
}

func template(path string) []byte {
	text, _ := templates.ReadFile("template/" + path) // reading an embedded file cannot fail
	return text
}

// checkFree also looks at other folders, since a second claim to a name could displace the first.
func checkFree(name, dir string, directories []string) error {
	if _, err := os.Lstat(dir); err == nil {
		return fmt.Errorf("%s exists already, and was left as it is: choose another name", dir)
	}
	folders, _, _ := loader.Scan(directories, nil)
	for _, folder := range folders {
		if folder == filepath.Dir(dir) {
			return fmt.Errorf("%s is a plugin itself: give --plugins the folder that holds the plugins", folder)
		}
		if m, err := manifest.Read(folder); err == nil && m.Name == name {
			return fmt.Errorf("the plugin in %s is named %q already: choose another name", folder, name)
		}
	}
	return nil
}

// writeFolder writes the files under a name that no host looks at, and then moves them to dir.
func writeFolder(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	hidden, err := os.MkdirTemp(filepath.Dir(dir), ".new-")
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", filepath.Dir(dir), errors.Unwrap(err))
	}
	defer os.RemoveAll(hidden)
	staged := filepath.Join(hidden, "plugin")
	for path, content := range files {
		path = filepath.Join(staged, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return err
		}
	}
	return os.Rename(staged, dir) // which replaces neither a folder nor a file
}

// editorDir holds the SDK, for editors and unit tests. The manifest ignores it, so
// a running plugin always has the host's own SDK. The name is that of the Python
// package, which editors then find beside plugin.py without any setting.
const editorDir = "plughost/"

type Language string

// The languages, as --lang spells them.
const (
	Python     Language = "python"
	JavaScript Language = "js"
	TypeScript Language = "ts"
	Go         Language = "go"
)

func Languages() []string {
	return []string{string(Python), string(JavaScript), string(TypeScript), string(Go)}
}

func (l Language) MarshalText() ([]byte, error) { return []byte(l), nil }

func (l *Language) UnmarshalText(text []byte) error {
	if !slices.Contains(Languages(), string(text)) {
		return errors.New("want one of " + strings.Join(Languages(), ", "))
	}
	*l = Language(text)
	return nil
}

// projectFile is a jsconfig.json or a tsconfig.json, by its first option. Its paths have no
// extension, so that they lead tsc to the types, and tsx to the code.
func projectFile(option string) []byte {
	return []byte(`{
  "compilerOptions": {
    "` + option + `": true,
    "noEmit": true,
    "allowImportingTsExtensions": true,
    "target": "es2023",
    "module": "preserve",
    "paths": {"plughost": ["./` + editorDir + `index"], "plughost/testing": ["./` + editorDir + `testing"]}
  },
  "exclude": ["` + editorDir + `", "node_modules"]
}
`)
}

const goMod = `module local/plugin

go 1.23

require ` + sdkfiles.GoModule + ` v0.0.0

// This copy is for editors and "go vet". The host builds with its own.
replace ` + sdkfiles.GoModule + ` => ./plughost
`

// files returns the code and the editor's files, by slash path.
func (l Language) files() (entry string, files map[string][]byte) {
	files = map[string][]byte{}
	addSDK := func(sdk map[string][]byte) {
		for path, content := range sdk {
			files[editorDir+path] = content
		}
	}
	switch l {
	case JavaScript:
		entry = "plugin.mjs"
		files[entry], files["jsconfig.json"] = template("js/"+entry), projectFile("checkJs")
		addSDK(sdkfiles.Node())
	case TypeScript:
		entry = "plugin.ts"
		files[entry], files["tsconfig.json"] = template("ts/"+entry), projectFile("strict")
		addSDK(sdkfiles.Node())
	case Go:
		entry = "main.go"
		files[entry], files["go.mod"] = template("golang/"+entry), []byte(goMod)
		addSDK(sdkfiles.Go())
	default:
		entry = "plugin.py"
		files[entry] = template("python/" + entry)
		for path, content := range sdkfiles.Python() {
			if strings.HasPrefix(path, editorDir) {
				files[path] = content
			}
		}
	}
	return entry, files
}
