package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/plughost/plughost/internal/jsondoc"
	"github.com/plughost/plughost/manifest"
)

type object = map[string]any

type entry struct {
	name      string
	value     any
	workspace string // the folder in which the client would run it
	inProject bool   // workspace is known to be its project, and is not a guess
	off       bool   // a list beside the servers turns it off
	literal   bool   // its dialect has no ${...} variables
}

// readEntries finds the servers in a file. Its errors never quote the file.
func readEntries(path string) ([]entry, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	isTOML := strings.EqualFold(filepath.Ext(path), ".toml")
	decode := decodeJSON
	if isTOML {
		decode = decodeTOML
	}
	root, fault := decode(text)
	if fault != nil {
		return nil, fileError(path, fault)
	}
	workspace, isProject, err := workspaceOf(path)
	if err != nil {
		return nil, err
	}
	entries := listedServers(root, workspace)
	projects := objectAt(root, "projects") // Claude Code's ~/.claude.json
	for _, dir := range keys(projects) {
		for _, e := range listedServers(objectAt(projects, dir), dir) {
			e.inProject = true
			entries = append(entries, e)
		}
	}
	if entries == nil {
		entries = bareServers(root, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), workspace)
	}
	if entries == nil {
		return nil, fmt.Errorf(`%s: found no MCP server; want "mcpServers", "servers" or "mcp_servers", or servers by their names`, path)
	}
	for i := range entries {
		entries[i].literal = isTOML
		entries[i].inProject = entries[i].inProject || isProject
	}
	return entries, nil
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(file, jsondoc.MaxSize+1))
	if err != nil {
		return nil, err
	}
	text, fault := jsondoc.Text(source)
	if fault != nil {
		return nil, fileError(path, fault)
	}
	return text, nil
}

func fileError(path string, fault *jsondoc.Fault) error {
	return manifest.Problems{{File: path, Line: fault.Line, Field: fault.Field, Message: fault.Message}}
}

func decodeJSON(text []byte) (object, *jsondoc.Fault) {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte(`"`)) { // members alone, as READMEs show them
		text = slices.Concat([]byte("{"), text, []byte("}"))
	}
	root, faults := jsondoc.Parse(text)
	if len(faults) > 0 {
		return nil, &faults[0]
	}
	if root == nil {
		return nil, nil
	}
	members, _ := root.Value.(object)
	return members, nil
}

func decodeTOML(text []byte) (root object, fault *jsondoc.Fault) {
	if err := toml.Unmarshal(text, &root); err != nil {
		fault = &jsondoc.Fault{Message: "this is not valid TOML; look for a missing quote or bracket, a key that is set twice, or a no-break space or Markdown fence that was pasted in"}
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			fault.Line, _ = syntax.Position()
		}
	}
	return root, fault
}

// workspaceOf returns the folder of a file, or the one above .vscode, .cursor and the like.
// isProject says that clients read the file as that of one project, and so run its servers there.
func workspaceOf(path string) (dir string, isProject bool, err error) {
	dir, err = filepath.Abs(filepath.Dir(path))
	hidden := strings.HasPrefix(filepath.Base(dir), ".")
	if hidden {
		dir = filepath.Dir(dir)
	}
	home, _ := os.UserHomeDir()
	return dir, dir != home && (hidden || filepath.Base(path) == ".mcp.json"), err
}

// listedServers returns the servers under the keys that clients use.
func listedServers(root object, workspace string) (entries []entry) {
	off, _ := root["disabledMcpServers"].([]any)
	excluded, _ := objectAt(root, "mcp")["excluded"].([]any)
	allowed, onlySome := objectAt(root, "mcp")["allowed"].([]any)
	for _, path := range []jsondoc.Path{{"mcpServers"}, {"servers"}, {"mcp_servers"}, {"mcp", "servers"}, {"mcp.servers"}} {
		servers := objectAt(root, path...)
		for _, name := range keys(servers) {
			isOff := slices.Contains(slices.Concat(off, excluded), any(name)) || onlySome && !slices.Contains(allowed, any(name))
			entries = append(entries, entry{name: name, value: servers[name], workspace: workspace, off: isOff})
		}
	}
	return entries
}

// bareServers returns the servers of a file that holds nothing else, or is one itself.
func bareServers(root object, name, workspace string) (entries []entry) {
	if isServer(root) {
		root = object{name: root}
	}
	if slices.ContainsFunc(keys(root), func(name string) bool { return isServer(objectAt(root, name)) }) {
		for _, name := range keys(root) {
			entries = append(entries, entry{name: name, value: root[name], workspace: workspace})
		}
	}
	return entries
}

func isServer(fields object) bool {
	return slices.ContainsFunc([]string{"command", "url", "httpUrl", "serverUrl"}, func(name string) bool {
		_, isText := fields[name].(string)
		return isText
	})
}

func objectAt(root object, path ...string) object {
	value, _ := jsondoc.Lookup(root, path)
	members, _ := value.(object)
	return members
}

func keys[V any](members map[string]V) []string { return slices.Sorted(maps.Keys(members)) }
