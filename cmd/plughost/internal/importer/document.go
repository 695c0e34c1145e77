package importer

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/plughost/plughost/internal/jsondoc"
)

type object = map[string]any

// entry is a server as a client's file has it.
type entry struct {
	workspace
	name     string
	value    any
	root     object // the whole file, whose settings may apply to all its servers
	off      bool   // a list beside the servers turns it off
	literal  bool   // its dialect has no variables
	portable bool   // it is for a host on another machine, whose variables are not known
	typed    bool   // it comes from the command line, where a reference is one of a manifest's
}

// readEntries finds the servers in a file. Its errors never quote the file.
func readEntries(path string) ([]entry, error) {
	root, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	place, err := workspaceOf(path)
	if err != nil {
		return nil, err
	}
	entries := listedServers(root, place)
	projects := objectAt(root, "projects") // Claude Code's ~/.claude.json
	for _, dir := range keys(projects) {
		for _, e := range listedServers(objectAt(projects, dir), workspace{dir: dir, isProject: true}) {
			// A project's own "db" is not to be lost to that of another.
			if slices.ContainsFunc(entries, func(other entry) bool { return other.name == e.name && !reflect.DeepEqual(other.value, e.value) }) {
				e.name += "-" + filepath.Base(dir)
			}
			entries = append(entries, e)
		}
	}
	if entries == nil {
		entries = bareServers(root, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), place)
	}
	if entries == nil {
		return nil, fmt.Errorf(`%s: found no MCP server; want "mcpServers", "servers", "mcp_servers" or "context_servers", or servers by their names`, path)
	}
	rejected := place.rejectedServers(path)
	for i := range entries {
		e := &entries[i]
		e.root, e.literal, e.off = root, isTOML(path), e.off || slices.Contains(rejected, any(e.name))
	}
	return entries, nil
}

// listedServers returns the servers under the keys that clients use.
func listedServers(root object, place workspace) (entries []entry) {
	off := slices.Concat(listAt(root, "disabledMcpServers"), listAt(root, "excludeMCPServers"), listAt(root, "mcp", "excluded"))
	allowed := listAt(root, "mcp", "allowed")
	if allowed == nil {
		allowed = listAt(root, "allowMCPServers")
	}
	for _, path := range []jsondoc.Path{{"mcpServers"}, {"servers"}, {"mcp_servers"}, {"context_servers"}, {"mcp", "servers"}, {"mcp.servers"}} {
		servers := objectAt(root, path...)
		for _, name := range keys(servers) {
			isOff := slices.Contains(off, any(name)) || allowed != nil && !slices.Contains(allowed, any(name))
			entries = append(entries, entry{name: name, value: servers[name], workspace: place, off: isOff})
		}
	}
	return entries
}

// bareServers returns the servers of a file that holds nothing else, or is one itself.
func bareServers(root object, name string, place workspace) (entries []entry) {
	if bundled := objectAt(root, "server", "mcp_config"); bundled != nil { // the manifest of an MCP bundle
		root = object{jsondoc.TextOf(root["name"]): bundled}
	} else if isServer(root) {
		root = object{name: root}
	}
	if slices.ContainsFunc(keys(root), func(name string) bool { return isServer(objectAt(root, name)) }) {
		for _, name := range keys(root) {
			entries = append(entries, entry{name: name, value: root[name], workspace: place})
		}
	}
	return entries
}

func isServer(fields object) bool {
	return objectAt(fields, "command")["path"] != nil || slices.ContainsFunc([]string{"command", "url", "httpUrl", "serverUrl"}, func(name string) bool {
		_, isText := fields[name].(string)
		return isText
	})
}

func objectAt(root object, path ...string) object {
	value, _ := jsondoc.Lookup(root, path)
	members, _ := value.(object)
	return members
}

func listAt(root object, path ...string) []any {
	value, _ := jsondoc.Lookup(root, path)
	items, _ := value.([]any)
	return items
}

func keys[V any](members map[string]V) []string { return slices.Sorted(maps.Keys(members)) }
