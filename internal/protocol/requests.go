package protocol

import "encoding/json"

// The requests that a plugin can make of the host through Link.Ask.
const (
	AskCallTool     = "call_tool"     // ToolRequest in, the tool's result out
	AskEmit         = "emit"          // EmitRequest in, a plugin.Outcome out
	AskPlugins      = "plugins"       // nothing in, a list of plugin statuses out
	AskCallSkill    = "call_skill"    // SkillRequest in, the skill's result out
	AskSharedConfig = "shared_config" // SharedConfigRequest in, an object out
)

type ToolRequest struct {
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
}

type SkillRequest struct {
	Skill string          `json:"skill"`
	Args  json.RawMessage `json:"args,omitempty"`
}

type SharedConfigRequest struct {
	Plugin string `json:"plugin"`
}

type EmitRequest struct {
	Event   string          `json:"event"`
	Payload json.RawMessage `json:"payload,omitempty"`
}
