package wire

import "encoding/json"

// The requests that a plugin can make of the host through Link.Ask.
const (
	AskCallTool     = "call_tool"     // ToolRequest in, the tool's result out
	AskEmit         = "emit"          // EmitRequest in, Outcome out
	AskPlugins      = "plugins"       // nothing in, a list of plugin statuses out
	AskCallSkill    = "call_skill"    // SkillRequest in, the skill's result out
	AskSharedConfig = "shared_config" // SharedConfigRequest in, an object out
)

// ToolRequest names a tool and its arguments.
type ToolRequest struct {
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
}

// SkillRequest names a skill and its arguments.
type SkillRequest struct {
	Skill string          `json:"skill"`
	Args  json.RawMessage `json:"args,omitempty"`
}

// SharedConfigRequest names the plugin whose shared config is wanted.
type SharedConfigRequest struct {
	Plugin string `json:"plugin"`
}

// EmitRequest names an event and its payload.
type EmitRequest struct {
	Event   string          `json:"event"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// Outcome is what an event's hooks made of it.
type Outcome struct {
	// Payload is the payload after every hook's changes.
	Payload json.RawMessage `json:"payload"`
	// Answer is nil unless a hook answered, in which case it stands in for
	// whatever the emitter would do next.
	Answer json.RawMessage `json:"answer,omitempty"`
	// Retry is nil unless a hook asked for another attempt. It is an object
	// with the changes that the hook wants.
	Retry json.RawMessage `json:"retry,omitempty"`
	// By names the plugin that answered or asked for the retry.
	By string `json:"by,omitempty"`
}
