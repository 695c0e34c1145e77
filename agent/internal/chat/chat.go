// Package chat reads and writes the OpenAI chat format. Messages stay raw JSON,
// so that fields it does not know reach hooks, and go back to the model.
package chat

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// MaxSize bounds a response, in bytes. It is what fits in one message to a plugin.
const MaxSize = 16 << 20

// Object is a JSON object whose members are kept as they came.
type Object map[string]json.RawMessage

// read decodes one member, if it is there. It fails if another's name differs only
// in case, since a hook might take that one for it.
func (o Object) read(name string, into any) (ok bool) {
	for other := range o {
		if other != name && strings.EqualFold(other, name) {
			return false
		}
	}
	return o[name] == nil || json.Unmarshal(o[name], into) == nil
}

// Encode encodes a value that is made of checked JSON, and so cannot fail.
func Encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}

// With returns a JSON object with one member set.
func With(object json.RawMessage, key string, value any) json.RawMessage {
	var members Object
	if json.Unmarshal(object, &members) != nil || members == nil {
		members = Object{}
	}
	members[key] = Encode(value)
	return Encode(members)
}

func String(value json.RawMessage) (text string, ok bool) {
	ok = bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil
	return text, ok
}

// Text returns the words of a content, which is a string or a list of parts.
func Text(content json.RawMessage) string {
	if text, ok := String(content); ok {
		return text
	}
	var parts []Object                  // a struct would also take "TEXT", which no hook reads
	_ = json.Unmarshal(content, &parts) // any other content has no words
	var texts []string
	for _, part := range parts {
		if text, _ := String(part["text"]); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

func Message(role string, content any) json.RawMessage {
	return Encode(map[string]any{"role": role, "content": content})
}

func ToolMessage(call Call, content string) json.RawMessage {
	return With(Message("tool", content), "tool_call_id", call.ID)
}

// Role returns a message's role, or "" if it is no message.
func Role(message json.RawMessage) string {
	var shape struct{ Role string }
	if json.Unmarshal(message, &shape) != nil {
		return ""
	}
	return shape.Role
}

// Messages splits a list of messages. Null is an empty list.
func Messages(list json.RawMessage) (messages []json.RawMessage, err error) {
	if json.Unmarshal(list, &messages) != nil || slices.ContainsFunc(messages, func(m json.RawMessage) bool { return Role(m) == "" }) {
		return nil, errors.New(`must be a list of messages, each with a "role"`)
	}
	return messages, nil
}

// Function describes a tool to a model.
func Function(name, description string, parameters json.RawMessage) json.RawMessage {
	var schema Object
	if json.Unmarshal(parameters, &schema) != nil || schema["type"] == nil {
		parameters = With(parameters, "type", "object")
	}
	if schema["properties"] == nil { // some servers insist on it
		parameters = With(parameters, "properties", Object{})
	}
	return Encode(map[string]any{
		"type":     "function",
		"function": map[string]any{"name": name, "description": description, "parameters": parameters},
	})
}

// Reply is the first choice of a response.
type Reply struct {
	Message json.RawMessage
	Text    string
	Calls   []Call
}

// Call is a tool call that a model asks for. Its Args may be invalid JSON.
type Call struct {
	ID, Name string
	Args     json.RawMessage
}

// Response returns value, or the response that it stands for if it is just text.
func Response(value json.RawMessage) json.RawMessage {
	if text, ok := String(value); ok {
		return Encode(map[string]any{"choices": []any{
			map[string]any{"index": 0, "message": Message("assistant", text), "finish_reason": "stop"},
		}})
	}
	return value
}

// Read returns the reply in a response. A tool call that has no id gets one.
func Read(response json.RawMessage) (Reply, error) {
	var choices []Object
	var whole, message Object
	if json.Unmarshal(response, &whole) != nil || !whole.read("choices", &choices) || len(choices) == 0 ||
		!choices[0].read("message", &message) || message == nil {
		return Reply{}, errors.New(`must be text, or a chat response with a "message" in its "choices"`)
	}
	message["role"] = Encode("assistant")
	reply := Reply{Text: Text(message["content"])}

	var calls []Object
	if list := message["tool_calls"]; list != nil && json.Unmarshal(list, &calls) != nil {
		return Reply{}, errors.New(`must have a list of objects as its "tool_calls"`)
	}
	delete(message, "tool_calls") // servers refuse an empty list, though they send one
	for _, fields := range calls {
		var (
			function Object
			name     string
			args     json.RawMessage
		)
		if json.Unmarshal(fields["function"], &function) != nil || !function.read("name", &name) || !function.read("arguments", &args) {
			return Reply{}, errors.New(`must have a "function" in each of its "tool_calls"`)
		}
		id, _ := String(fields["id"])
		call := Call{ID: cmp.Or(id, "call_"+rand.Text()), Name: name, Args: arguments(args)}
		fields["id"] = Encode(call.ID)
		reply.Calls = append(reply.Calls, call)
	}
	if len(calls) > 0 {
		message["tool_calls"] = Encode(calls)
	}
	reply.Message = Encode(message)
	return reply, nil
}

// arguments takes JSON inside a string, as the format says, or the object itself.
func arguments(value json.RawMessage) json.RawMessage {
	if text, ok := String(value); ok {
		value = bytes.TrimSpace([]byte(text))
	}
	if len(value) == 0 || string(value) == "null" {
		return json.RawMessage("{}")
	}
	return value
}
