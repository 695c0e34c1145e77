package scaffold

import (
	"errors"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/sdkfiles"
)

// editorDir holds what editors need for completion. The manifest ignores it, so
// a running plugin always has the host's own SDK. The name is that of the Python
// package, which editors then find beside plugin.py without any setting.
const editorDir = "plughost/"

// Language is one that there is a template for.
type Language string

// The languages, as --lang spells them.
const (
	Python     Language = "python"
	JavaScript Language = "js"
	Go         Language = "go"
)

// Languages lists them all.
func Languages() []string { return []string{string(Python), string(JavaScript), string(Go)} }

// MarshalText implements encoding.TextMarshaler.
func (l Language) MarshalText() ([]byte, error) { return []byte(l), nil }

// UnmarshalText accepts only one of Languages.
func (l *Language) UnmarshalText(text []byte) error {
	if !slices.Contains(Languages(), string(text)) {
		return errors.New("want one of " + strings.Join(Languages(), ", "))
	}
	*l = Language(text)
	return nil
}

const jsconfig = `{
  "compilerOptions": {
    "checkJs": true,
    "target": "es2023",
    "module": "preserve",
    "paths": {"plughost": ["./` + editorDir + `index.d.ts"]}
  }
}
`

const goMod = `module local/plugin

go 1.23

require ` + sdkfiles.GoModule + ` v0.0.0

// This copy is for editors and "go vet". The host builds with its own.
replace ` + sdkfiles.GoModule + ` => ./plughost
`

// files returns the code and the editor's files, by slash path.
func (l Language) files() (entry string, files map[string][]byte) {
	files = map[string][]byte{}
	switch l {
	case JavaScript:
		entry = "plugin.mjs"
		files[entry], files["jsconfig.json"] = template("js/"+entry), []byte(jsconfig)
		files[editorDir+"index.d.ts"] = sdkfiles.Node()["index.d.ts"]
	case Go:
		entry = "main.go"
		files[entry], files["go.mod"] = template("golang/"+entry), []byte(goMod)
		for path, content := range sdkfiles.Go() {
			files[editorDir+path] = content
		}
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
