package mcpserver

import (
	"cmp"
	"encoding/json"
	"maps"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/portable"
)

// toolEntry describes a tool in the form that clients of every revision take.
// They refuse the whole list over one entry, and so all other plugins' tools too.
func toolEntry(tool host.Tool, returns *output) object {
	entry := members(tool.Extra)
	maps.DeleteFunc(entry, func(_ string, value any) bool { return startsWith(value, "null") })
	delete(entry, "execution") // it promises tasks, which this server does not have
	listed, _ := entry["outputSchema"].(json.RawMessage)
	if returns != nil {
		entry["outputSchema"] = returns.schema
	} else if output := portable.Output(listed); output != nil {
		entry["outputSchema"] = output
	} else {
		delete(entry, "outputSchema")
	}
	annotations, _ := entry["annotations"].(json.RawMessage)
	if hints := members(annotations); tool.ReadOnly != startsWith(hints["readOnlyHint"], "true") {
		hints["readOnlyHint"], entry["annotations"] = tool.ReadOnly, hints
	}
	entry["name"], entry["description"], entry["inputSchema"] = tool.Alias, cmp.Or(tool.Description, tool.Name), portable.Input(tool.Parameters)
	return entry
}
