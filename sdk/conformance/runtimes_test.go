package conformance

import (
	"regexp"
	"strings"
)

// A runtime is one way to run the plugin of testdata/manifest.json.
type runtime struct {
	name    string
	needs   string // a program on PATH
	entry   string // empty for the plugin that is registered in code
	command []string
	source  string              // below testdata
	rewrite func(string) string // makes the entry of the source, with every line in its place
}

var runtimes = []runtime{
	{name: "python", needs: "python3", entry: "plugin.py", source: "python/plugin.py"},
	{name: "esm", needs: "node", entry: "plugin.mjs", source: "node/plugin.mjs"},
	{name: "commonjs", needs: "node", entry: "plugin.cjs", source: "node/plugin.mjs", rewrite: toCommonJS},
	{name: "go", needs: "go", entry: "plugin.go", source: "go/plugin.go", rewrite: toProgram},
	{name: "in-process", needs: "go", source: "go/plugin.go"},
	{name: "shell", needs: "jq", entry: "plugin.sh", command: []string{"sh", "plugin.sh"}, source: "shell/plugin.sh"},
}

func (r runtime) inProcess() bool { return r.entry == "" }
func (r runtime) hasSDK() bool    { return r.command == nil }

func toCommonJS(source string) string {
	source = regexp.MustCompile(`(?m)^import (.*) from (.*);`).ReplaceAllString(source, "const $1 = require($2);")
	return regexp.MustCompile(`(?m)^export ((?:async )?function\*?) (\w+)`).ReplaceAllString(source, "exports.$2 = $1 $2")
}

func toProgram(source string) string {
	return strings.Replace(source, "\npackage subject\n", "\npackage main\n", 1) + "\nfunc main() { plugin.Serve(New()) }\n"
}
